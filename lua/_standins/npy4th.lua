-- numpy's `.npy` and `.npz` files.
local torch = require 'torch'
local trees = require '_standins._trees'
local bridge = require('_host.python').module 'bridges.npy'
local fail = require('_host.errors').fail

local npy4th = {}

local function checked(path)
   return type(path) == 'string' and path or fail('file path must be supplied')
end

---@param path string
---@return Tensor
function npy4th.loadnpy(path) return trees.import(bridge.load_array(checked(path))) end

---@param path string
---@return table<string, Tensor>
function npy4th.loadnpz(path) return trees.import(bridge.load_archive(checked(path))) end

---@param path string
---@param tensor Tensor
---@param mode? 'w'|'a' 'a' adds rows to the file
function npy4th.savenpy(path, tensor, mode)
   if not torch.isTensor(tensor) then fail('savenpy takes a tensor, got %s', torch.type(tensor)) end
   if mode and mode ~= 'w' and mode ~= 'a' then fail("the mode must be 'w' or 'a'") end
   bridge.save(checked(path), trees.export(tensor), mode == 'a')
end

return npy4th
