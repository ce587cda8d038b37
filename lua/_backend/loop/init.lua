-- Loops that are not formulas, compiled for each element type on first use.
-- A lane is the vector that runs along one dimension of a tensor from one position in the others.
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local pairs, tonumber = pairs, tonumber

local loop = {}

local function compile(source, kind, helpers, fragments)
   local values = {
      cast = kind.cast, ZERO = kind.integer and 0LL or 0, tonumber = tonumber, keep = tensor.keep,
      pointer = tensor.pointer, offset = layouts.offset, without = layouts.without,
      commonLength = layouts.commonLength,
   }
   for name, helper in pairs(helpers or {}) do values[name] = helper end
   return generate.run('loop', source, values, fragments)
end

---Compiles the source of a function once for each kind. It sees `helpers`, `cast`, `pointer`,
---`offset`, `keep`, and `ZERO`, which starts a total in double or in 64 bits.
---@param source string
---@param helpers? table<string, any>
---@return table<Kind, function>
function loop.typed(source, helpers)
   return lazy(function(kind) return compile('return ' .. source, kind, helpers, {}) end)
end

local WALK = [[
$shifts
local function visit($parameters)
   $body
end

return function(dim <<1,$tensors:, t@>> <<1,$scalars:, s@>>)
   <<1,$tensors:local p@, l@ = pointer(t@), t@._layout >>
   <<1,$tensors:local starts@, step@, size@ = without(l@, dim), l@.stride[dim], l@.size[dim] >>
   local result
   if starts1.count == 1 then
      result = visit(<<1,$tensors:p@, 0, step@, size@, >> <<1,$scalars:s@, >> nil)
   else
      local run = starts1.runLength
      <<2,$tensors:run = commonLength(run, starts@.runLength) >>
      for first = 0, starts1.count - 1, run do
         <<1,$tensors:local at@, gap@ = offset(starts@, first), starts@.runStep >>
         for lane = 0, run - 1 do
            visit(<<1,$tensors:p@, at@ + lane * gap@, step@, size@, >> <<1,$scalars:s@, >> nil)
         end
      end
   end
   keep(<<1,$tensors:t@, >> nil)
   return result
end]]

local EACH = 'each (%w+) of (%w+) (%b{})'
-- Starting a loop costs more than a short lane does, so several of those are unrolled.
local LONGEST_UNROLLED, UNROLLED_FROM = 24, 4

local LOOPS = {
   strided = 'for $i = 0, $size - 1 do $block end',
   packed = [[
      for four = 0, $size - 4, 4 do <<0,3:do local $i = four + @ $block end >> end
      for $i = $size - $size % 4, $size - 1 do $block end]],
   unrolled = '<<0,$last:do local $i = @ $block end >>',
}

local function spelledOut(statements, form)
   return (statements:gsub(EACH, function(i, name, block)
      return ((LOOPS[form] or LOOPS.unrolled):gsub('%$(%a+)', {
         i = i, size = name .. 'Size', block = block:sub(2, -2),
         last = not LOOPS[form] and form - 1,
      }))
   end))
end

-- A pointer to a lane would be an allocation if a loop started after it, so each use makes its own,
-- which the compiler hoists. A shared function for that would meet every type, and each new one
-- would start a trace in the middle of a loop, which can only unroll it.
local SHIFT = 'local function %1Shifted(data, by) return data + by end '
local PACKED, STRIDED = 'NShifted(N, NAt)[I]', 'NShifted(N, NAt)[(I) * NStep]'

-- `form` is 'strided', 'packed', or the length to unroll.
local function compileLanes(parameters, statements, helpers, kind, form)
   local tensorNames, scalarNames = parameters:match('^([^;]*);?(.*)$')
   local body, element = spelledOut(statements, form), form == 'packed' and PACKED or STRIDED
   for name in tensorNames:gmatch('%w+') do
      body = body:gsub('%f[%w]' .. name .. '(%b[])', function(index)
         return (element:gsub('[NI]', {N = name, I = index:sub(2, -2)}))
      end)
   end
   local operands, tensors = tensorNames:gsub('(%w+),?', '%1, %1At, %1Step, %1Size,')
   local others, scalars = scalarNames:gsub('(%w+),?', '%1,')
   return compile(WALK, kind, helpers, {
      parameters = operands .. others .. ' _', body = body, tensors = tensors, scalars = scalars,
      shifts = tensorNames:gsub('(%w+),?', SHIFT),
   })
end

local CHOOSE = [[
return function(dim <<1,$tensors:, t@>> <<1,$scalars:, s@>>)
   local layout, form = t$leader._layout, 'strided'
   local size = layout.size[dim]
   if size <= $unrolled and layout.count >= $least * size then
      form = size
   elseif true <<1,$tensors:and t@._layout.stride[dim] == 1 >> then
      form = 'packed'
   end
   local result = kernels[t1._kind][form](dim <<1,$tensors:, t@>> <<1,$scalars:, s@>>)
   return result
end]]

---Returns `kernel(dim, tensors..., scalars...)`, which runs the statements on each lane. The
---tensors must agree in every other dimension, and the first gives the kind. The lane of a tensor
---named `x` is `x[0]` to `x[xSize - 1]`, and `each i of x { ... }` is a loop over those places, for
---one of the tensors only. If there is one lane, the statements may return a value.
---@param parameters string tensors, then after a semicolon anything else: 'x, result; scale'
---@param statements string Lua, which sees what the source of `loop.typed` sees
---@param helpers? table<string, any>
---@return fun(dim: integer, first: Tensor, ...: any): any
function loop.lanes(parameters, statements, helpers)
   local door
   local function open()
      local tensorNames, scalarNames = parameters:match('^([^;]*);?(.*)$')
      local _, walked = statements:match(EACH)
      local _, tensors = tensorNames:gsub('%w+', '')
      local _, scalars = scalarNames:gsub('%w+', '')
      local _, leader = tensorNames:match('^.-%f[%w]' .. (walked or '')):gsub(',', '')
      local kernels = lazy(function(kind)
         return lazy(function(form)
            return compileLanes(parameters, statements, helpers, kind, form)
         end)
      end)
      return generate.run('loop', CHOOSE, {kernels = kernels}, {
         tensors = tensors, scalars = scalars, leader = leader + 1, least = UNROLLED_FROM,
         unrolled = walked and LONGEST_UNROLLED or 0,
      })
   end
   return function(dim, first, a, b, c, d, e, f, g)
      door = door or open()
      return door(dim, first, a, b, c, d, e, f, g)
   end
end

return loop
