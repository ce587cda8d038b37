-- A plan is a kernel and the words that tell it the sizes and strides of one call. Only kernels
-- are remembered, by their pattern of strides; each variant has one plan, which a call fills in.
local apart = require '_host.apart'
local backend = require '_backend.settings'
local compile = require '_backend.simd.formula.compile'
local functions = require '_backend.simd.formula.functions'
local generate = require '_host.generate'
local integers = require '_backend.simd.formula.integers'
local kinds = require '_tensor.kinds'
local lazy = require '_host.lazy'
local nest = require '_backend.simd.formula.nest'
local primitives = require('_tensor.formula').primitives
local simd = require '_backend.simd'
local min, floor, ceil, ipairs = math.min, math.floor, math.ceil, ipairs

-- Below this many elements, libm in a Lua loop is as quick as vector code, and compiles none.
local VML_FROM = 16
-- A call for each shorter row costs more than gathering a column does.
local SHORTEST_VML_ROW = 12
-- A piece is worth a thread when it has this many bytes of an operand: with arithmetic, with a
-- function in the loop, and with a call to VML.
local GRAIN_BYTES, FUNCTION_GRAIN_BYTES, VML_GRAIN_BYTES = 65536, 16384, 8192
local WORK_PER_GRAIN = 2 ^ 19
-- When every piece adds to one total, each has its own, this many doubles apart.
local TOTAL_SPACING = 8
-- Likewise a row of totals, in whole pages, which keeps the threads' prefetchers apart.
local PAGE_TOTALS, MOST_ROW_TOTALS, MOST_ROW_PIECES, LEAST_ROWS = 512, 2048, 8, 16
-- Threads that write within so many elements of each other pass a line of the cache to and fro.
local APART = 64
-- That costs little if it is once for a row of this length.
local LONG_ROW = 2048

local FROM_REALS = {Float = true, Double = true, Byte = true, Int = true}

local function suits(variant)
   if variant.kind.integer then return integers.suits(variant) end
   return variant.kind.floating and FROM_REALS[variant.resultKind.name]
end

local function callsVml(program)
   for _, step in ipairs(program.steps) do
      if step[1] and primitives[step.op].vml and not functions[step.op] then return true end
   end
   return false
end

local function grainBytes(program)
   if callsVml(program) then return VML_GRAIN_BYTES end
   return program.needsVml and FUNCTION_GRAIN_BYTES or GRAIN_BYTES
end

local function wantedPieces(count, grain)
   local pieces = floor(count / grain)
   if pieces < 2 then return 1 end
   -- A few pieces each, so that a thread that is held up does not hold up the call.
   local cores = backend.cores()
   return (min(pieces > cores and pieces - pieces % cores or pieces, 4 * cores, simd.MAX_PIECES))
end

-- By the innermost stride, of which 2 stands for any larger.
local MODES = {[0] = 'b', 'u', 's'}

-- A level for each operand, keyed by its entry in MODES, and then the kernel or false.
local function kernelsOf(variant, depth, modes)
   if #modes <= variant.program.inputs then
      return lazy(function(stride) return kernelsOf(variant, depth, modes .. MODES[stride]) end)
   end
   return compile(variant, depth, modes) or false
end

-- Short rows that are reduced onto each other are better shared out whole than cut. That regroups
-- the terms, which only floats' totals have the spare digits to hide.
local function piecesOfRows(plan, totals, outermost, wanted)
   if plan.bytes[2] == 8 or totals.reach > MOST_ROW_TOTALS or outermost[1] > 0 then return 1 end
   return min(wanted, backend.cores(), MOST_ROW_PIECES, floor(outermost.count / LEAST_ROWS))
end

-- Whether the pieces would keep adding to totals that lie side by side.
local function isCrowded(depth, split, pieces)
   local row, cut = nest.loops[1], nest.loops[split]
   local addsSeldom = row[1] == 0 and (depth == 2 or row.count >= LONG_ROW)
   return pieces > 1 and cut.count * cut[1] < APART * pieces and not addsSeldom
end

-- The loop that threads share, the number of pieces, and the spacing of their own totals, if any.
-- A few totals are cheap to give to each piece, so those pieces need not lie apart.
local function divide(plan, result, depth, wanted)
   local distance = APART
   if plan.reduces and result.reach <= PAGE_TOTALS then distance = result.reach > 1 and 1 or 0 end
   local split, pieces = nest.chooseSplit(depth, wanted, distance)
   if not plan.reduces then return split, pieces, 0 end
   if result.reach == 1 then return split, pieces, TOTAL_SPACING end
   local crowded = isCrowded(depth, split, pieces)
   local spacing = ceil(result.reach / PAGE_TOTALS) * PAGE_TOTALS
   if crowded or split == 1 then
      local byRows = piecesOfRows(plan, result, nest.loops[depth], wanted)
      if byRows > 1 then return depth, byRows, spacing end
   end
   if crowded then return split, min(pieces, MOST_ROW_PIECES), spacing end
   return split, pieces, 0
end

-- The loops follow a map's result, or else the first input that is not expanded.
local function leaderOf(plan, operands, n)
   for k = plan.leader, plan.reduces and n or 0 do
      if operands[k].reach >= operands[k].count then return k end
   end
   return plan.leader
end

