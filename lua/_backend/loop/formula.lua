-- Formulas as Lua loops. They take any type, any strides and any overlap, one element after
-- another, so they are the reference for the faster back ends.
local ffi = require 'ffi'
local generate = require '_host.generate'
local half = require '_tensor.half'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local primitives = require('_tensor.formula').primitives
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local concat, format, ipairs, tonumber = table.concat, string.format, ipairs, tonumber
local band, bnot, bxor, lshift, rshift = bit.band, bit.bnot, bit.bxor, bit.lshift, bit.rshift

ffi.cdef[[
double mt_trunc(double) asm("trunc");
double mt_round(double) asm("round");
double mt_log1p(double) asm("log1p");
double mt_expm1(double) asm("expm1");
double mt_erf(double) asm("erf");
double mt_pow(double, double) asm("pow");
double mt_fmod(double, double) asm("fmod");
]]

local loops = {}

local int64 = ffi.typeof('int64_t')

-- A shift count wraps as the processor wraps it, and `>>` treats its operand as unsigned.
-- LuaJIT miscompiles a shift by a 64-bit count, so it becomes a Lua number.
local function shiftCount(count, width) return (tonumber(band(count, width == 64 and 63 or 31))) end

-- The sign of a - b, put right where that overflows.
local function less(a, b)
   local difference = a - b
   return (rshift(bxor(difference, band(bxor(a, b), bxor(difference, a))), 63))
end

local function equal(a, b)
   local differences = bxor(a, b)
   return (rshift(band(differences - 1, bnot(differences)), 63))
end

local ENVIRONMENT = {
   less = less, equal = equal, narrowLess = function(a, b) return (rshift(a - b, 63)) end,
   narrowQuotient = function(a, b) return (int64(tonumber(a) / tonumber(b))) end,
   choose = function(truth, a, b) return (bxor(b, band(bxor(a, b), -truth))) end,
   math = math, bit = bit, libm = ffi.C, half = half, int64 = int64, tonumber = tonumber,
   float = ffi.new('float[1]'), offset = layouts.offset, rowsOf = layouts.rows,
   pointer = tensor.pointer, keep = tensor.keep,
   integerPower = function(a, b) return int64(ffi.C.mt_pow(tonumber(a), tonumber(b))) end,
   shiftLeft = function(a, count, width) return lshift(a, shiftCount(count, width)) end,
   shiftRight = function(a, count, width)
      return rshift(band(a, rshift(-1LL, 64 - width)), shiftCount(count, width))
   end,
}

local function literal(value)
   if value ~= value then return '0/0' end
   return (format('%.17g', value):gsub('inf', '1/0'))
end

local function leaf(step, kind)
   local text = step.op == 'input' and format('p%d[i * d%d]', step.index, step.index)
      or step.op == 'scalar' and 's' .. step.index or literal(kind.cast(step.value))
   if kind.integer then return 'int64(' .. text .. ')' end
   return kind.name == 'Half' and step.op == 'input' and 'half.toNumber(' .. text .. ')' or text
end

-- Statements that leave the formula's value for element `i` in `value`.
local function body(program, kind)
   local lines, isNarrow = {}, {}
   for position, step in ipairs(program.steps) do
      local primitive = primitives[step.op]
      local readsNarrow = kind.bytes < 8
      for _, operand in ipairs(step) do readsNarrow = readsNarrow and isNarrow[operand] end
      isNarrow[position] = readsNarrow and (not primitive or primitive.exact)
      local text = not primitive and leaf(step, kind)
         or kind.integer and readsNarrow and primitive.narrow
         or primitive[kind.integer and 'integer' or 'lua']
      if not text then fail('%s is not defined for a %s', step.op, kind.tensorName) end
      if primitive then
         if readsNarrow then text = text:gsub('less', 'narrowLess') end
         text = text:gsub('WIDTH', 8 * kind.bytes):gsub('%f[%w][ABC]%f[%W]', function(letter)
            return 'v' .. step[letter:byte() - 64]
         end)
      end
      -- Rounding each step to float gives the same bits as the vector back ends.
      local rounds = kind.name == 'Float' and primitive and not primitive.exact
      lines[position] = format(rounds and 'float[0] = %s local v%d = float[0]'
                                      or 'local v%d = %s', rounds and text or position,
                               rounds and position or text)
   end
   return concat(lines, '\n') .. '\nlocal value = v' .. #lines
end

-- LuaJIT miscompiles the store of an int64 into a float, so it goes by way of a Lua number.
local STORED = {Half = 'half.fromNumber(tonumber(value))', Float = 'tonumber(value)'}

-- The loop over a row. Starting one costs more than a short row does, so those are spelled out,
-- as are a few elements at a time of one whose elements are side by side.
local LONGEST_UNROLLED, MOST_UNROLLED_STEPS, UNROLLED_FROM = 32, 128, 256
local PACKED = [[
   for first = 0, n - 4, 4 do
      <<$from,$inputs:local p@ = p@ + first >>
      <<0,3:do local i = @ $statements end >>
   end
   for i = n - n % 4, n - 1 do $statements end]]

