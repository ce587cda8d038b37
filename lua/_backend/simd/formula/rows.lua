-- The part of a formula's compiler that walks one block of a row: where each value is, and the
-- loops over it. `compile.lua` describes the kernel, and adds the rest.
local bodies = require '_backend.simd.formula.body'
local target = require '_backend.simd.target'
local at, min, ipairs = target.at, math.min, ipairs

local MOST_COPIES, SHORT_VECTOR = 4, 4
-- The processor's own prefetching starts slowly, and again on each page.
local FETCH_AHEAD, LINE = 2048, 64

local arguments, scratch, STACK = target.arguments, target.scratch, target.stack
local SAVED = {target.saved[1], unpack(target.saved, 3, 6)}
local PIECE, LIMIT, BLOCK_LENGTH, BLOCK_START, ARGUMENTS = unpack(SAVED)
local IN_ROW, IN_BLOCK, SPARE = arguments[3], arguments[4], scratch[1]
local POINTERS = {[0] = arguments[1], arguments[2], unpack(scratch, 2)}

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

function Compiler:mode(operand) return self.modes:sub(operand + 1, operand + 1) end
function Compiler:bytes(operand) return (operand == 0 and self.resultKind or self.kind).bytes end

-- The current element of an operand. It may use SPARE.
function Compiler:element(operand)
   local code, mode, base = self.code, self:mode(operand), POINTERS[operand]
   if mode == 's' then
      code:load(SPARE, IN_ROW)
      code:multiply(SPARE, self:advance(1, operand))
      code:add(SPARE, base or self:pointer(operand))
      local place = at(SPARE)
      place.advance = self:advance(1, operand)
      return place, false
   end
   if not base then code:load(SPARE, self:pointer(operand)) end
   if mode == 'b' then return at(base or SPARE), true end
   return at(base or SPARE, 0, IN_ROW, self:bytes(operand)), false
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
   return bodies.new(self.code, self.kind, self.laneKind, sweep,
                     function(leaf) return self:locate(leaf) end)
end

function Compiler:startStage()
   local code = self.code
   for operand = 0, min(self.operands - 1, #POINTERS) do
      code:load(POINTERS[operand], self:pointer(operand))
   end
   code:clear(IN_BLOCK)
   code:load(IN_ROW, BLOCK_START)
end

function Compiler:prefetch(ahead, count)
   for operand = 0, min(self.operands - 1, #POINTERS) do
      local bytes = self:bytes(operand)
      for offset = 0, self:mode(operand) == 'u' and count * bytes - 1 or -1, LINE do
         self.code:prefetch(at(POINTERS[operand], ahead * bytes + offset, IN_ROW, bytes))
      end
   end
end

-- Goes on through the block in steps of a sweep, while that many elements remain. One that fetches
-- some elements `ahead` stops that far from the end.
function Compiler:sweep(root, sweep, finish)
   local code, body, width = self.code, self:body(sweep), sweep.lanes * (sweep.copies or 1)
   code:lea(LIMIT, at(BLOCK_LENGTH, 1 - width - (sweep.ahead or 0)))
   code:compare(IN_BLOCK, LIMIT)
   local skip = code:jumpIf('notLess')
   local top = code:here()
   if sweep.ahead then self:prefetch(sweep.ahead, width) end
   finish(body, body:evaluate(root))
   code:lea(IN_BLOCK, at(IN_BLOCK, width))
   code:lea(IN_ROW, at(IN_ROW, width))
   code:compare(IN_BLOCK, LIMIT)
   code:jumpIf('less', top)
   skip()
end

function Compiler:wholeVectors(root, copies, hasTotals, finish)
   -- Totals are doubles. Floats that only need widening are best loaded half a register at a time.
   local onlyWidens = hasTotals and root.isLeaf and self.kind.floating
   local lanes = onlyWidens and target.vectorBytes / 8 or self.fullWidth
   copies = min(copies, self.mostCopies)
   if copies > 1 then
      local waitsForMemory = not (self.reducer or self.lowered.isDeep)
      self:sweep(root, {lanes = lanes, copies = copies, hasTotals = hasTotals,
                        ahead = waitsForMemory and FETCH_AHEAD / self.kind.bytes or nil}, finish)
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
      self:wholeVectors(root, self.lowered.isDeep and MOST_COPIES or 2, false, finish)
      -- A masked store is not forwarded to the next load, so it must save more than a few steps.
      if storesAsIs and self.lowered.isDeep then return self:partialVector(root, false, finish) end
      if self.fullWidth > SHORT_VECTOR then self:sweep(root, {lanes = SHORT_VECTOR}, finish) end
   elseif self.mostCopies > 1 and not self.lowered.isDeep then
      -- A strided operand's address is then worked out once for several elements.
      self:sweep(root, {lanes = 1, copies = self.mostCopies}, finish)
   end
   self:sweep(root, {lanes = 1}, finish)
end

function Compiler:reduceRow(root)
   local reducer, single = self.reducer, {lanes = 1, hasTotals = true}
   local totals = self:body(single)
   local function accumulate(body, values) body:accumulate(reducer, values) end
   self:startStage()
   totals:startTotals(self:identity())
   local isStrided = self:isStrided(root, {})
   if self.lowered.isDeep and reducer == 'sum' and not isStrided then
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
      if isStrided then
         self:sweep(root, {lanes = 1, copies = self.mostCopies, hasTotals = true}, accumulate)
      else
         self:wholeVectors(root, bodies.TOTALS, true, accumulate)
      end
      totals:gatherTotals(reducer, isStrided and 1 or nil)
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
         body:store(values, self:element(0), resultKind.name, root.op == 'keep')
      end
   end)
end

return {
   Compiler = Compiler, MOST_COPIES = MOST_COPIES, SAVED = SAVED, PIECE = PIECE, SPARE = SPARE,
   BLOCK_LENGTH = BLOCK_LENGTH, BLOCK_START = BLOCK_START, IN_BLOCK = IN_BLOCK,
   ARGUMENTS = ARGUMENTS,
}
