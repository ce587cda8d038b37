-- Asks the cache for spans of memory, and does not wait for them. None need be valid.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at = target.at

local SPAN, COUNT, ADDRESS, END = unpack(target.arguments)
local WORD, LINE = 8, 64
local code = target.assembler()

code:enter{}
code:repeating(COUNT, function()
   code:load(ADDRESS, at(SPAN))
   code:load(END, at(SPAN, WORD))
   code:prefetch(at(END, -1))
   local top = code:here()
   code:prefetch(at(ADDRESS))
   code:subtractConstant(ADDRESS, -LINE)
   code:compare(ADDRESS, END)
   code:jumpIf('less', top)
   code:subtractConstant(SPAN, -2 * WORD)
end)
code:leave()

---@type fun(spans: ffi.cdata*, count: integer) at least one, each a start and an end
return (code:finish('prefetch', ffi.typeof 'void (*)(int64_t *, int64_t)'))
