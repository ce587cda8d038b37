-- MATLAB's files, with no MATLAB. Elements keep their order in memory, so dimensions are reversed.
local matlab = require '_standins._matlab'
local torch = require 'torch'
local staging = require('_host.python').module 'bridges.staging'
local fail = require('_host.errors').fail

local mattorch = {}

local function reversed(value)
   local order = {}
   for i = 1, value:dim() do order[i] = value:dim() + 1 - i end
   return value:dim() > 1 and value:permute(unpack(order)) or value
end

---@param path string
---@return table<string, any>
function mattorch.load(path) return matlab.load(path, reversed) end

---@param path string
---@param variables Tensor|table<string, Tensor> a lone tensor is named `x`
function mattorch.save(path, variables) matlab.save(path, variables, reversed) end

---Writes a line of numbers for each row, or for each element of a vector.
---@param path string
---@param matrix Tensor
function mattorch.saveAscii(path, matrix)
   if not torch.isTensor(matrix) or matrix:dim() > 2 then
      fail('matlab ascii only supports 1d or 2d tensors')
   end
   local file = torch.MemoryFile('w')
   for i = 1, matrix:dim() > 0 and matrix:size(1) or 0 do
      file:writeDouble(matrix:narrow(1, i, 1):double():clone():storage())
   end
   staging.write(matlab.checked(path), file:storage():string():sub(1, file:position() - 1))
end

_G.mattorch = mattorch
return mattorch
