-- What layers and criteria demand of their arguments. Every message begins with the class name.
-- A check that passes costs a comparison or two, so they can stay on the hot path.
local errors = require '_host.errors'
local describe = require('torch.arguments').describe
local kindOf = require('_tensor').kindOf
local torch = require 'torch'
local whole = require '_host.whole'
local format, select, tonumber, type = string.format, select, tonumber, type

local checks = {describe = describe}

---Raises `nn.Class: message` at the user's line.
---@param module table a layer or a criterion
---@param message string a format, when more arguments follow
---@param ... any
function checks.fail(module, message, ...)
   if select('#', ...) > 0 then message = format(message, ...) end
   errors.fail('%s: %s', torch.type(module), message)
end
local fail = checks.fail

---Raises `nn.Class: expected WANTED, got DESCRIPTION`.
---@param module table
---@param value any
---@param wanted string a format, when more arguments follow
---@param ... any
function checks.expected(module, value, wanted, ...)
   if select('#', ...) > 0 then wanted = format(wanted, ...) end
   fail(module, 'expected %s, got %s', wanted, describe(value))
end
local expected = checks.expected

---@param module table
---@param value any must be a tensor
---@param role? string 'input' by default
---@return Layout
function checks.tensor(module, value, role)
   if not kindOf(value) then expected(module, value, 'a tensor as %s', role or 'input') end
   return value._layout
end

local function wrongType(module, value, like, role)
   checks.tensor(module, value, role)
   fail(module, 'expected a %s as %s, got %s; convert the data or the model, as with :%s()',
        like._kind.tensorName, role or 'input', describe(value), like._kind.name:lower())
end

---@param module table
---@param value any must be a tensor of the same type as `like`
---@param like Tensor such as `module.weight` or `module.output`
---@param role? string 'input' by default
---@return Layout
function checks.typed(module, value, like, role)
   if kindOf(value) ~= like._kind then wrongType(module, value, like, role) end
   return value._layout or checks.tensor(module, value, role)
end
local typed = checks.typed

---For a layer whose kernels would quietly convert what they write.
---@param module table
---@param name 'output'|'gradInput'
---@param like Tensor
---@return Tensor buffer `module[name]`, which must have the type of `like`
function checks.buffer(module, name, like)
   local buffer = module[name]
   if kindOf(buffer) ~= like._kind then wrongType(module, buffer, like, 'its ' .. name) end
   return buffer
end

---@param module table
---@param value any must be a tensor with `least` to `most` dimensions
---@param least integer
---@param most? integer `least` by default; may be `math.huge`
---@param role? string 'input' by default
---@return Layout
function checks.dimensions(module, value, least, most, role)
   local layout = checks.tensor(module, value, role)
   most = most or least
   if layout.dim < least or layout.dim > most then
      local range = most == least and least .. 'D' or most == math.huge and least .. 'D or higher'
         or format(most == least + 1 and '%dD or %dD' or '%dD to %dD', least, most)
      expected(module, value, 'a %s tensor as %s', range, role or 'input')
   end
   return layout
end

---Torch7 asks only for equal element counts wherever it works element by element.
---@param module table
---@param value any must be a tensor with the type and the element count of `like`
---@param like Tensor
---@param role string such as 'gradOutput' or 'target'
---@return Layout
function checks.matching(module, value, like, role)
   local layout = typed(module, value, like, role)
   if layout.count ~= like._layout.count then
      fail(module, 'size mismatch: expected %s of size %s, got %s',
           role, like._layout.shape, layout.shape)
   end
   return layout
end

---@param module table
---@param value any must be a tensor of the type of `like`, with exactly the sizes of `wanted`
---@param like Tensor
---@param wanted Layout
---@param role string
---@return Layout
function checks.shaped(module, value, like, wanted, role)
   local layout = typed(module, value, like, role)
   if layout.shape ~= wanted.shape then
      fail(module, 'size mismatch: expected %s of size %s, got %s',
           role, wanted.shape, layout.shape)
   end
   return layout
end

---@param module table
---@param value any must be a table with `least` to `most` entries
---@param least? integer 1 by default
---@param most? integer no limit by default
---@param role? string 'input' by default
---@return integer length
function checks.list(module, value, least, most, role)
   least = least or 1
   if type(value) ~= 'table' or #value < least or most and #value > most then
      local amount = most == least and least or most and least .. ' to ' .. most
         or 'at least ' .. least
      expected(module, value, 'a table of length %s as %s', amount, role or 'input')
   end
   return #value
end

---For a layer of two inputs. In Torch7, the first two slices of one tensor serve as well.
---@param module table
---@param value any
---@return integer two
function checks.pair(module, value)
   local isStack = kindOf(value) and value._layout.dim >= 2 and value._layout.length >= 2
   if not isStack then checks.list(module, value, 2) end
   return 2
end

---A field that the constructor may leave unset, since Torch7 looks at it only during a pass.
---@param module table
---@param field string
---@return any value
function checks.given(module, field)
   return module[field] or fail(module, 'its %s was never given', field)
end

---For constructor arguments.
---@param module table
---@param value any must be a whole number, or the text of one
---@param name string
---@param least? integer
---@return integer value
function checks.integer(module, value, name, least)
   local number = type(value) == 'string' and tonumber(value) or value
   if not whole.is(number, least) then
      expected(module, value, 'a whole number%s as %s',
               least and ' of at least ' .. least or '', name)
   end
   return number
end

---`integer` for a size that scripts compute, such as `n / 2`: Torch7 drops the fraction.
---@param module table
---@param value any
---@param name string
---@param least? integer
---@return integer
function checks.amount(module, value, name, least)
   return checks.integer(module, whole.read(value) or value, name, least)
end

---@param module table
---@param value any must be a number
---@param name string
---@return number value
function checks.number(module, value, name)
   -- Programs pass words from the command line, which Torch7's arithmetic converts.
   return tonumber(value) or expected(module, value, 'a number as %s', name)
end

---`number` for an argument that Torch7 hands to C, where `true` is 1. Programs pass that to any
---activation, meaning "in place".
---@param module table
---@param value any
---@param name string
---@return number
function checks.real(module, value, name)
   return value == true and 1 or checks.number(module, value, name)
end

---@param module table
---@param value any must be something that a container can run
---@return table value
function checks.module(module, value)
   if type(value) ~= 'table' or not value.updateOutput then expected(module, value, 'a module') end
   if value.__constructor == value then
      fail(module, 'expected a module, got the class %s; call it to make one', value.__typename)
   end
   return value
end

return checks
