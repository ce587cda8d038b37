-- Compiles a formula to `void kernel(const int64_t *piece, const int64_t *arguments)`.
--
-- `arguments` holds the address of each operand, the result first, and then the scalars.
-- `piece` describes a nest of loops, in bytes. It holds each operand's starting offset, and then
-- for each loop from the innermost outwards, its count and what it adds to each operand's address.
--
-- A formula with VML functions takes each row in blocks. The arithmetic before a call leaves its
-- values on the stack, the call leaves its own there, and only the last stage writes the result.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local bodies = require '_backend.simd.formula.body'
local lazy = require '_host.lazy'
local lower = require '_backend.simd.formula.lower'
local mkl = require '_backend.mkl'
local reducers = require('_tensor.formula').reducers
local target = require '_backend.simd.target'
local setmetatable, ipairs, pcall, error = setmetatable, ipairs, pcall, error
local at, min = target.at, math.min

local BLOCK_BYTES, MAX_BUFFERS = 8192, 24
-- With several operands to stream, short blocks let the next one arrive while VML computes.
local STREAMING_BLOCK_BYTES = 1024
local MOST_COPIES, SHORT_VECTOR = 4, 4

local arguments, scratch, STACK = target.arguments, target.scratch, target.stack
local SAVED = {target.saved[1], unpack(target.saved, 3, 6)}
local PIECE, LIMIT, BLOCK_LENGTH, BLOCK_START, ARGUMENTS = unpack(SAVED)
local IN_ROW, IN_BLOCK, SPARE = arguments[3], arguments[4], scratch[1]
local POINTERS = {[0] = arguments[1], arguments[2], unpack(scratch, 2)}

local Word = ffi.typeof('union { double value; int64_t bits; }')

local Compiler = {}
Compiler.__index = Compiler

-- Places -------------------------------------------------------------------------------------

function Compiler:loopWord(level, word)
   return at(PIECE, 8 * (self.operands + (level - 1) * (self.operands + 1) + word))
end

function Compiler:count(level) return self:loopWord(level, 0) end
function Compiler:advance(level, operand) return self:loopWord(level, 1 + operand) end

