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
local function visit($parameters)
   $body
end

local function visitPacked($parameters)
   $packedBody
end

return function(dim <<1,$tensors:, t@>> <<1,$scalars:, s@>>)
   <<1,$tensors:local p@, l@ = pointer(t@), t@._layout >>
   <<1,$tensors:local starts@, step@, size@ = without(l@, dim), l@.stride[dim], l@.size[dim] >>
   local result
   local visit = size1 >= $long <<1,$tensors:and step@ == 1 >> and visitPacked or visit
   if starts1.count == 1 then
      result = visit(<<1,$tensors:p@, 0, step@, size@, >> <<1,$scalars:s@, >> nil)
   else
      for lane = 0, starts1.count - 1 do
         visit(<<1,$tensors:p@, offset(starts@, lane), step@, size@, >> <<1,$scalars:s@, >> nil)
      end
   end
   keep(<<1,$tensors:t@, >> nil)
   return result
end]]

-- A lane is a number added to a pointer, because a pointer of its own would be an allocation.
local function withOffsets(body, name)
   return (body:gsub('%f[%w]' .. name .. '(%b[])', function(index)
      return ('%s[%sAt + (%s) * %sStep]'):format(name, name, index:sub(2, -2), name)
   end))
end

-- A long one repays that, if its elements are side by side: the loop then needs no arithmetic.
local LONG_LANE = 48

---Returns `kernel(dim, tensors..., scalars...)`, which runs the statements on each lane. The
---tensors must agree in every other dimension, and the first gives the kind. The lane of a tensor
---named `x` is `x[0]` to `x[xSize - 1]`. If there is one lane, the statements may return a value.
---@param parameters string tensors, then after a semicolon anything else: 'x, result; scale'
---@param statements string Lua, which sees what the source of `loop.typed` sees
---@param helpers? table<string, any>
---@return fun(dim: integer, first: Tensor, ...: any): any
function loop.lanes(parameters, statements, helpers)
   local byKind = lazy(function(kind)
      local tensorNames, scalarNames = parameters:match('^([^;]*);?(.*)$')
      local body = statements
      local operands, tensors = tensorNames:gsub('(%w+),?', '%1, %1At, %1Step, %1Size,')
      for name in tensorNames:gmatch('%w+') do body = withOffsets(body, name) end
      local packedBody = tensorNames:gsub('(%w+),?', 'local %1 = %1 + %1At ') .. statements
      local others, scalars = scalarNames:gsub('(%w+),?', '%1,')
      return compile(WALK, kind, helpers, {
         parameters = operands .. others .. ' _', body = body, tensors = tensors, scalars = scalars,
         packedBody = packedBody, long = LONG_LANE,
      })
   end)
   return function(dim, first, a, b, c, d, e, f, g)
      return byKind[first._kind](dim, first, a, b, c, d, e, f, g)
   end
end

return loop
