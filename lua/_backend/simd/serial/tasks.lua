-- What serial kernels do with each element of a lane.
local frame = require '_backend.simd.serial.frame'
local shortlist = require '_backend.simd.serial.shortlist'
local target = require '_backend.simd.target'
local at, field, LEFT = target.at, frame.field, frame.LEFT

local FIRST, SECOND, THIRD = unpack(frame.CURSORS)
local VALUE, TOTAL, PLACE = unpack(frame.OWN)

---@type table<string, SerialTask>
local tasks = {}

local function running(operation, identity)
   return {
      walks = 2, writes = 2,
      start = function(code) code:set(TOTAL, identity) end,
      step = function(code, kind)
         code:loadInteger(VALUE, at(FIRST), kind.name)
         code[operation](code, TOTAL, VALUE)
         code:storeLow(at(SECOND), TOTAL, kind.bytes)
      end,
   }
end
tasks.cumsum, tasks.cumprod = running('add', 0), running('multiply', 1)

-- A long lane seldom finds a better element, so a branch beats a conditional move. PLACE counts
-- from the end.
local function seeking(greater, lesser)
   return {
      walks = 1, writes = 2,
      start = function(code, kind)
         code:loadInteger(TOTAL, at(FIRST), kind.name)
         code:load(PLACE, LEFT)
      end,
      step = function(code, kind, left)
         code:loadInteger(VALUE, at(FIRST), kind.name)
         code:compare(lesser, greater)
         local isNoBetter = code:jumpIf('notLess')
         code:load(TOTAL, VALUE)
         code:lea(PLACE, left)
         isNoBetter()
      end,
      finish = function(code, kind)
         code:storeLow(at(SECOND), TOTAL, kind.bytes)
         code:load(VALUE, field('size'))
         code:subtract(VALUE, PLACE)
         code:subtractConstant(VALUE, -1)
         code:store(at(THIRD), VALUE)
      end,
   }
end
tasks.max, tasks.min = seeking(VALUE, TOTAL), seeking(TOTAL, VALUE)

tasks.least, tasks.greatest = shortlist.task(1), shortlist.task(-1)

local INTEGER_OF_BYTES = {[1] = 'Byte', [2] = 'Short', [4] = 'Int', [8] = 'Long'}
local CHOSEN, OWN = at(FIRST, 0, PLACE), at(THIRD)

local function through(writes, emitMove)
   return {
      walks = 3, writes = writes,
      start = function(code)
         code:load(TOTAL, field('pitch'))
         code:subtract(FIRST, TOTAL)
      end,
      step = function(code, kind)
         code:load(PLACE, at(SECOND))
         code:multiply(PLACE, TOTAL)
         emitMove(code, kind)
      end,
   }
end

local function copying(from, to)
   return function(code, kind)
      code:loadInteger(VALUE, from, INTEGER_OF_BYTES[kind.bytes])
      code:storeLow(to, VALUE, kind.bytes)
   end
end
tasks.gather, tasks.scatter = through(3, copying(CHOSEN, OWN)), through(1, copying(OWN, CHOSEN))

tasks.scatterAdd = through(1, function(code, kind)
   local v = target.vectors(code, kind.name, 1)
   v:load(0, CHOSEN)
   v:add(0, 0, OWN)
   v:store(CHOSEN, 0)
end)

return tasks
