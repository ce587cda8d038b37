-- cudnn's recurrent layers. nn has no equal of them, so they keep their classes.
local recurrent = {}

---@type table<string, {[1]: string, [2]: integer}> the mode and the directions of each class
recurrent.classes = {
   ['cudnn.RNN'] = {'CUDNN_RNN_RELU', 1}, ['cudnn.RNNReLU'] = {'CUDNN_RNN_RELU', 1},
   ['cudnn.RNNTanh'] = {'CUDNN_RNN_TANH', 1},
   ['cudnn.LSTM'] = {'CUDNN_LSTM', 1}, ['cudnn.BLSTM'] = {'CUDNN_LSTM', 2},
   ['cudnn.GRU'] = {'CUDNN_GRU', 1}, ['cudnn.BGRU'] = {'CUDNN_GRU', 2},
}

local GPU_ONLY = 'workspace dropoutStates dropoutStatesSize _input _gradOutput'

---Drops the GPU's buffers, and adds the settings that the first versions lacked.
---@param fields table
function recurrent.adapt(fields)
   for name in GPU_ONLY:gmatch('%S+') do fields[name] = nil end
   fields.numDirections = fields.numDirections
      or fields.bidirectional == 'CUDNN_BIDIRECTIONAL' and 2 or 1
   fields.batchFirst, fields.dropout = fields.batchFirst or false, fields.dropout or 0
end

return recurrent
