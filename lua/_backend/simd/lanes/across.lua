-- Tasks that take each lane in order. Several lanes go at once, so that no step waits for the one
-- before, and whole vectors of them where they lie side by side.
local Sweep = require '_backend.simd.lanes.sweep'
local words = require '_backend.simd.words'
local r, field = Sweep.registers, Sweep.field
local SECOND, VALUE, POSITION, CONSTANT, MASK = r.SECOND, r.VALUE, r.POSITION, r.CONSTANT, r.MASK

---@type table<string, LaneTask>
local across = {}

-- Brings each element to VALUE for `visit`. `advance` comes between positions.
local function walk(sweep, visit, advance)
   local code = sweep.code
   code:load(r.FROM, r.X)
   code:load(r.COUNT, field('size'))
   code:repeating(r.COUNT, function()
      sweep:each(function(copy)
         sweep:load(words.row(r.FROM, r.X_GAP, r.X_GAP3, copy))
         visit(copy)
      end)
      if advance then advance() end
      code:add(r.FROM, r.STEP)
   end)
end

local function running(operation, identity, isScan)
   return {constant = identity, emit = function(sweep, v, code)
      sweep:each(function(copy) v:load(copy, CONSTANT) end)
      code:load(r.TO, r.RESULT)
      walk(sweep, function(copy)
         v[operation](v, copy, copy, VALUE)
         if isScan then sweep:store(r.TO, copy, copy) end
      end, isScan and function() code:add(r.TO, field('resultStep')) end)
      if not isScan then sweep:each(function(copy) sweep:store(r.RESULT, copy, copy) end) end
   end}
end
across.product, across.cumprod = running('mul', 1), running('mul', 1, true)
across.cumsum = running('add', 0, true)

local function spread(takesRoot)
   return {constant = 0, emit = function(sweep, v)
      sweep:each(function(copy) v:zero(copy) v:zero(SECOND + copy) end)
      walk(sweep, function(copy) v:add(SECOND + copy, SECOND + copy, VALUE) end)
      v:broadcast(POSITION, field('length'))
      sweep:each(function(copy) v:div(SECOND + copy, SECOND + copy, POSITION) end)
      walk(sweep, function(copy)
         Sweep.squareDeviation(v, SECOND + copy)
         v:add(copy, copy, VALUE)
      end)
      sweep:storeSpreads(takesRoot)
   end}
end
across.variance, across.deviation = spread(false), spread(true)

-- From the end backwards, the last to be taken is the first NaN, or else the first extreme.
local function seeking(how, worst)
   return {constant = 1, isBackwards = true, prepare = function(sweep)
      sweep:prepareSearch(worst)
   end, emit = function(sweep, v, code)
      v:broadcast(POSITION, field('length'))
      sweep:each(function(copy) v:load(copy, r.START) v:zero(SECOND + copy) end)
      walk(sweep, function(copy)
         for _, test in ipairs{{copy, how}, {VALUE, 'unordered'}} do
            v:compare(MASK, VALUE, test[1], test[2])
            v:select(copy, MASK, VALUE, copy)
            v:select(SECOND + copy, MASK, POSITION, SECOND + copy)
         end
      end, function() v:sub(POSITION, POSITION, CONSTANT) end)
      sweep:each(function(copy)
         sweep:store(r.RESULT, copy, copy)
         sweep:storeIndices(SECOND + copy)
         code:add(r.INDICES, v.lanes == 1 and field('indicesGap') or r.TO)
      end)
   end}
end
across.max, across.min = seeking('ge', -math.huge), seeking('le', math.huge)

return across
