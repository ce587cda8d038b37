-- The first few reals of a lane in order, found in one pass. Without a tie or a NaN there is only
-- one answer. A lane must have no NaN, and gets an index of 0 if it has a tie, or if its keys
-- arrive so nearly in reverse that inserting them would crawl.
local frame = require '_backend.simd.serial.frame'
local target = require '_backend.simd.target'
local at, field, STACK = target.at, frame.field, target.stack

local shortlist = {}

local LONGEST, KEYS_FOR_EACH = 256, 16
-- Keys in a random order take a few times k^2 moves.
local MOVES_FOR_EACH_KEY, MOVES_FOR_K_SQUARED = 2, 4

---Whether `k` keys are few enough among `count`.
---@param count integer
---@param k integer
---@return boolean
function shortlist.suits(count, k)
   return k <= LONGEST and k * KEYS_FOR_EACH <= count and k * k <= count
end

local FIRST, SECOND, THIRD = unpack(frame.CURSORS)
local SPARE, BAR, KEY = unpack(frame.OWN)
-- While the list is being walked, the bar is not needed.
local SLOT = BAR

-- An entry is a key, and its distance from the end of the lane. The list follows one that no key
-- beats, and is one longer than was asked for, to show a tie for the last place.
local ENTRY, DISTANCE = 16, 8
local SIGN_BIT, MINUS_ONE = at(STACK), at(STACK, 8)
local LAST_SLOT, BYTES_TO_MOVE = at(STACK, 16), at(STACK, 24)
local LIST = 32 + ENTRY
local UNBEATEN = at(STACK, LIST - ENTRY)

local INTEGERS, FARTHEST = {Float = 'Int', Double = 'Long'}, 2LL ^ 62 - 1 + 2LL ^ 62

local function put(code, place, value)
   code:set(SPARE, value)
   code:store(place, SPARE)
end

local function emitStart(code, kind, sign)
   put(code, SIGN_BIT, -2 ^ (8 * kind.bytes - 1))
   put(code, MINUS_ONE, -1)
   put(code, UNBEATEN, -sign * FARTHEST)
   code:set(SPARE, MOVES_FOR_EACH_KEY * ENTRY)
   code:multiply(SPARE, field('size'))
   code:set(KEY, MOVES_FOR_K_SQUARED * ENTRY)
   for _ = 1, 2 do code:multiply(KEY, field('results')) end
   code:add(SPARE, KEY)
   code:store(BYTES_TO_MOVE, SPARE)
   code:set(KEY, sign * FARTHEST)
   code:lea(SLOT, at(STACK, LIST))
   code:store(at(SLOT), KEY)
   code:load(SPARE, field('results'))
   code:repeating(SPARE, function()
      code:subtractConstant(SLOT, -ENTRY)
      code:store(at(SLOT), KEY)
   end)
   code:store(LAST_SLOT, SLOT)
   code:load(BAR, KEY)
end

-- An integer in the same order as the real, with both zeros as one.
local function loadKey(code, kind)
   code:loadInteger(SPARE, at(FIRST), INTEGERS[kind.name])
   code:load(KEY, SIGN_BIT)
   code:subtract(KEY, SPARE)
   code:compare(SPARE, MINUS_ONE)
   code:moveIfGreater(KEY, SPARE)
end

local function jumpUnlessKeyBeats(code, other, sign)
   code:compare(sign > 0 and KEY or other, sign > 0 and other or KEY)
   return code:jumpIf('notLess')
end

local function insert(code, left, sign)
   code:load(SLOT, LAST_SLOT)
   local top = code:here()
   code:load(SPARE, at(SLOT, -ENTRY))
   local isInPlace = jumpUnlessKeyBeats(code, SPARE, sign)
   code:store(at(SLOT), SPARE)
   code:load(SPARE, at(SLOT, DISTANCE - ENTRY))
   code:store(at(SLOT, DISTANCE), SPARE)
   code:subtractConstant(SLOT, ENTRY)
   code:jumpIf('always', top)
   isInPlace()
   code:store(at(SLOT), KEY)
   code:lea(SPARE, left)
   code:store(at(SLOT, DISTANCE), SPARE)
end

-- Once the moves are used up, the first two entries become a tie, and no other key gets in.
local function raiseBar(code)
   code:load(SPARE, LAST_SLOT)
   code:subtract(SLOT, SPARE)
   code:add(SLOT, BYTES_TO_MOVE)
   code:store(BYTES_TO_MOVE, SLOT)
   code:compare(SLOT, MINUS_ONE)
   code:load(BAR, at(SPARE))
   local hasMoves = code:jumpIf('notLess')
   code:load(BAR, UNBEATEN)
   code:store(at(STACK, LIST), BAR)
   code:store(at(STACK, LIST + ENTRY), BAR)
   hasMoves()
end

-- FIRST is now beyond the lane.
local function deliver(code, kind)
   code:lea(SLOT, at(STACK, LIST))
   code:load(frame.LEFT, field('results'))
   code:repeating(frame.LEFT, function()
      code:clear(SPARE)
      code:load(KEY, at(SLOT))
      code:compare(KEY, at(SLOT, ENTRY))
      local isTied = code:jumpIf('zero')
      code:subtract(SPARE, at(SLOT, DISTANCE))
      code:load(KEY, SPARE)
      code:multiply(KEY, frame.STEPS[1])
      code:loadInteger(KEY, at(FIRST, 0, KEY), INTEGERS[kind.name])
      code:storeLow(at(SECOND), KEY, kind.bytes)
      code:add(SPARE, field('size'))
      code:subtractConstant(SPARE, -1)
      isTied()
      code:store(at(THIRD), SPARE)
      code:add(SECOND, frame.STEPS[2])
      code:add(THIRD, frame.STEPS[3])
      code:subtractConstant(SLOT, -ENTRY)
   end)
end

---@param sign 1|-1 for the least keys, or the greatest
---@return SerialTask
function shortlist.task(sign)
   return {
      walks = 1, writes = 2, room = LIST + ENTRY * (LONGEST + 1), finish = deliver,
      start = function(code, kind) emitStart(code, kind, sign) end,
      step = function(code, kind, left)
         loadKey(code, kind)
         local isNoBetter = jumpUnlessKeyBeats(code, BAR, sign)
         insert(code, left, sign)
         raiseBar(code)
         isNoBetter()
      end,
   }
end

return shortlist
