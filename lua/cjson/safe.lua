-- cjson whose `encode` and `decode` return nil and a message rather than raise.
local codec = require 'cjson.codec'
local pcall = pcall

local function protect(convert)
   return function(value)
      local ok, result = pcall(convert, value)
      if ok then return result end
      return nil, result
   end
end

local function new()
   local json = codec.new()
   json.encode, json.decode, json.new = protect(json.encode), protect(json.decode), new
   return json
end

return new()
