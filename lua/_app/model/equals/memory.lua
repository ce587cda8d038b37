-- Whether a layer of rnn keeps its state from one sequence to the next.
local checks = require 'nn.checks'

local memory = {}

local MODES = {both = true, train = true, eval = true, neither = true}

---@param layer table
---@return boolean
function memory.lasts(layer)
   local mode = layer._remember
   return mode == 'both' or mode == (layer.train == false and 'eval' or 'train')
end

---@param layer table
---@param mode? 'both'|'train'|'eval'|'neither' 'both' by default
---@return table layer
function memory.remember(layer, mode)
   mode = mode or 'both'
   if not MODES[mode] then checks.expected(layer, mode, "'both', 'train', 'eval' or 'neither'") end
   layer._remember = mode
   return layer
end

return memory
