-- Adds a multiple of one short row to another. A formula's checks would cost more than the sum.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local at = target.at

local TO, FROM, FACTOR_AT = unpack(target.arguments)
local FACTOR, TERM = 0, 1

local function compile(kind, width)
   local code, done = target.assembler(), 0
   code:enter{}
   target.vectors(code, kind.name):broadcast(FACTOR, at(FACTOR_AT))
   while done < width do
      local lanes = simd.wholeLanesWithin(kind, width - done)
      local v, offset = target.vectors(code, kind.name, lanes), done * kind.bytes
      v:mul(TERM, FACTOR, at(FROM, offset))
      v:add(TERM, TERM, at(TO, offset))
      v:store(at(TO, offset), TERM)
      done = done + lanes
   end
   code:leave()
   return code:finish(('rows-%s-%d'):format(kind.name, width),
                      ffi.typeof('void (*)($, $, $)', kind.pointer, kind.pointer, kind.pointer))
end

---`[kind][width](to, from, factor)`, all three pointers, for floats and doubles.
return lazy(function(kind)
   return lazy(function(width) return compile(kind, width) end)
end)
