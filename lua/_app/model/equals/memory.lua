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

---Adds `remember(mode)`, and makes a change between training and evaluation end the sequence.
---@param methods table<string, function> which will include `forget`
---@param parent table their class's
function memory.addTo(methods, parent)
   function methods:remember(mode)
      mode = mode or 'both'
      if not MODES[mode] then
         checks.expected(self, mode, "'both', 'train', 'eval' or 'neither'")
      end
      self._remember = mode
      return self
   end
   function methods:training()
      if self.train == false then self:forget() end
      parent.training(self)
   end
   function methods:evaluate()
      if self.train ~= false then self:forget() end
      parent.evaluate(self)
   end
end

return memory
