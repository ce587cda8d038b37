-- Reductions and scans that take each lane in order, in double. Several lanes go at once, so that
-- no step waits for the one before, and whole vectors of them where they lie side by side. Sums of
-- squares, whose order does not matter, may instead keep several totals along one lane.
local ffi = require 'ffi'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, ipairs, abs = target.at, tensor.address, ipairs, math.abs
local without, offset, commonLength = layouts.without, layouts.offset, layouts.commonLength

-- In bytes, a step leads along a lane and a gap to the next lane.
local job = ffi.new [[struct {
   int64_t x, result, indices, xGap, resultGap, indicesGap, xStep, resultStep, lanes, size, spread;
   double length, divisor, mean;
}]]

local JOB, X, RESULT, INDICES = unpack(target.arguments)
local LEFT, COUNT, FROM, TO, SPARE = unpack(target.scratch)
local X_GAP, X_GAP3, RESULT_GAP, RESULT_GAP3, STEP = unpack(target.saved)
-- Copy `c` of a sweep, from 0, keeps its state in vector registers `c` and `SECOND + c`.
local SECOND, VALUE, POSITION, CONSTANT, MASK = 4, 8, 9, 10, 11

local field = words.places(job, JOB)

-- The code for some `copies` of a vector of lanes: `own` in their type, and `v` as doubles.
local Sweep = {}
Sweep.__index = Sweep

function Sweep:each(emit)
   for copy = 0, self.copies - 1 do emit(copy) end
end

function Sweep:constant(register, value)
   self.code:set(SPARE, ffi.new('union { double value; int64_t bits; }', value).bits)
   self.v:broadcastGeneral(register, SPARE)
end

local function loadWidened(own, place)
   own:load(VALUE, place)
   if own.type ~= 'Double' then own:convert(VALUE, VALUE, 'Double') end
end

-- Brings each element to VALUE for `visit`. `advance` comes between positions.
function Sweep:walk(visit, advance)
   local code = self.code
   code:load(FROM, X)
   code:load(COUNT, field('size'))
   code:repeating(COUNT, function()
      self:each(function(copy)
         loadWidened(self.own, words.row(FROM, X_GAP, X_GAP3, copy))
         visit(copy)
      end)
      if advance then advance() end
      code:add(FROM, STEP)
   end)
end

-- Leaves in register 0 the total of one lane, after `change` to each VALUE.
function Sweep:totalAlong(change)
   local code, wide = self.code, self.v:of('Double', target.vectorBytes / 8)
   local function add(v, copies)
      local own = v:of(self.own.type, v.lanes)
      words.whileLeft(code, COUNT, copies * v.lanes, function()
         for copy = 0, copies - 1 do
            loadWidened(own, at(FROM))
            if change then change(v) end
            v:add(copy, copy, VALUE)
            code:lea(FROM, v.lanes == 1 and at(FROM, 0, STEP) or at(FROM, own.bytes))
         end
      end)
   end
   local function addAndJoin(v)
      add(v, SECOND)
      for copy = 1, SECOND - 1 do v:add(0, 0, copy) end
   end
   code:load(FROM, X)
   code:load(COUNT, field('size'))
   for copy = 0, SECOND - 1 do wide:zero(copy) end
   code:set(SPARE, self.own.bytes)
   code:compare(SPARE, STEP)
   local isContiguous = code:jumpIf('zero')
   addAndJoin(self.v)
   local done = code:jumpIf('always')
   isContiguous()
   addAndJoin(wide)
   add(wide, 1)
   wide:reduce(0, VALUE, function(half) half:add(0, 0, VALUE) end)
   done()
   add(self.v, 1)
end

function Sweep:store(base, copy, register)
   if self.stored.type ~= 'Double' then
      self.v:convert(VALUE, register, self.stored.type)
      register = VALUE
   end
   self.stored:store(words.row(base, RESULT_GAP, RESULT_GAP3, copy), register)
end

-- Each has the value of CONSTANT, and what it does for one group of lanes.
local TASKS = {}

