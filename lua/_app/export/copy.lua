-- A copy of a network to run and throw away, so that exporting changes nothing in the original.
local known = require '_app.export.known'
local model = require '_app.embed.model'
local tensor = require '_tensor'
local torch = require 'torch'
local twin = require '_app.model.twin'

-- Checkpoints often hold the results of their last batch, which can outweigh the parameters.
local RESULTS = {output = true, gradInput = true, finput = true, fgradInput = true}
local LARGE = 2 ^ 16

local function isStale(holder, key, value)
   return RESULTS[key] and tensor.kindOf(value) and value._layout.count > LARGE
      and torch.isTypeOf(holder, 'nn.Module') and known.lineage(holder)[1]
end

---@param network table
---@return table copy whose recurrent layers remember nothing
return function(network)
   local copy = twin(network, nil, isStale)
   model.forget(copy)
   return copy
end