local function rowLoop(form, statements, from, inputs)
   if form == 'any' then return 'for i = 0, n - 1 do ' .. statements .. ' end' end
   if form ~= 'packed' then
      return generate.each('do local i = @ ' .. statements .. ' end ', 0, form - 1)
   end
   return (PACKED:gsub('%$(%a+)', {
      statements = statements:gsub(' %* d%d+', ''), from = from, inputs = inputs,
   }))
end

local CHOOSE = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<$from,$inputs:local l@ = t@._layout >>
   local n, form = $longest, 'any'
   <<$from,$inputs:if l@.runLength ~= n then n = commonLength(n, l@.runLength) end >>
   if $mayUnroll and l$from.count >= $least then
      if n <= $unrolled then
         form = n
      elseif true <<$from,$inputs:and l@.runStep == 1 >> then
         form = 'packed'
      end
   end
   local total = walks[form](n, t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   return total
end]]

-- `fragments` has the `last` statement for each element, the number of the operand `from` which
-- they are walked, and the `longest` that a row can be.
local function backEnd(name, template, variant, fragments)
   local program, kind = variant.program, variant.kind
   local statements = body(program, kind) .. '\n' .. fragments.last
   fragments.inputs, fragments.scalars = program.inputs, program.scalars
   fragments.least = UNROLLED_FROM
   fragments.unrolled = math.min(LONGEST_UNROLLED, MOST_UNROLLED_STEPS / #program.steps)
   -- Floats branch, and each copy of a branch would need traces of its own.
   fragments.mayUnroll = tostring(kind.integer or kind.floating and #program.steps == 1
                                     and not variant.reducer)
   local walks = lazy(function(form)
      local values = {cast = kind.cast}
      for key, value in pairs(ENVIRONMENT) do values[key] = value end
      fragments.row = rowLoop(form, statements, fragments.from, program.inputs)
      return generate.run(name, template, values, fragments)
   end)
   local values = {walks = walks, commonLength = layouts.commonLength}
   return {name = 'loop', run = generate.run(name, CHOOSE, values, fragments)}
end

local MAP = [[
local function run(n <<0,$inputs:, p@, d@>> <<1,$scalars:, s@>>)
   $row
end

return function(n, t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<0,$inputs:local p@, l@ = pointer(t@), t@._layout >>
   <<1,$scalars:s@ = cast(s@) >>
   if n == l0.count then
      run(n <<0,$inputs:, p@, l@.runStep>> <<1,$scalars:, s@>>)
   else
      <<0,$inputs:local rows@ = rowsOf(l@, n) >>
      for row = 0, rows0.count - 1 do
         run(n <<0,$inputs:, p@ + offset(rows@, row), l@.runStep>> <<1,$scalars:, s@>>)
      end
   end
   keep(<<0,$inputs:t@, >> nil)
end]]

---@param variant Variant
---@return BackEnd
function loops.map(variant)
   local last = 'p0[i * d0] = ' .. (STORED[variant.resultKind.name] or 'value')
   return backEnd('map loop', MAP, variant, {last = last, from = 0, longest = 'l0.runLength'})
end

local REDUCERS = {
   sum = {'0', '0LL', 'total = total + value'},
   prod = {'1', '1LL', 'total = total * value'},
   max = {'-1/0', '-0x7fffffffffffffffLL - 1',
          'if value > total or value ~= value then total = value end'},
   min = {'1/0', '0x7fffffffffffffffLL',
          'if value < total or value ~= value then total = value end'},
}

local FOLD = [[
local function run(total, n <<1,$inputs:, p@, d@>> <<1,$scalars:, s@>>)
   $row
   return total
end

return function(n, t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<1,$inputs:local p@, l@ = pointer(t@), t@._layout >>
   <<1,$scalars:s@ = cast(s@) >>
   local whole
   if not t0 and n == l1.count then
      whole = run($start, n <<1,$inputs:, p@, l@.runStep>> <<1,$scalars:, s@>>)
   else
      <<1,$inputs:local rows@ = rowsOf(l@, n) >>
      local p0, groups = t0 and pointer(t0), t0 and t0._layout.count or 1
      local rowsEach = rows1.count / groups
      for group = 0, groups - 1 do
         local first = group * rowsEach
         local total = run($start, n <<1,$inputs:, p@ + offset(rows@, first), l@.runStep>>
                           <<1,$scalars:, s@>>)
         for row = first + 1, first + rowsEach - 1 do
            total = run(total, n <<1,$inputs:, p@ + offset(rows@, row), l@.runStep>>
                        <<1,$scalars:, s@>>)
         end
         if t0 then
            p0[offset(t0._layout, group)] = t0._kind.floating and tonumber(total) or total
         else
            whole = total
         end
      end
   end
   keep(<<0,$inputs:t@, >> nil)
   if not t0 then return (tonumber(whole)) end
end]]

---@param variant Variant
---@return BackEnd
function loops.fold(variant)
   local rule = REDUCERS[variant.reducer]
   return backEnd('fold loop', FOLD, variant, {
      start = rule[variant.kind.integer and 2 or 1], last = rule[3], from = 1,
      longest = 'l1.count / (t0 and t0._layout.count or 1)',
   })
end

return loops
