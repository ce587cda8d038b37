-- The check of the indices that a layer is given.
local define = require('_ops').define
local tensor = require '_tensor'
local fail = require('_host.errors').fail

local indices = {}

---Raises an error unless each value, with its fraction dropped, is from 1 to `size`.
---@param values Tensor contiguous, of any type
---@param size integer
---@param shift integer what was added to the user's indices
---@param owner string heads the error
---@param message string in which $index, $first and $last are replaced
local function check(values, size, shift, owner, message)
   local data, load = tensor.pointer(values), values._kind.load
   for i = 0, values._layout.count - 1 do
      local value = load(data, i)
      if not (value >= 1 and value < size + 1) then
         local figures = {index = value - shift, first = 1 - shift, last = size - shift}
         fail('%s: %s', owner, (message:gsub('%$(%a+)', figures)))
      end
   end
   tensor.keep(values)
end

indices.check = define('nn.indices.check', 'values, size, shift, owner, message', check)

return indices
