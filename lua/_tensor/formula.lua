-- Formulas: the one description of element-wise maths from which every back end is derived.
--
-- A formula is Lua arithmetic over named operands and the functions below, such as
-- 'where(gt(x, 0), g, slope * g)'. A comparison gives 1 or 0. `min(a, b)` is `a < b and a or b`
-- and `max` its mirror, so both give `b` when either is NaN.
local setmetatable, getmetatable = setmetatable, getmetatable
local setfenv, loadstring = setfenv, loadstring
local assert, ipairs, pairs, concat, format = assert, ipairs, pairs, table.concat, string.format

local formula = {}

---@class Primitive
---@field arity integer
---@field lua? string Lua over A, B and C for floating types
---@field integer? string the same over 64-bit integers; WIDTH is the element's size in bits.
---`less`, `equal` and `choose` compare and select without a branch.
---@field narrow? string the same for operands of up to 32 bits, if that is quicker
---@field vml? string the VML function
---@field exact? boolean a float operand gives a float result, with no rounding
---@field compares? boolean
---@field divides? boolean

---@type table<string, Primitive>
local primitives = {
   add = {arity = 2, lua = 'A + B', integer = 'A + B'},
   sub = {arity = 2, lua = 'A - B', integer = 'A - B'},
   mul = {arity = 2, lua = 'A * B', integer = 'A * B'},
   div = {arity = 2, lua = 'A / B', integer = 'A / B', narrow = 'narrowQuotient(A, B)',
          divides = true},
   neg = {arity = 1, lua = '-A', integer = '-A', exact = true},
   abs = {arity = 1, lua = 'math.abs(A)', integer = 'choose(less(A, 0LL), -A, A)', exact = true},
   min = {arity = 2, lua = 'A < B and A or B', integer = 'choose(less(A, B), A, B)', exact = true},
   max = {arity = 2, lua = 'A > B and A or B', integer = 'choose(less(B, A), A, B)', exact = true},
   where = {arity = 3, lua = 'A ~= 0 and B or C', integer = 'choose(equal(A, 0LL), C, B)',
            exact = true},
   sqrt = {arity = 1, lua = 'math.sqrt(A)'},
   floor = {arity = 1, lua = 'math.floor(A)', exact = true},
   ceil = {arity = 1, lua = 'math.ceil(A)', exact = true},
   trunc = {arity = 1, lua = 'libm.mt_trunc(A)', exact = true},
   round = {arity = 1, lua = 'libm.mt_round(A)', exact = true},
   log1p = {arity = 1, lua = 'libm.mt_log1p(A)', vml = 'Log1p'},
   expm1 = {arity = 1, lua = 'libm.mt_expm1(A)', vml = 'Expm1'},
   erf = {arity = 1, lua = 'libm.mt_erf(A)', vml = 'Erf'},
   log = {arity = 1, lua = 'math.log(A)', vml = 'Ln'},
   pow = {arity = 2, lua = 'libm.mt_pow(A, B)', integer = 'integerPower(A, B)', vml = 'Pow'},
   fmod = {arity = 2, lua = 'libm.mt_fmod(A, B)', integer = 'A % B', vml = 'Fmod',
           narrow = 'A - B * narrowQuotient(A, B)', divides = true},
   atan2 = {arity = 2, lua = 'math.atan2(A, B)', vml = 'Atan2'},
   band = {arity = 2, integer = 'bit.band(A, B)'},
   bor = {arity = 2, integer = 'bit.bor(A, B)'},
   bxor = {arity = 2, integer = 'bit.bxor(A, B)'},
   lshift = {arity = 2, integer = 'shiftLeft(A, B, WIDTH)'},
   rshift = {arity = 2, integer = 'shiftRight(A, B, WIDTH)'},
}
for name in ('exp sin cos tan asin acos atan sinh cosh tanh'):gmatch('%S+') do
   primitives[name] =
      {arity = 1, lua = 'math.' .. name .. '(A)', vml = name:gsub('^.', string.upper)}
