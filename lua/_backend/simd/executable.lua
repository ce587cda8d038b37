-- Memory to run generated code from, and the copies that MKLTORCH_DUMP asks for.
local ffi = require 'ffi'
local system = require '_host.system'
local fail = require('_host.errors').fail
local ipairs, open = ipairs, io.open

local mappings, folder = {}, os.getenv('MKLTORCH_DUMP') or ''

local function onCollection(action)
   local sentinel = newproxy(true)
   getmetatable(sentinel).__gc = action
   return sentinel
end

local function unmapAll()
   for _, mapping in ipairs(mappings) do system.releasePages(mapping.pages, mapping.size) end
end

-- Other finalisers may run kernels while the state closes. One that is made meanwhile comes last.
debug.getregistry()[mappings] = onCollection(function() onCollection(unmapAll) end)

-- Takes the first free number, so that threads and earlier runs keep their files.
local function dump(name, code, number)
   local file, problem, cause = open(('%s/%s.%d.bin'):format(folder, name, number), 'wbx')
   if cause == system.ALREADY_EXISTS then return dump(name, code, number + 1) end
   if file then problem = select(2, file:write(code)) or select(2, file:close()) end
   if problem then fail('MKLTORCH_DUMP must name a folder that can be written: %s', problem) end
end

---Code as a function. Its pages are never writable and executable at once.
---@param bytes integer[]
---@param pointerType ffi.ctype*|string
---@param name? string of its dump; without one it has none
---@return ffi.cdata*? nil if the system refuses executable memory
return function(bytes, pointerType, name)
   local pages = system.allocatePages(#bytes)
   if not pages then return nil end
   mappings[#mappings + 1] = {pages = pages, size = #bytes}
   for i, byte in ipairs(bytes) do pages[i - 1] = byte end
   if name and folder ~= '' then dump(name, ffi.string(pages, #bytes), 1) end
   if not system.makeExecutable(pages, #bytes) then return nil end
   return ffi.cast(pointerType, pages)
end
