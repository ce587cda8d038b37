-- Compiles a formula to `void kernel(const int64_t *piece, const int64_t *arguments)`.
--
-- `arguments` holds the address of each operand, the result first, and then the scalars.
-- `piece` describes a nest of loops, in bytes. It holds each operand's starting offset, and then
-- for each loop from the innermost outwards, its count and what it adds to each operand's address.
--
-- A formula with VML functions takes each row in blocks. The arithmetic before a call leaves its
-- values on the stack, the call leaves its own there, and only the last stage writes the result.
local ffi = require 'ffi'
local bodies = require '_backend.simd.formula.body'
local integers = require '_backend.simd.formula.integers'
local lazy = require '_host.lazy'
local lower = require '_backend.simd.formula.lower'
local mkl = require '_backend.mkl'
local reducers = require('_tensor.formula').reducers
local rows = require '_backend.simd.formula.rows'
local target = require '_backend.simd.target'
local bitsOf = require('_backend.simd.words').bitsOf
local setmetatable, ipairs, pcall, error = setmetatable, ipairs, pcall, error
local at = target.at

local BLOCK_BYTES, MAX_BUFFERS = 8192, 24
-- With several operands to stream, short blocks let the next one arrive while VML computes.
local STREAMING_BLOCK_BYTES = 1024

local Compiler, arguments, STACK = rows.Compiler, target.arguments, target.stack
local PIECE, ARGUMENTS, SPARE = rows.PIECE, rows.ARGUMENTS, rows.SPARE
local BLOCK_LENGTH, BLOCK_START, IN_BLOCK = rows.BLOCK_LENGTH, rows.BLOCK_START, rows.IN_BLOCK

-- Calls to VML -------------------------------------------------------------------------------

local vml = lazy(function(symbol) return ffi.cast('int64_t', mkl.bind(symbol, 'void(void)')) end)

-- High accuracy, and no reports of errors, which cost ten times as much as the element itself.
-- Each thread has a mode of its own.
local HIGH_ACCURACY, IGNORE_ERRORS = 2, 256

function Compiler:quietenVml()
   self.code:set(arguments[1], HIGH_ACCURACY + IGNORE_ERRORS)
   self.code:set(SPARE, vml.vmlSetMode)
   self.code:callC(SPARE)
end

function Compiler:newBuffer()
   self.buffers = self.buffers + 1
   if self.buffers > MAX_BUFFERS then error(bodies.TOO_LARGE) end
   return self.bufferBase + (self.buffers - 1) * BLOCK_BYTES
end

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
   code:callC(SPARE)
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
      local rule = reducers[self.reducer]
      code:set(SPARE, self.kind.integer and rule.integerIdentity or bitsOf(rule.identity))
      code:store(self:identity(), SPARE)
   end
end

function Compiler:kernel()
   local code = self.code
   self.bufferBase = 64 * math.ceil((self:identity().displacement + 8) / 64)
   code:enter(rows.SAVED)
   local setFrameSize = code:reserve()
   code:load(PIECE, arguments[1])
   code:load(ARGUMENTS, arguments[2])
   if self.lowered.callsVml then self:quietenVml() end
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

---@param variant Variant if it reduces, the result is totals, which are combined with the values
---@param depth integer how many loops
---@param modes string how the innermost loop steps through each operand: by one element (`u`),
---not at all (`b`), or by any stride (`s`)
---@return ffi.cdata*? kernel nil if the formula does not fit
local function compile(variant, depth, modes)
   local program, kind, reducer = variant.program, variant.kind, variant.reducer
   local laneKind, fullWidth = kind, target.vectorBytes / kind.bytes
   if kind.integer then laneKind, fullWidth = integers.lanes(variant) end
   local lowered = lower(program, kind, laneKind, modes)
   if not lowered or lowered.callsVml and not mkl.available() then return nil end
   local copies = rows.MOST_COPIES
   while copies >= 1 do
      local ok, kernel = pcall(Compiler.kernel, setmetatable({
         code = target.assembler(), lowered = lowered, operands = program.inputs + 1, buffers = 0,
         resultKind = variant.resultKind, kind = kind, laneKind = laneKind, mostCopies = copies,
         fullWidth = fullWidth, name = nameOf(program, kind, reducer, modes),
         reducer = reducer or false, depth = depth, modes = modes,
      }, Compiler))
      if ok then return kernel end
      if kernel ~= bodies.TOO_LARGE then error(kernel, 0) end
      copies = copies / 2
   end
end

return compile
