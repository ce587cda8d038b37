-- A plan binds a kernel to the layouts of its operands, so a repeated call only passes addresses.
local backend = require '_backend.settings'
local compile = require '_backend.simd.formula.compile'
local kinds = require '_tensor.kinds'
local mkl = require '_backend.mkl'
local nest = require '_backend.simd.formula.nest'
local primitives = require('_tensor.formula').primitives
local simd = require '_backend.simd'
local setmetatable, ipairs, unpack, concat = setmetatable, ipairs, unpack, table.concat
local min, floor = math.min, math.floor

-- Below this many elements, libm in a Lua loop is as quick as VML and does not load MKL.
local VML_FROM = 16
-- A piece is worth a thread when it has this many bytes of an operand, or elements for VML.
local GRAIN_BYTES, VML_GRAIN = 65536, 2048
-- When every piece adds to one total, each has its own, this many doubles apart.
local TOTAL_SPACING = 8

local function canStore(program, resultKind)
   local last = primitives[program.steps[#program.steps].op]
   return resultKind.floating or resultKind == kinds.Byte and last and last.compares
end

local function wantedPieces(program, kind, count)
   local pieces = floor(count / (program.needsVml and VML_GRAIN or GRAIN_BYTES / kind.bytes))
   if pieces < 2 then return 1 end
   -- A few pieces each, so that a thread that is held up does not hold up the call.
   local cores = backend.cores()
   return min(pieces > cores and pieces - pieces % cores or pieces, 4 * cores, simd.MAX_PIECES)
end

local MODES = {[0] = 'b', 'u'}

local function makePlan(variant, operands)
   local program, reducer, count = variant.program, variant.reducer, operands[1].count
   if count == 0 then return false end
   if program.needsVml and (count < VML_FROM or not mkl.available()) then return false end
   local loops = nest.find(operands, reducer and 2 or 1)
   if not loops then return false end

   local modes, bytes = {}, {}
   for k, stride in ipairs(loops[1]) do
      modes[k] = MODES[stride] or 's'
      bytes[k] = (k == 1 and variant.resultKind or variant.kind).bytes
   end
   local key = #loops .. concat(modes)
   local kernel = variant.kernels[key]
      or compile(program, variant.resultKind, variant.kind, reducer, #loops, concat(modes))
   variant.kernels[key] = kernel
   if not kernel then return false end

   local privateTotals = reducer ~= nil and operands[1].reach == 1
   local wanted = wantedPieces(program, variant.kind, count)
   local split, pieces = nest.chooseSplit(loops, wanted, not privateTotals)
   local words = {}
   for piece = 0, pieces - 1 do
      local first = #words + 1
      nest.describePiece(words, loops, bytes, split, piece, pieces)
      if privateTotals then words[first] = piece * TOTAL_SPACING * bytes[1] end
   end
   return {
      kernel = kernel, words = kinds.Long.array(#words, words), pieces = pieces,
      pieceBytes = 8 * #words / pieces, totalSpacing = privateTotals and TOTAL_SPACING,
   }
end

-- A level for each operand, keyed by its layout. Its trail is the layouts that lead to it, held
-- weakly so that a plan goes when they do.
local Trail, Level = {__mode = 'v'}, {__mode = 'k'}

local function newLevel(variant, trail)
   return setmetatable({variant = variant, trail = setmetatable(trail, Trail)}, Level)
end

function Level:__index(layout)
   local variant, trail = self.variant, {unpack(self.trail)}
   trail[#trail + 1] = layout
   local entry = (#trail > variant.program.inputs and makePlan or newLevel)(variant, trail)
   self[layout] = entry
   return entry
end

---A table in which `plans[result layout][input layout]...` is a Plan, or false if this back end
---cannot do the call. For a reduction, the result is the totals, expanded to the inputs' count.
---@param variant Variant
---@return table? plans nil if it can do none
return function(variant)
   if not (simd.available() and variant.kind.floating
           and canStore(variant.program, variant.resultKind)) then
      return nil
   end
   return newLevel(setmetatable({kernels = {}}, {__index = variant}), {})
end