local function running(operation, identity, isScan)
   return {constant = identity, emit = function(sweep, v, code)
      sweep:each(function(copy) v:load(copy, CONSTANT) end)
      code:load(TO, RESULT)
      sweep:walk(function(copy)
         v[operation](v, copy, copy, VALUE)
         if isScan then sweep:store(TO, copy, copy) end
      end, isScan and function() code:add(TO, field('resultStep')) end)
      if not isScan then sweep:each(function(copy) sweep:store(RESULT, copy, copy) end) end
   end}
end
TASKS.product, TASKS.cumprod = running('mul', 1), running('mul', 1, true)
TASKS.cumsum = running('add', 0, true)

local function squareDeviation(v, mean)
   v:sub(VALUE, VALUE, mean)
   v:mul(VALUE, VALUE, VALUE)
end

local function storeSpreads(sweep, v, takesRoot)
   v:broadcast(POSITION, field('divisor'))
   sweep:each(function(copy)
      v:div(copy, copy, POSITION)
      if takesRoot then v:sqrt(copy, copy) end
      sweep:store(RESULT, copy, copy)
   end)
end

local function spread(takesRoot)
   return {constant = 0, emit = function(sweep, v)
      sweep:each(function(copy) v:zero(copy) v:zero(SECOND + copy) end)
      sweep:walk(function(copy) v:add(SECOND + copy, SECOND + copy, VALUE) end)
      v:broadcast(POSITION, field('length'))
      sweep:each(function(copy) v:div(SECOND + copy, SECOND + copy, POSITION) end)
      sweep:walk(function(copy)
         squareDeviation(v, SECOND + copy)
         v:add(copy, copy, VALUE)
      end)
      storeSpreads(sweep, v, takesRoot)
   end}
end
TASKS.variance, TASKS.deviation = spread(false), spread(true)

local function spreadAlong(takesRoot)
   return {constant = 0, takesOneLane = true, emit = function(sweep, v)
      sweep:totalAlong()
      v:div(0, 0, field('length'))
      v:store(field('mean'), 0)
      v:of('Double', target.vectorBytes / 8):broadcast(SECOND, field('mean'))
      sweep:totalAlong(function(some) squareDeviation(some, SECOND) end)
      storeSpreads(sweep, v, takesRoot)
   end}
end
TASKS.varianceAlong, TASKS.deviationAlong = spreadAlong(false), spreadAlong(true)
TASKS.squaresAlong = {constant = 0, takesOneLane = true, emit = function(sweep)
   sweep:totalAlong(function(v) v:mul(VALUE, VALUE, VALUE) end)
   sweep:store(RESULT, 0, 0)
end}

-- A whole number plus this has that number as its lowest bits.
local WHOLE = 2 ^ 52
local START, BIAS = 12, 13

-- From the end backwards, the last to be taken is the first NaN, or else the first extreme.
local function seeking(how, worst)
   return {constant = 1, isBackwards = true, prepare = function(sweep)
      sweep:constant(START, worst)
      sweep:constant(BIAS, WHOLE)
   end, emit = function(sweep, v, code)
      v:broadcast(POSITION, field('length'))
      sweep:each(function(copy) v:load(copy, START) v:zero(SECOND + copy) end)
      sweep:walk(function(copy)
         for _, test in ipairs{{copy, how}, {VALUE, 'unordered'}} do
            v:compare(MASK, VALUE, test[1], test[2])
            v:select(copy, MASK, VALUE, copy)
            v:select(SECOND + copy, MASK, POSITION, SECOND + copy)
         end
      end, function() v:sub(POSITION, POSITION, CONSTANT) end)
      sweep:each(function(copy)
         sweep:store(RESULT, copy, copy)
         v:add(VALUE, SECOND + copy, BIAS)
         v:bitXor(VALUE, VALUE, BIAS)
         v:store(at(INDICES), VALUE)
         code:add(INDICES, v.lanes == 1 and field('indicesGap') or TO)
      end)
   end}
end
TASKS.max, TASKS.min = seeking('ge', -math.huge), seeking('le', math.huge)

local function loadGaps(code, name, lanes, gap, triple)
   code:set(gap, lanes)
   code:multiply(gap, field(name))
   code:lea(triple, at(gap, 0, gap, 2))