end
for name, tests in pairs{
   lt = {'<', 'less(A, B)'}, le = {'<=', '1 - less(B, A)'}, eq = {'==', 'equal(A, B)'},
   gt = {'>', 'less(B, A)'}, ge = {'>=', '1 - less(A, B)'}, ne = {'~=', '1 - equal(A, B)'},
} do
   primitives[name] = {
      arity = 2, lua = 'A ' .. tests[1] .. ' B and 1 or 0', integer = tests[2],
      exact = true, compares = true,
   }
end
formula.primitives = primitives

local LARGEST_LONG = 0x7fffffffffffffffLL

---How a reduction starts, in double or in 64 bits, and joins two totals. NaN propagates.
formula.reducers = {
   sum = {identity = 0, integerIdentity = 0LL, combine = function(a, b) return a + b end},
   prod = {identity = 1, integerIdentity = 1LL, combine = function(a, b) return a * b end},
   max = {identity = -math.huge, integerIdentity = -LARGEST_LONG - 1,
          combine = function(a, b) return (b > a or b ~= b) and b or a end},
   min = {identity = math.huge, integerIdentity = LARGEST_LONG,
          combine = function(a, b) return (b < a or b ~= b) and b or a end},
}

---@class Step an operation on earlier steps, which its array part lists by position, or a leaf
---@field op string a primitive, 'input', 'scalar' or 'constant'
---@field index? integer which input or scalar
---@field value? number a constant's value

---@class Program
---@field inputs integer how many tensors it reads
---@field scalars integer how many numbers it takes
---@field steps Step[] the last is the result
---@field text string the steps, for Python and as an identity
---@field needsVml boolean
---@field divides boolean it has a quotient or a remainder

local Node = {}

local function lift(value)
   if getmetatable(value) == Node then return value end
   return setmetatable({op = 'constant', value = value + 0}, Node)
end

local functions = {}
for name, primitive in pairs(primitives) do
   functions[name] = function(...)
      local node = {op = name, ...}
      for i = 1, primitive.arity do node[i] = lift(node[i]) end
      return setmetatable(node, Node)
   end
end
Node.__add, Node.__sub, Node.__mul = functions.add, functions.sub, functions.mul
Node.__div, Node.__pow = functions.div, functions.pow
function Node.__unm(node) return functions.neg(node) end

-- Lists the nodes in order of evaluation, with repeated subexpressions merged.
local function flatten(program, root)
   local steps, lines, positions, visited = program.steps, {}, {}, {}
   local function visit(node)
      if visited[node] then return visited[node] end
      local step = {op = node.op, index = node.index, value = node.value}
      for i, operand in ipairs(node) do step[i] = visit(operand) end
      local detail = step.index or step.value and format('%.17g', step.value) or concat(step, ' ')
      local line = step.op .. ' ' .. detail
      if not positions[line] then
         steps[#steps + 1], lines[#lines + 1] = step, line
         positions[line] = #steps
         if step[1] and primitives[step.op].vml then program.needsVml = true end
         if step[1] and primitives[step.op].divides then program.divides = true end
      end
      visited[node] = positions[line]
      return positions[line]
   end
   visit(root)
   program.text = concat(lines, ';')
   return program
end

---@param parameters string tensors, then after a semicolon numbers: 'x, g; slope'
---@param text string an expression, or statements that end in `return`
---@return Program
function formula.compile(parameters, text)
   local program = {inputs = 0, scalars = 0, steps = {}, needsVml = false, divides = false}
   local names = setmetatable({}, {__index = functions})
   local tensors, numbers = parameters:match('^([^;]*);?(.*)$')
   for name in tensors:gmatch('[%w_]+') do
      program.inputs = program.inputs + 1
      names[name] = setmetatable({op = 'input', index = program.inputs}, Node)
   end
   for name in numbers:gmatch('[%w_]+') do
      program.scalars = program.scalars + 1
      names[name] = setmetatable({op = 'scalar', index = program.scalars}, Node)
   end
   local chunk = assert(loadstring(text:find('%f[%w]return%f[%W]') and text or 'return ' .. text))
   return flatten(program, lift(setfenv(chunk, names)()))
end

return formula
