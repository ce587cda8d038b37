-- A quick test of a target on the machine itself: a kernel of the operations in which processors
-- differ most, checked against Lua. Each type has its own, so stale instructions would show too.
local kinds = require '_tensor.kinds'
local target = require '_backend.simd.target'
local at, ipairs = target.at, ipairs

local A, B, RESULT, MASK = 0, 1, 2, 3
local FIRSTS, SECONDS = {-2.5, 0 / 0, 9, 0.25}, {4, 1, 0 / 0, 0.25}

local function compared(how)
   return function(v)
      v:compare(MASK, A, B, how)
      v:select(RESULT, MASK, A, B)
   end
end

-- What to emit, and the value that it should leave.
local CHECKS = {
   div = {function(v) v:div(RESULT, A, B) end, function(a, b) return a / b end},
   min = {function(v) v:min(RESULT, A, B) end, function(a, b) return a < b and a or b end},
   max = {function(v) v:max(RESULT, A, B) end, function(a, b) return a > b and a or b end},
   le = {compared('le'), function(a, b) return a <= b and a or b end},
   ne = {compared('ne'), function(a, b) return a ~= b and a or b end},
   round = {function(v) v:round(RESULT, A, 'floor') end, function(a) return math.floor(a) end},
   fused = {function(v) v:fused(RESULT, A, A, B) end, function(a, b) return a * a + b end},
}

local COUNT, UNTOUCHED = #FIRSTS, 7

-- It takes one element at a time through a mask, so that the others must stay as they were.
local function compile(kind, names)
   local code = target.assembler()
   local v, firsts, seconds, results = target.vectors(code, kind.name), unpack(target.arguments)
   local left, spare = target.saved[1], target.scratch[1]
   code:enter{left}
   code:set(left, COUNT)
   code:repeating(left, function()
      local function place(base, row)
         return at(base, (row * (COUNT + 1) - 1) * kind.bytes, left, kind.bytes)
      end
      v:broadcast(A, place(firsts, 0))
      v:broadcast(B, place(seconds, 0))
      for row, name in ipairs(names) do
         CHECKS[name][1](v)
         v:firstLanes(MASK, 1, spare)
         v:storePartial(place(results, row - 1), RESULT, MASK)
      end
   end)
   code:leave()
   return code:finish(nil, 'void (*)(void *, void *, void *)')
end

---@return string? fault nil if all is well
return function()
   local names = {}
   for name in pairs(CHECKS) do names[#names + 1] = name end
   for _, kind in ipairs{kinds.Float, kinds.Double} do
      local kernel = compile(kind, names)
      if not kernel then return 'the system cannot make memory executable' end
      local results = kind.array(#names * (COUNT + 1), UNTOUCHED)
      kernel(kind.array(COUNT, FIRSTS), kind.array(COUNT, SECONDS), results)
      for row, name in ipairs(names) do
         for i = 1, COUNT + 1 do
            local got = results[(row - 1) * (COUNT + 1) + i - 1]
            local wanted = i > COUNT and UNTOUCHED or CHECKS[name][2](FIRSTS[i], SECONDS[i])
            if got ~= wanted and (got == got or wanted == wanted) then
               return ("a trial of '%s' gave %g for %g"):format(name, got, wanted)
            end
         end
      end
   end
end
