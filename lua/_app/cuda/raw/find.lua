-- `cudnn.find`, which chose among a GPU's algorithms. Here there is only one.
local errcheck = require '_app.cuda.raw.errcheck'

local find = {}

local function nothingToDo() end
local function first() return 0 end

find.reset, find.setCalculatedWorkspaceSize = nothingToDo, nothingToDo
for _, pass in ipairs{'forward', 'backwardData', 'backwardFilter'} do
   find[pass .. 'Algorithm'] = first
end

---@return table finder
function find.get() return find end

---@param layer table
---@param input Tensor one group's part of it
---@param output Tensor likewise
function find.prepare(_, layer, input, output)
   layer.input_slice, layer.output_slice = input, output
end

---`cudnn.errcheck`, after a layer.
---@param ... any
function find.checkedCall(_, ...) errcheck(...) end
find.errcheck = find.checkedCall

return find
