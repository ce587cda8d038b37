-- The value that stands for JSON's null.
local null = newproxy(true)
getmetatable(null).__tostring = function() return 'userdata: NULL' end
return null
