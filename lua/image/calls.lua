-- What the package's functions share: their definition, argument checks and results.
local copy = require '_ops.copy'
local dok = require 'dok'
local generate = require '_host.generate'
local image = require 'image.namespace'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local whole = require '_host.whole'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail
local abs, huge, format, kindOf = math.abs, math.huge, string.format, tensor.kindOf

local calls = {}

-- Not a tail call, so that the frame is there to give errors its name.
local NAMED = 'return function(...) return pass(body(...)) end'
local function pass(...) return ... end

---Adds a function to the package. Errors raised beneath it carry its name.
---@param name string
---@param body function
function calls.define(name, body)
   image[name] = generate.run('image.' .. name, NAMED, {body = body, pass = pass}, nil, true)
end

---Defines a function that takes an optional destination before its tensors.
---@param name string
---@param tensors integer how many tensors it reads
---@param body fun(dst: Tensor?, ...: any): any
function calls.withDestination(name, tensors, body)
   calls.define(name, function(...)
      local hasDestination = ... == nil or kindOf(...) and kindOf((select(tensors + 1, ...)))
      if hasDestination then return body(...) end
      return body(nil, ...)
   end)
end

---Defines a function whose arguments come in order, or by name in one table.
---@param name string
---@param parameters string their names, in order
---@param body fun(arguments: table): any
function calls.withNames(name, parameters, body)
   local list = {}
   for parameter in parameters:gmatch('%S+') do list[#list + 1] = {arg = parameter} end
   calls.define(name, function(...)
      return body((dok.unpack({...}, 'image.' .. name, nil, unpack(list))))
   end)
end

---Raises the error for a bad argument.
---@param what string its name
---@param expected string
---@param value any
local function refuse(what, expected, value)
   fail('%s must be %s, got %s', what, expected, describe(value))
end
calls.refuse = refuse

---@param what string
---@param value any
---@param default? number
---@return number
function calls.number(what, value, default)
   local number = tonumber(value or default)
   if not (number and abs(number) < huge) then refuse(what, 'a finite number', value) end
   return number
end

---A number without its fraction.
---@param what string
---@param value any
---@param default? integer
---@return integer
function calls.integer(what, value, default)
   return whole.read(calls.number(what, value, default))
end

---A whole number of at least 1.
---@param what string
---@param value any
---@param default? integer
---@return integer
function calls.count(what, value, default)
   local count = calls.integer(what, value, default)
   if count < 1 then refuse(what, 'at least 1', value) end
   return count
end

---@param what string
---@param value any
---@param choices string such as 'valid | full'; the first is the default
---@return string
function calls.choice(what, value, choices)
   for choice in choices:gmatch('%a+') do
      if value == choice or not value then return choice end
   end
   refuse(what, 'one of ' .. choices, value)
end

---Checks for a tensor whose number of dimensions is in a range.
---@param what string
---@param value any
---@param fewest integer
---@param most integer
---@return Tensor value
function calls.tensor(what, value, fewest, most)
   local dim = kindOf(value) and value._layout.dim or 0
   if dim < fewest or dim > most then
      local range = fewest == most and fewest or fewest .. ' to ' .. most
      refuse(what, format('a tensor of %s dimensions', range), value)
   end
   tensor.check(value)
   return value
end

---Checks for one of the three element types of pictures.
---@param t Tensor
---@return Tensor t
function calls.pixels(t)
   if not (t._kind.floating or t._kind == kinds.Byte) then
      refuse('the picture', 'a Byte, Float or Double tensor', t)
   end
   return t
end

---Checks a picture, and views it as planes x height x width.
---@param value any
---@return Tensor planes
---@return integer height
---@return integer width
function calls.picture(value)
   local layout = calls.pixels(calls.tensor('the picture', value, 2, 3))._layout
   if layout.dim == 2 then layout = layouts.prepend(1, layout.count, layout) end
   return tensor.view(value, layout), layout.size[2], layout.size[3]
end

---The size of a destination that decides the size of the result.
---@param dst any
---@param src Tensor
---@return integer height
---@return integer width
function calls.sizeOf(dst, src)
   local dim = src._layout.dim
   local size = calls.tensor('the destination', dst, dim, dim)._layout.size
   if dim == 3 and size[1] ~= src._layout.size[1] then
      fail('src and dst depths do not match: %s and %s', src._layout.shape, dst._layout.shape)
   end
   return size[dim - 1], size[dim]
end

---Unwritten room for a picture with the type and depth of `planes`.
---@param planes Tensor
---@param height integer
---@param width integer
---@return Tensor
function calls.canvas(planes, height, width)
   return tensor.blank(planes._kind, layouts.of(planes._layout.size[1], height, width))
end

---Hands over a finished result, so a destination may be the source, and an error leaves it alone.
---@param dst Tensor?
---@param result Tensor
---@param src? Tensor if it is a 2-D picture, so is the result
---@return Tensor
function calls.deliver(dst, result, src)
   if src and src._layout.dim == 2 then result = tensor.view(result, result._layout.tail) end
   if not dst then return result end
   if dst._kind ~= result._kind then
      refuse('the destination', 'a ' .. result._kind.tensorName, dst)
   end
   return copy.into(tensor.prepare(dst, result._layout), result)
end

return calls