end

-- Takes groups of lanes for as long as enough are left.
local function emitSweep(task, sweep)
   local code, lanes, copies = sweep.code, sweep.v.lanes, sweep.copies
   local function compareLeft()
      code:set(SPARE, lanes * copies)
      code:compare(LEFT, SPARE)
   end
   compareLeft()
   local skip = code:jumpIf('less')
   loadGaps(code, 'xGap', lanes, X_GAP, X_GAP3)
   loadGaps(code, 'resultGap', lanes, RESULT_GAP, RESULT_GAP3)
   code:set(TO, sweep.v.bytes)
   sweep:constant(CONSTANT, task.constant)
   if task.prepare then task.prepare(sweep) end
   local top = code:here()
   task.emit(sweep, sweep.v, code)
   code:lea(X, words.row(X, X_GAP, X_GAP3, copies))
   code:lea(RESULT, words.row(RESULT, RESULT_GAP, RESULT_GAP3, copies))
   code:lea(LEFT, at(LEFT, -lanes * copies))
   compareLeft()
   code:jumpIf('notLess', top)
   skip()
end

local function compile(name, kind, resultKind)
   local code, task = target.assembler(), TASKS[name]
   local function sweeps(lanes)
      local v = target.vectors(code, 'Double', lanes)
      for copies = task.takesOneLane and 1 or 4, 1, -1 do
         emitSweep(task, setmetatable({
            code = code, v = v, own = v:of(kind.name, lanes), stored = v:of(resultKind.name, lanes),
            copies = copies,
         }, Sweep))
      end
   end
   code:enter(target.saved)
   for _, pair in ipairs{{X, 'x'}, {RESULT, 'result'}, {INDICES, 'indices'}, {LEFT, 'lanes'},
                         {STEP, 'xStep'}} do
      code:load(pair[1], field(pair[2]))
   end
   if not task.takesOneLane then
      code:clear(SPARE)
      code:compare(SPARE, field('spread'))
      local apart = code:jumpIf('notZero')
      sweeps(target.vectorBytes / 8)
      apart()
   end
   sweeps(1)
   code:leave()
   return code:finish(('lanes-%s-%s'):format(name, kind.name), 'void (*)(void *)')
end

---`[task](dim, x, result, indices, divisor)` on floats and doubles. Only 'max' and 'min' write
---indices, and only variances and deviations have a divisor.
return lazy(function(name)
   local kernels = lazy(function(kind)
      return lazy(function(resultKind) return compile(name, kind, resultKind) end)
   end)
   local direction = TASKS[name].isBackwards and -1 or 1
   return function(dim, x, result, indices, divisor)
      indices = indices or result
      local kernel, bytes = kernels[x._kind][result._kind], x._kind.bytes
      local resultBytes, size = result._kind.bytes, x._layout.size[dim]
      local from, to = without(x._layout, dim), without(result._layout, dim)
      local places, step = without(indices._layout, dim), x._layout.stride[dim] * bytes
      local lanes = commonLength(commonLength(from.runLength, to.runLength), places.runLength)
      local start = address(x) + (1 - direction) / 2 * (size - 1) * step
      job.xGap, job.resultGap = from.runStep * bytes, to.runStep * resultBytes
      job.xStep, job.resultStep = direction * step, result._layout.stride[dim] * resultBytes
      job.spread = abs(from.runStep - 1) + abs(to.runStep - 1) + abs(places.runStep - 1)
      job.indicesGap, job.lanes, job.size = 8 * places.runStep, lanes, size
      job.length, job.divisor = size, divisor or 1
      -- Most calls are one run of lanes, and a loop would cut the caller's compiled trace short.
      job.x, job.result, job.indices = start, address(result), address(indices)
      kernel(job)
      for first = lanes, from.count - 1, lanes do
         job.x = start + offset(from, first) * bytes
         job.result = address(result) + offset(to, first) * resultBytes
         job.indices = address(indices) + offset(places, first) * 8
         kernel(job)
      end
      tensor.keep(x, result, indices)
   end
end)
