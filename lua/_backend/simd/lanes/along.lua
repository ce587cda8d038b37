-- Tasks that take one long lane at a time, with several totals along it, in any order.
local Sweep = require '_backend.simd.lanes.sweep'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local r, field, at = Sweep.registers, Sweep.field, target.at
local SECOND, VALUE, POSITION, CONSTANT, MASK = r.SECOND, r.VALUE, r.POSITION, r.CONSTANT, r.MASK

---@type table<string, LaneTask>
local along = {}

-- Leaves in register 0 the `operation` of one lane, after `change` to each VALUE. The totals start
-- from register `start`, or from zero.
local function fold(sweep, operation, change, start)
   local code, wide = sweep.code, sweep.wide
   local function join(v, total, value) v[operation](v, total, value, total) end
   local function add(v, copies)
      words.whileLeft(code, r.COUNT, copies * v.lanes, function()
         for copy = 0, copies - 1 do
            sweep:load(at(r.FROM), v.lanes)
            if change then change(v) end
            join(v, copy, VALUE)
            code:lea(r.FROM, v.lanes == 1 and at(r.FROM, 0, r.STEP)
                              or at(r.FROM, v.lanes * sweep.own.bytes))
         end
      end)
   end
   local function addAndJoin(v)
      add(v, SECOND)
      for copy = 1, SECOND - 1 do join(v, 0, copy) end
   end
   code:load(r.FROM, r.X)
   code:load(r.COUNT, field('size'))
   for copy = 0, SECOND - 1 do
      if start then wide:load(copy, start) else wide:zero(copy) end
   end
   code:set(r.SPARE, sweep.own.bytes)
   code:compare(r.SPARE, r.STEP)
   local isContiguous = code:jumpIf('zero')
   addAndJoin(sweep.v)
   local done = code:jumpIf('always')
   isContiguous()
   addAndJoin(wide)
   add(wide, 1)
   wide:reduce(0, VALUE, function(half) join(half, 0, VALUE) end)
   done()
   add(sweep.v, 1)
end

-- Fills SECOND with the total in register 0.
local function share(sweep)
   sweep.v:store(field('common'), 0)
   sweep.wide:broadcast(SECOND, field('common'))
end

local function spread(takesRoot)
   return {constant = 0, emit = function(sweep, v)
      fold(sweep, 'add')
      v:div(0, 0, field('length'))
      share(sweep)
      fold(sweep, 'add', function(some) Sweep.squareDeviation(some, SECOND) end)
      sweep:storeSpreads(takesRoot)
   end}
end
along.variance, along.deviation = spread(false), spread(true)
along.squares = {constant = 0, emit = function(sweep)
   fold(sweep, 'add', function(v) v:mul(VALUE, VALUE, VALUE) end)
   sweep:store(r.RESULT, 0, 0)
end}

local LENGTH, WIDTH, FOUND = SECOND + 1, SECOND + 2, SECOND + 3

-- Turns a value into its position if it equals SECOND, and otherwise into the lane's length. A NaN
-- becomes its position minus that length, and so comes before them all.
local function rankValue(v)
   v:compare(MASK, VALUE, SECOND, 'eq')
   v:select(FOUND, MASK, POSITION, LENGTH)
   v:compare(MASK, VALUE, VALUE, 'unordered')
   v:sub(VALUE, POSITION, LENGTH)
   v:select(VALUE, MASK, VALUE, FOUND)
   v:add(POSITION, POSITION, v.lanes == 1 and CONSTANT or WIDTH)
end

local function seeking(operation, worst)
   return {constant = 1, prepare = function(sweep)
      sweep:prepareSearch(worst)
      sweep:constant(WIDTH, sweep.wide.lanes)
      sweep.wide:broadcast(LENGTH, field('length'))
   end, emit = function(sweep, v, code)
      fold(sweep, operation, nil, r.START)
      share(sweep)
      sweep.wide:load(POSITION, field('positions'))
      fold(sweep, 'min', rankValue, LENGTH)
      v:compare(MASK, 0, CONSTANT, 'lt')
      v:keep(FOUND, MASK, LENGTH)
      v:add(0, 0, FOUND)
      sweep:storeIndices(0)
      code:load(r.FROM, at(r.INDICES))
      code:subtractConstant(r.FROM, 1)
      code:multiply(r.FROM, r.STEP)
      sweep:load(at(r.X, 0, r.FROM))
      sweep:store(r.RESULT, 0, VALUE)
      code:add(r.INDICES, field('indicesGap'))
   end}
end
along.max, along.min = seeking('max', -math.huge), seeking('min', math.huge)

return along