function Compiler:pointer(operand) return at(STACK, 8 * operand) end
function Compiler:counter(level) return self:pointer(self.operands + level - 1) end
function Compiler:constant(index) return self:counter(self.depth + index) end
function Compiler:identity() return self:constant(#self.lowered.constants + 1) end

function Compiler:newBuffer()
   self.buffers = self.buffers + 1
   if self.buffers > MAX_BUFFERS then error(bodies.TOO_LARGE) end
   return self.bufferBase + (self.buffers - 1) * BLOCK_BYTES
end

function Compiler:mode(operand) return self.modes:sub(operand + 1, operand + 1) end

-- The current element of an operand. It may use SPARE.
function Compiler:element(operand)
   local code, mode, base = self.code, self:mode(operand), POINTERS[operand]
   if mode == 's' then
      code:load(SPARE, IN_ROW)
      code:multiply(SPARE, self:advance(1, operand))
      code:add(SPARE, base or self:pointer(operand))
      return at(SPARE), false
   end
   if not base then code:load(SPARE, self:pointer(operand)) end
   if mode == 'b' then return at(base or SPARE), true end
   return at(base or SPARE, 0, IN_ROW, (operand == 0 and self.resultKind or self.kind).bytes), false
end

function Compiler:locate(leaf)
   if leaf.op == 'input' then return self:element(leaf.index) end
   if leaf.op == 'call' then return at(STACK, leaf.buffer, IN_BLOCK, self.kind.bytes), false end
   if leaf.op == 'constant' then return self:constant(leaf.index), true end
   return at(ARGUMENTS, 8 * (self.operands + leaf.index - 1)), true
end

-- Loops over a block -------------------------------------------------------------------------

function Compiler:isStrided(node, seen)
   if node.isLeaf or seen[node] then return node.op == 'input' and self:mode(node.index) == 's' end
   seen[node] = true
   for _, operand in ipairs(node) do
      if self:isStrided(operand, seen) then return true end
   end
   return false
end

function Compiler:body(sweep)
   return bodies.new(self.code, self.kind, sweep, function(leaf) return self:locate(leaf) end)
end

function Compiler:startStage()
   local code = self.code
   for operand = 0, min(self.operands - 1, #POINTERS) do
      code:load(POINTERS[operand], self:pointer(operand))
   end
   code:clear(IN_BLOCK)
   code:load(IN_ROW, BLOCK_START)
end

-- Goes on through the block in steps of a sweep, while that many elements remain.
function Compiler:sweep(root, sweep, finish)
   local code, body, width = self.code, self:body(sweep), sweep.lanes * (sweep.copies or 1)
   code:lea(LIMIT, at(BLOCK_LENGTH, 1 - width))
   code:compare(IN_BLOCK, LIMIT)
   local skip = code:jumpIf('notLess')
   local top = code:here()
   finish(body, body:evaluate(root))
   code:lea(IN_BLOCK, at(IN_BLOCK, width))
   code:lea(IN_ROW, at(IN_ROW, width))
   code:compare(IN_BLOCK, LIMIT)
   code:jumpIf('less', top)
   skip()
end

function Compiler:wholeVectors(root, copies, hasTotals, finish)
   -- Totals are doubles. Floats that only need widening are best loaded half a register at a time.
   local lanes = hasTotals and root.isLeaf and target.vectorBytes / 8 or self.fullWidth
   copies = min(copies, self.mostCopies)
   if copies > 1 then
      self:sweep(root, {lanes = lanes, copies = copies, hasTotals = hasTotals}, finish)
   end
   self:sweep(root, {lanes = lanes, hasTotals = hasTotals}, finish)
end

-- Takes what is left of the block, which is less than a vector, at once.
function Compiler:partialVector(root, hasTotals, finish)
   local code = self.code
   local body = self:body{lanes = self.fullWidth, isPartial = true, hasTotals = hasTotals}
   code:load(LIMIT, BLOCK_LENGTH)
   code:subtract(LIMIT, IN_BLOCK)
   local none = code:jumpIf('zero')
   body.v:countLanes(bodies.MASK, LIMIT, SPARE)
   finish(body, body:evaluate(root))
   none()
end

-- `storesAsIs` says that `finish` only stores the values, in their own type.
function Compiler:stage(root, canVectorise, storesAsIs, finish)
   self:startStage()
   if canVectorise and not self:isStrided(root, {}) then
      self:wholeVectors(root, self.lowered.isDeep and MOST_COPIES or 1, false, finish)
      -- A masked store is not forwarded to the next load, so it must save more than a few steps.
      if storesAsIs and self.lowered.isDeep then return self:partialVector(root, false, finish) end
      if self.fullWidth > SHORT_VECTOR then self:sweep(root, {lanes = SHORT_VECTOR}, finish) end
   end
   self:sweep(root, {lanes = 1}, finish)
end

function Compiler:reduceRow(root)
   local reducer, single = self.reducer, {lanes = 1, hasTotals = true}
   local totals = self:body(single)
   local function accumulate(body, values) body:accumulate(reducer, values) end
   self:startStage()
   totals:startTotals(self:identity())
   if self:isStrided(root, {}) then
      self:sweep(root, single, accumulate)
   elseif self.lowered.isDeep and reducer == 'sum' then
      self:wholeVectors(root, bodies.TOTALS, true, accumulate)
      self:partialVector(root, true, function(body, values)
         body.v:keep(values[1], bodies.MASK, values[1])
         accumulate(body, values)
      end)
      totals:gatherTotals(reducer)
   else
      -- A row that is shorter than a vector is taken in order, as Torch7 takes it.
      self.code:set(LIMIT, self.fullWidth)
      self.code:compare(BLOCK_LENGTH, LIMIT)
      local isShort = self.code:jumpIf('less')
      self:wholeVectors(root, bodies.TOTALS, true, accumulate)
      totals:gatherTotals(reducer)
      isShort()
      self:sweep(root, single, accumulate)
   end
   totals:finishTotals(reducer, (self:element(0)))
end

function Compiler:lastStage(root)
   local reducer, resultKind = self.reducer, self.resultKind
   if reducer and self:mode(0) == 'b' then return self:reduceRow(root) end
   self:stage(root, self:mode(0) == 'u', not reducer and resultKind == self.kind,
              function(body, values)
      if reducer then
         body:accumulateAt(reducer, values, (self:element(0)))
      else
         body:store(values, self:element(0), resultKind.name)
      end
   end)
end

-- Calls to VML -------------------------------------------------------------------------------

local vml = lazy(function(symbol) return ffi.cast('int64_t', mkl.bind(symbol, 'void(void)')) end)

-- Where the block's values of a node lie side by side: `operand`, or `buffer` on the stack.
function Compiler:gather(node)
   if node.op == 'call' then return node end
   if node.op == 'input' and self:mode(node.index) == 'u' then return {operand = node.index} end
   local buffer = self:newBuffer()
   self:stage(node, true, true, function(body, values)
      body:store(values, at(STACK, buffer, IN_BLOCK, self.kind.bytes), self.kind.name)
   end)
   return {buffer = buffer}
end

function Compiler:callVml(node, output)
   local code, arrays = self.code, {}
   for i, operand in ipairs(node) do arrays[i] = self:gather(operand) end
   arrays[#arrays + 1] = output
   for i, array in ipairs(arrays) do
      if array.operand then code:load(SPARE, self:pointer(array.operand)) end
      code:lea(arguments[1 + i], array.operand and at(SPARE, 0, BLOCK_START, self.kind.bytes)
                                 or at(STACK, array.buffer))
   end
   code:load(arguments[1], BLOCK_LENGTH)
   code:endVectors()
   code:set(SPARE, vml[(self.kind.name == 'Float' and 'vs' or 'vd') .. node.vml .. '_64'])
   code:call(SPARE)
end

function Compiler:block()
   local root = self.lowered.root
   local writesResult = not self.reducer and self.resultKind == self.kind and self:mode(0) == 'u'
   for _, node in ipairs(self.lowered.calls) do
      if node == root and writesResult then return self:callVml(node, {operand = 0}) end
      if node.vml then
         node.buffer = self:newBuffer()
         self:callVml(node, node)
      else
         node.buffer = self:gather(node[1]).buffer
      end
   end
   self:lastStage(root)
end

-- The nest -----------------------------------------------------------------------------------

function Compiler:row()
   local code = self.code
   code:clear(BLOCK_START)
   local top = code:here()
   code:load(BLOCK_LENGTH, self:count(1))
   if #self.lowered.calls == 0 then return self:block() end
   code:subtract(BLOCK_LENGTH, BLOCK_START)
   local isStreaming = self.modes:find('^.[^u]*u[^u]*u')
   code:set(SPARE, (isStreaming and STREAMING_BLOCK_BYTES or BLOCK_BYTES) / self.kind.bytes)
   code:compare(BLOCK_LENGTH, SPARE)
   code:moveIfGreater(BLOCK_LENGTH, SPARE)
   self:block()
   code:add(BLOCK_START, BLOCK_LENGTH)
   code:compare(BLOCK_START, self:count(1))
   code:jumpIf('less', top)
end

function Compiler:nest(level)
   if level == 1 then return self:row() end
   local code = self.code
   code:load(SPARE, self:count(level))
   code:store(self:counter(level), SPARE)
   local top = code:here()
   self:nest(level - 1)
   for operand = 0, self.operands - 1 do
      code:load(SPARE, self:advance(level, operand))
      code:addTo(self:pointer(operand), SPARE)
   end
   code:decrement(self:counter(level))
   code:jumpIf('notZero', top)
end

function Compiler:fillFrame()
   local code = self.code
   for operand = 0, self.operands - 1 do
      code:load(SPARE, at(ARGUMENTS, 8 * operand))
      code:add(SPARE, at(PIECE, 8 * operand))
      code:store(self:pointer(operand), SPARE)
   end
   for index, bits in ipairs(self.lowered.constants) do
      code:set(SPARE, bits)
      code:store(self:constant(index), SPARE)
   end
   if self.reducer then
      code:set(SPARE, Word(reducers[self.reducer].identity).bits)
      code:store(self:identity(), SPARE)
   end
end

function Compiler:kernel()
   local code = self.code
   self.bufferBase = 64 * math.ceil((self:identity().displacement + 8) / 64)
   code:enter(SAVED)
   local setFrameSize = code:reserve()
   code:load(PIECE, arguments[1])
   code:load(ARGUMENTS, arguments[2])
   self:fillFrame()
   self:nest(self.depth)
   setFrameSize(self.bufferBase + self.buffers * BLOCK_BYTES)
   code:leave()
   return code:finish(self.name)
end

-- Such as 'formula-Float-sum-mul-add-buu'.
local function nameOf(program, kind, reducer, modes)
   local words = {'formula', kind.name, reducer or 'map'}
   for _, step in ipairs(program.steps) do
      if step[1] then words[#words + 1] = step.op end
   end
   return table.concat(words, '-'):sub(1, 100) .. '-' .. modes:sub(1, 20)
end

---@param program Program
---@param resultKind Kind
---@param kind Kind
---@param reducer? string the result is then totals in double, which are combined with the values
---@param depth integer how many loops
---@param modes string how the innermost loop steps through each operand: by one element (`u`),
---not at all (`b`), or by any stride (`s`)
---@return ffi.cdata*? kernel nil if the formula does not fit
local function compile(program, resultKind, kind, reducer, depth, modes)
   local lowered = lower(program, kind, modes)
   if not lowered or lowered.callsVml and not mkl.available() then return nil end
   local copies = MOST_COPIES
   while copies >= 1 do
      local ok, kernel = pcall(Compiler.kernel, setmetatable({
         code = target.assembler(), lowered = lowered, operands = program.inputs + 1, buffers = 0,
         resultKind = reducer and kinds.Double or resultKind, kind = kind, mostCopies = copies,
         fullWidth = target.vectorBytes / kind.bytes, name = nameOf(program, kind, reducer, modes),
         reducer = reducer or false, depth = depth, modes = modes,
      }, Compiler))
      if ok then return kernel end
      if kernel ~= bodies.TOO_LARGE then error(kernel, 0) end
      copies = copies / 2
   end
end

return compile
