-- Runs lists of small kernels on all threads without returning to Lua, so that what one kernel
-- writes is still in the thread's cache when the next reads it.
-- A stage is a number of jobs that all take the same steps. A step calls one kernel in a nest of
-- loops, moving up to three pointers, each within one of a few areas of memory.
local ffi = require 'ffi'
local parallel = require '_backend.simd.parallel'
local target = require '_backend.simd.target'
local at, ipairs, assert = target.at, ipairs, assert

local stages = {}

local DEPTH, AREAS, FLOAT = 4, 8, 4
stages.VECTOR = math.min(target.vectorBytes, 32)
local LANES = stages.VECTOR / FLOAT

---@class Operand its array part has a stride for each loop. All distances are in floats.
---@field area integer from 0
---@field offset? integer
---@field job? integer the stride from one job to the next
---@field across? integer a stride for the kernel's own use
---@field down? integer another

---@class Step
---@field kernel ffi.cdata*
---@field loops integer[] the counts, innermost first
---@field repeats? integer a count for the kernel's own use
---@field [integer] Operand

local Operand = ffi.typeof('struct { int64_t area, offset, job, across, down, moves[$]; }', DEPTH)
local Step = ffi.typeof('struct { void *kernel; int64_t repeats, loops[$]; $ operands[3]; }',
                        DEPTH, Operand)
local Steps = ffi.typeof('$[?]', Step)

---A thread's own state. Kernels have `spill` for temporaries, and add what they watch to `sum`.
local Frame = ffi.typeof([[struct __attribute__((aligned(64))) {
   float spill[36][$], sum[$];
   float *areas[$];
   int64_t job, stepsLeft, left[$];
}]], LANES, LANES, AREAS, DEPTH)
stages.FRAME_FLOATS, stages.framePointer = ffi.sizeof(Frame) / FLOAT, ffi.typeof('$ *', Frame)

local current = ffi.new('struct { int64_t nextJob, jobs, length; void *steps; }')

-- A kernel finds its operands in POINTERS, and changes no saved register.
local FRAME, STEP, CURRENT = target.saved[1], target.saved[2], target.saved[6]
stages.POINTERS = {unpack(target.saved, 3, 5)}
local SPARE = target.scratch[1]

---Where a kernel finds a field of its thread's frame.
---@param name string
---@param bytes? integer how far into the field
---@return Place
function stages.inFrame(name, bytes)
   return at(FRAME, ffi.offsetof(Frame, name) + (bytes or 0))
end

---Where a kernel finds a field of its step.
---@param name string
---@param bytes? integer how far into the field
---@return Place
function stages.inStep(name, bytes)
   return at(STEP, ffi.offsetof(Step, name) + (bytes or 0))
end

---Where a kernel finds a field of an operand; distances there are in bytes.
---@param k integer from 1
---@param name string
---@param bytes? integer how far into the field
---@return Place
function stages.inOperand(k, name, bytes)
   return stages.inStep('operands',
                        (k - 1) * ffi.sizeof(Operand) + ffi.offsetof(Operand, name) + (bytes or 0))
end

local inFrame, inStep, inOperand = stages.inFrame, stages.inStep, stages.inOperand

local function emitCountedLoop(code, counter, count, emitBody)
   code:load(SPARE, count)
   code:store(counter, SPARE)
   code:repeating(counter, emitBody)
end

local function emitNest(code, depth)
   if depth == 0 then return code:call(inStep('kernel')) end
   local slot = 8 * (depth - 1)
   emitCountedLoop(code, inFrame('left', slot), inStep('loops', slot), function()
      emitNest(code, depth - 1)
      for k, pointer in ipairs(stages.POINTERS) do
         code:add(pointer, inOperand(k, 'moves', slot))
      end
   end)
end

local function emitStep(code)
   for k, pointer in ipairs(stages.POINTERS) do
      code:load(pointer, inFrame('job'))
      code:multiply(pointer, inOperand(k, 'job'))
      code:add(pointer, inOperand(k, 'offset'))
      code:load(SPARE, inOperand(k, 'area'))
      code:add(pointer, at(FRAME, ffi.offsetof(Frame, 'areas'), SPARE, 8))
   end
   emitNest(code, DEPTH)
   code:lea(STEP, at(STEP, ffi.sizeof(Step)))
end

-- `worker(frame, current)` takes jobs until none is left.
local function compileWorker()
   local code = target.assembler()
   local function field(name) return at(CURRENT, ffi.offsetof(current, name)) end
   code:enter(target.saved)
   code:load(FRAME, target.arguments[1])
   code:load(CURRENT, target.arguments[2])
   local top = code:here()
   code:set(SPARE, 1)
   code:fetchAndAdd(field('nextJob'), SPARE)
   code:compare(SPARE, field('jobs'))
   local done = code:jumpIf('notLess')
   code:store(inFrame('job'), SPARE)
   code:load(STEP, field('steps'))
   emitCountedLoop(code, inFrame('stepsLeft'), field('length'), function() emitStep(code) end)
   code:jumpIf('always', top)
   done()
   code:leave()
   return assert(code:finish('winograd-worker'))
end

local worker = compileWorker()

local function encode(into, step)
   into.kernel, into.repeats = step.kernel, step.repeats or 0
   for d = 1, DEPTH do into.loops[d - 1] = step.loops[d] or 1 end
   for k, operand in ipairs(step) do
      local encoded, travelled = into.operands[k - 1], 0
      encoded.area = operand.area
      encoded.offset, encoded.job = FLOAT * (operand.offset or 0), FLOAT * (operand.job or 0)
      encoded.across, encoded.down = FLOAT * (operand.across or 0), FLOAT * (operand.down or 0)
      for d = 1, DEPTH do
         local stride = operand[d] or 0
         encoded.moves[d - 1] = FLOAT * (stride - travelled)
         travelled = stride * (step.loops[d] or 1)
      end
   end
end

---@class Stage

---@param jobs integer
---@param steps Step[] those with an empty loop are left out
---@return Stage
function stages.new(jobs, steps)
   local encoded, length = Steps(#steps), 0
   for _, step in ipairs(steps) do
      local isEmpty = false
      for _, count in ipairs(step.loops) do isEmpty = isEmpty or count < 1 end
      if not isEmpty then
         encode(encoded[length], step)
         length = length + 1
      end
   end
   return {jobs = jobs, steps = encoded, length = length}
end

local argument, plan = ffi.cast('int64_t *', current), {kernel = worker}

---@param stage Stage
---@param frames ffi.cdata* one for each thread, with its areas set
---@param threads integer
function stages.run(stage, frames, threads)
   current.nextJob, current.jobs = 0, stage.jobs
   current.steps, current.length = stage.steps, stage.length
   plan.words, plan.pieces = ffi.cast('int64_t *', frames), threads
   plan.pieceBytes = ffi.sizeof(Frame)
   parallel(plan, argument)
end

return stages
