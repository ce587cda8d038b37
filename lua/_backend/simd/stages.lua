-- Runs lists of small kernels on all threads without returning to Lua, so that what one kernel
-- writes is still in the thread's cache when the next reads it.
-- A schedule is a list of stages. The jobs of a stage may run at once, and each is a list of calls.
-- A call takes a step from given offsets. A step runs one kernel in a nest of loops, moving up to
-- three pointers, each within one of a few areas of memory.
local ffi = require 'ffi'
local parallel = require('_backend.simd.parallel').run
local target = require '_backend.simd.target'
local addressOf = require('_tensor.bytes').addressOf
local at, ipairs, assert, setmetatable = target.at, ipairs, assert, setmetatable
local concat, max, select = table.concat, math.max, select

local stages = {}

local DEPTH, AREAS, COUNTS, CALL_WORDS = 3, 8, 2, 4
local VECTOR = target.vectorBytes

---The areas of memory. The first four are tensors. Each thread has its own of the next three,
---unless it is given one, and all have the same COMMON.
stages.areas = {
   SOURCE = 0, TARGET = 1, WEIGHT = 2, BIAS = 3, STAGING = 4, FILTERS = 5, PRODUCTS = 6, COMMON = 7,
}

---@class Operand its array part has a stride for each loop. All distances are in elements.
---@field area integer from 0
---@field across? integer a stride for the kernel's own use
---@field down? integer another

---@class Step
---@field kernel ffi.cdata*
---@field loops? integer[] innermost first; none is 0
---@field counts? integer[] for the kernel's own use
---@field list? ffi.cdata* likewise
---@field [integer] Operand

local Operand = ffi.typeof('struct { int64_t area, across, down, moves[$]; }', DEPTH)
local Step = ffi.typeof([[struct {
   void *kernel, *list;
   int64_t counts[$], loops[$];
   $ operands[3];
}]], COUNTS, DEPTH, Operand)
local Words = ffi.typeof('int64_t[?]')

---A thread's own state. Kernels have `spill` for temporaries, and add what they watch to `sum`.
local Frame = ffi.typeof([[struct __attribute__((aligned(64))) {
   char spill[64][$];
   char sum[$];
   void *areas[$];
   int64_t callsLeft, left[$];
}]], VECTOR, VECTOR, AREAS, DEPTH)
stages.FRAME_BYTES, stages.framePointer = ffi.sizeof(Frame), ffi.typeof('$ *', Frame)

-- A kernel finds its operands in POINTERS, and changes no saved register.
local FRAME, STEP, CALL = target.saved[1], target.saved[2], target.saved[6]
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

---Where a kernel finds one of its step's counts.
---@param k integer from 1
---@return Place
function stages.count(k) return stages.inStep('counts', 8 * (k - 1)) end

---Where a kernel finds a field of an operand; distances there are in bytes.
---@param k integer from 1
---@param name string
---@param bytes? integer how far into the field
---@return Place
function stages.inOperand(k, name, bytes)
   return stages.inStep('operands',
                        (k - 1) * ffi.sizeof(Operand) + ffi.offsetof(Operand, name) + (bytes or 0))
end

local function branch(node, key)
   node[key] = node[key] or {}
   return node[key]
end

---Makes a function of a kind and further arguments, which compiles each kernel once.
---@param name string
---@param emit fun(code: Assembler, v: Vectors, ...: string|integer)
---@return fun(kind: Kind, ...: string|integer): ffi.cdata*
function stages.family(name, emit)
   local known = {}
   return function(kind, ...)
      local node = branch(known, kind)
      for i = 1, select('#', ...) do node = branch(node, (select(i, ...))) end
      if not node[emit] then
         local code, key = target.assembler(), concat({name, kind.name, ...}, '-')
         emit(code, target.vectors(code, kind.name), ...)
         code:ret()
         node[emit] = assert(code:finish(key, 'void *'), 'no memory for a convolution kernel')
      end
      return node[emit]
   end
end

local inFrame, inStep, inOperand = stages.inFrame, stages.inStep, stages.inOperand

---Zeroes `counts[1]` vectors.
stages.clear = stages.family('stages-clear', function(code, v)
   local place, left = unpack(target.arguments)
   code:load(place, stages.POINTERS[1])
   code:load(left, stages.count(1))
   v:zero(0)
   code:repeating(left, function()
      v:store(at(place), 0)
      code:lea(place, at(place, VECTOR))
   end)
end)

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

