-- Memory to run generated code from, and the copies that MKLTORCH_DUMP asks for.
local ffi = require 'ffi'
local fail = require('_host.errors').fail
local C, ipairs, open = ffi.C, ipairs, io.open

ffi.cdef[[
uint8_t *mt_native_mmap(void *, size_t, int, int, int, int64_t) asm("mmap");
int mt_native_mprotect(void *, size_t, int) asm("mprotect");
int mt_native_munmap(void *, size_t) asm("munmap");
]]

local READ_WRITE, READ_EXECUTE, PRIVATE_ANONYMOUS, ALREADY_EXISTS = 3, 5, 0x22, 17

local mappings, folder = {}, os.getenv('MKLTORCH_DUMP') or ''

local function onCollection(action)
   local sentinel = newproxy(true)
   getmetatable(sentinel).__gc = action
   return sentinel
end

local function unmapAll()
   for _, mapping in ipairs(mappings) do C.mt_native_munmap(mapping.pages, mapping.size) end
end

-- Other finalisers may run kernels while the state closes. One that is made meanwhile comes last.
debug.getregistry()[mappings] = onCollection(function() onCollection(unmapAll) end)

-- Takes the first free number, so that threads and earlier runs keep their files.
local function dump(name, code, number)
   local file, problem, cause = open(('%s/%s.%d.bin'):format(folder, name, number), 'wbx')
   if cause == ALREADY_EXISTS then return dump(name, code, number + 1) end
   if file then problem = select(2, file:write(code)) or select(2, file:close()) end
   if problem then fail('MKLTORCH_DUMP must name a folder that can be written: %s', problem) end
end

---Code as a function. Its pages are never writable and executable at once.
---@param bytes integer[]
---@param pointerType ffi.ctype*|string
---@param name? string of its dump; without one it has none
---@return ffi.cdata*? nil if the system refuses executable memory
return function(bytes, pointerType, name)
   local pages = C.mt_native_mmap(nil, #bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)
   if ffi.cast('intptr_t', pages) == -1 then return nil end
   mappings[#mappings + 1] = {pages = pages, size = #bytes}
   for i, byte in ipairs(bytes) do pages[i - 1] = byte end
   if name and folder ~= '' then dump(name, ffi.string(pages, #bytes), 1) end
   if C.mt_native_mprotect(pages, #bytes, READ_EXECUTE) ~= 0 then return nil end
   return ffi.cast(pointerType, pages)
end
