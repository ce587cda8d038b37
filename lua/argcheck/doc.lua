-- Collects the documentation of the rules declared between `record()` and `stop()`.
local fail = require('_host.errors').fail

local doc = {}
local pages

function doc.record() pages = {} end

---@param text string
function doc.doc(text)
   if pages then pages[#pages + 1] = text end
end

---@return string
function doc.stop()
   local text = table.concat(pages or fail('argcheck.doc: stop() without record()'))
   pages = nil
   return text
end

return setmetatable(doc, {__call = function(_, text) doc.doc(text) end})