-- `worker(job, frames, thread)`, where a job is the address and the number of its calls.
local function compileWorker()
   local code, job, frames, thread = target.assembler(), unpack(target.arguments)
   code:enter(target.saved)
   code:set(FRAME, ffi.sizeof(Frame))
   code:multiply(FRAME, thread)
   code:add(FRAME, frames)
   code:load(CALL, at(job))
   emitCountedLoop(code, inFrame('callsLeft'), at(job, 8), function()
      code:load(STEP, at(CALL))
      for k, pointer in ipairs(stages.POINTERS) do
         code:load(pointer, at(CALL, 8 * k))
         code:load(SPARE, inOperand(k, 'area'))
         code:add(pointer, at(FRAME, ffi.offsetof(Frame, 'areas'), SPARE, 8))
      end
      emitNest(code, DEPTH)
      code:lea(CALL, at(CALL, 8 * CALL_WORDS))
   end)
   code:leave()
   return assert(code:finish('stages-worker'))
end

local worker = compileWorker()

-- The calls of the stage that is being built. All share it, so that planning leaves less garbage.
local words = {}

---@class Schedule its array part holds the stages
---@field kind Kind
---@field lanes integer the elements in a vector
---@field room table<integer, integer> the elements that each working area needs
---@field width integer the most jobs in a stage
local Schedule = {}
Schedule.__index = Schedule

---@param kind Kind
---@return Schedule
function stages.schedule(kind)
   return setmetatable({
      kind = kind, lanes = VECTOR / kind.bytes, room = {}, width = 1,
      kept = {}, length = 0, ends = {[0] = 0},
   }, Schedule)
end

---@param area integer
---@param elements integer
function Schedule:reserve(area, elements) self.room[area] = max(self.room[area] or 0, elements) end

local NONE = {}

---@param step Step
---@return number handle for `call`
function Schedule:step(step)
   local encoded, bytes, loops = Step(), self.kind.bytes, step.loops or NONE
   encoded.kernel, encoded.list = step.kernel, step.list
   for k, count in ipairs(step.counts or NONE) do encoded.counts[k - 1] = count end
   for d = 1, DEPTH do encoded.loops[d - 1] = loops[d] or 1 end
   for k, operand in ipairs(step) do
      local into, travelled = encoded.operands[k - 1], 0
      into.area = operand.area
      into.across, into.down = bytes * (operand.across or 0), bytes * (operand.down or 0)
      for d = 1, DEPTH do
         local stride = operand[d] or 0
         into.moves[d - 1] = bytes * (stride - travelled)
         travelled = stride * (loops[d] or 1)
      end
   end
   self.kept[encoded] = step.list or true
   return addressOf(encoded)
end

---A step that zeroes whole vectors.
---@param area integer
---@param elements integer at least so many
---@return number handle
function Schedule:clearing(area, elements)
   return self:step{
      kernel = stages.clear(self.kind), counts = {math.ceil(elements / self.lanes)}, {area = area},
   }
end

---Adds a call to the current job.
---@param step number
---@param first? integer where the first operand starts within its area
---@param second? integer
---@param third? integer
function Schedule:call(step, first, second, third)
   local n, bytes = self.length, self.kind.bytes
   words[n + 1], words[n + 2] = step, bytes * (first or 0)
   words[n + 3], words[n + 4] = bytes * (second or 0), bytes * (third or 0)
   self.length = n + CALL_WORDS
end

---Ends a job, which must have a call.
function Schedule:endJob() self.ends[#self.ends + 1] = self.length end

function Schedule:endStage()
   local ends, length, jobs = self.ends, self.length, #self.ends
   local encoded = Words(2 * jobs + length)
   local calls = addressOf(encoded) + 16 * jobs
   for job = 0, jobs - 1 do
      encoded[2 * job] = calls + 8 * ends[job]
      encoded[2 * job + 1] = (ends[job + 1] - ends[job]) / CALL_WORDS
   end
   for i = 1, length do encoded[2 * jobs + i - 1] = words[i] end
   self[#self + 1] = {kernel = worker, words = encoded, pieces = jobs, pieceBytes = 16}
   self.length, self.ends, self.width = 0, {[0] = 0}, max(self.width, jobs)
end

---@param stage Plan
---@param frames ffi.cdata* one for each thread, with its areas set
---@param threads integer
function stages.run(stage, frames, threads)
   stage.threads = threads
   parallel(stage, ffi.cast('int64_t *', frames))
end

return stages