local function planAny(plan, operands)
   local bytes, count = plan.bytes, operands[1].count
   local n = #bytes
   local depth = nest.find(operands, n, leaderOf(plan, operands, n), plan.shortest)
   if not depth then return false end
   if not plan.reduces then depth = nest.inStrips(depth, n) end
   local kernel, innermost = plan.kernels[depth], nest.loops[1]
   for k = 1, n do kernel = kernel[min(innermost[k], 2)] end
   if not kernel then return false end

   local split, pieces, spacing = divide(plan, operands[1], depth, wantedPieces(count, plan.grain))
   local length = n + depth * (n + 1)
   if pieces * length > plan.capacity then
      plan.words, plan.capacity = kinds.Long.array(pieces * length), pieces * length
   end
   for piece = 0, pieces - 1 do
      local at = piece * length
      nest.describePiece(plan.words, at, depth, bytes, split, piece, pieces)
      plan.words[at] = plan.words[at] + piece * spacing * bytes[1]
   end
   plan.kernel, plan.pieces, plan.pieceBytes = kernel, pieces, 8 * length
   plan.totalSpacing, plan.work = spacing, count / plan.grain * WORK_PER_GRAIN
   return plan
end

-- The plan for one row of contiguous inputs, which lacks only the row's length.
local function planOfRow(plan)
   local n = #plan.bytes
   local words, kernel = kinds.Long.array(3 * n + 2), plan.kernels[2]
   for k = 1, n do
      local step = k == 1 and plan.reduces and 0 or 1
      words[n + k], kernel = step * plan.bytes[k], kernel[step]
   end
   words[2 * n + 1] = 1
   plan.ofRow = kernel and {
      kernel = kernel, words = words, pieces = 1, pieceBytes = 8 * (3 * n + 2), totalSpacing = 0,
   }
   return plan.ofRow
end

-- Most calls are one piece of evenly spaced rows. This gives them the nest that `nest.find` would,
-- with no loop and few branches, so that the caller's compiled trace goes on. Those branches follow
-- from the call alone: one on what the last call was would fork every trace. The first piece's
-- offsets are always zero.
local PLANNER = [[
return function(l0 <<1,$inputs:, l@>>)
   if $least > 1 and l0.count < $least then return false end
   if l0.step == $resultStep <<1,$inputs: and l@.step == 1>> and l0.count < $shared then
      local row = plan.ofRow
      if row == nil then row = planOfRow(plan) end
      if row then row.words[$operands] = l0.count end
      return row
   end
   local count, n = l0.count, min(l0.runLength <<1,$inputs:, l@.runLength>>)
   local unevenness = 0 <<0,$inputs: + abs(l@.gap) * (l@.runLength - n)>>
   local isSimple, rows = unevenness == 0 and count < $shared, count / n
   <<0,$inputs:local along@, down@ = l@.runStep, l@.runStep * n + l@.gap >>
   if (rows - 1) * (abs(along$leader - 1) + max($shortest - n, 0)) > 0 then
      local turns = down$leader > 0 and (along$leader == 0 or down$leader < along$leader)
      if turns <<0,$inputs: and along@ == down@ * rows>> then
         n, rows, turns = 1, count, true
      elseif min(n, rows) < $shortest and max(n, rows) >= $shortest then
         turns = rows > n
      end
      if turns then
         n, rows = rows, n
         <<0,$inputs:along@, down@ = down@, along@ >>
      end
   end
   if isSimple then
      local kernel = kernels<<0,$inputs:[min(along@, 2)]>>
      if not kernel then return false end
      local words = plan.words
      words[$operands], words[2 * $operands + 1] = n, rows
      <<0,$inputs:
      words[$operands + 1 + @] = along@ * (@ == 0 and $resultBytes or $bytes)
      words[2 * $operands + 2 + @] = down@ * (@ == 0 and $resultBytes or $bytes)
      >>
      plan.kernel, plan.pieces = kernel, 1
      return plan
   end
   <<0,$inputs:operands[@ + 1] = l@ >>
   return (planAny(plan, operands))
end]]

---Returns `planner(result layout, input layouts...)`, which gives a Plan that lasts until its next
---call, or false if this back end cannot do the call. For a reduction, the result is the totals,
---expanded to the inputs' count.
---@param variant Variant
---@return function? planner nil if it can do none
return function(variant)
   local program, kind, resultKind = variant.program, variant.kind, variant.resultKind
   if not (simd.available() and suits(variant)) then return nil end
   local n, bytes = program.inputs + 1, {resultKind.bytes}
   for k = 2, n do bytes[k] = kind.bytes end
   local isCast = resultKind.integer and #program.steps == 1
   local plan = {
      kernel = false, words = kinds.Long.array(3 * n + 2), capacity = 3 * n + 2, pieces = 1,
      pieceBytes = 8 * (3 * n + 2), totalSpacing = 0, work = 0, bytes = bytes,
      reduces = variant.reducer ~= nil, leader = variant.reducer and 2 or 1,
      least = (kind.integer or isCast) and simd.INTEGERS_FROM
         or program.needsVml and VML_FROM or 1,
      grain = grainBytes(program) / kind.bytes,
      shortest = callsVml(program) and SHORTEST_VML_ROW or nest.SHORTEST_ROW,
      kernels = lazy(function(depth) return kernelsOf(variant, depth, '') end),
   }
   return generate.run('simd plan', PLANNER, {
      plan = plan, kernels = plan.kernels[2], operands = {}, planAny = apart(planAny),
      planOfRow = apart(planOfRow), min = min, max = math.max, abs = math.abs,
   }, {
      inputs = program.inputs, operands = n, leader = plan.leader - 1, least = plan.least,
      shared = 2 * plan.grain, shortest = plan.shortest, resultBytes = resultKind.bytes,
      bytes = kind.bytes, resultStep = plan.reduces and 0 or 1,
   })
end
