-- The calls of cuDNN's own API with which programs find one gate's parameters in an RNN's weight.
local ffi = require 'ffi'
local parameters = require '_app.cuda.rnn.parameters'
local pointers = require 'torch.pointers'
local fail = require('_host.errors').fail

local queries = {}

ffi.cdef 'typedef int cudnnDataType_t, cudnnTensorFormat_t;'

local function locate(first, second)
   return function(_, _, layer, _, _, _, gate, filter, result)
      local found = (parameters.byGate(filter.module, first, second)[layer + 1] or {})[gate + 1]
         or fail('this RNN has no layer %s with a projection %s', layer, gate)
      filter.count, result[0] = found:nElement(), pointers.data(found)
   end
end

local CALLS = {
   cudnnGetRNNLinLayerMatrixParams = locate('W', 'R'),
   cudnnGetRNNLinLayerBiasParams = locate('biasW', 'biasR'),
}
queries.calls = CALLS

function CALLS.cudnnGetFilterNdDescriptor(filter, wanted, _, _, rank, sizes)
   rank[0] = 3
   for d = 0, math.min(wanted, 3) - 1 do sizes[d] = d == 0 and filter.count or 1 end
end

---@param RNN table the class
function queries.addTo(RNN)
   -- A filter's descriptor knows its module, so the others need hold nothing.
   RNN.rnnDesc, RNN.wDesc, RNN.xDescs = {}, {}, {}
   function RNN:createFilterDescriptors() return {[0] = {module = self}} end
end

return queries
