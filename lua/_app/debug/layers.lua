-- Tells from a stack which layers of a network are running, without any help from them.
local torch = require 'torch'
local rawtype = require('_host.userdata').rawtype
local getlocal, metatableOf, rawget = debug.getlocal, debug.getmetatable, rawget

local layers = {}

local PASSES = {
   forward = 'forward', updateOutput = 'forward', runForwardFunction = 'forward',
   backward = 'backward', updateGradInput = 'backward', accGradParameters = 'backward',
   backwardUpdate = 'backward', accUpdateGradParameters = 'backward',
}
local MOST_ANCESTORS = 20

local isLayerClass = setmetatable({}, {__mode = 'k'})

local function isLayer(value)
   local class = rawtype(value) == 'table' and metatableOf(value)
   if not class then return false end
   if isLayerClass[class] == nil then
      isLayerClass[class] = rawtype(rawget(class, '__typename')) == 'string'
         and (torch.isTypeOf(value, 'nn.Module') or torch.isTypeOf(value, 'nn.Criterion'))
   end
   return isLayerClass[class]
end

local function passOf(layer, action)
   local holder = layer
   for _ = 1, MOST_ANCESTORS do
      for method, pass in next, PASSES do
         if rawget(holder, method) == action then return pass end
      end
      holder = metatableOf(holder)
      if not holder then return nil end
   end
end

---@class Running
---@field layer table
---@field pass 'forward'|'backward'
---@field index? integer its place among the modules of the one before
---@field level integer of its outermost frame

local function enter(chain, layer, pass, level, index)
   local parent = chain[#chain] and chain[#chain].layer
   if layer == parent then return end
   local siblings = parent and not index and rawget(parent, 'modules')
   for i, sibling in ipairs(rawtype(siblings) == 'table' and siblings or {}) do
      if sibling == layer then index = index or i end
   end
   chain[#chain + 1] = {layer = layer, pass = chain[1] and chain[1].pass or pass, index = index,
                        level = level}
end

---The layers that are running, outermost first.
---@param frames {func: function, level: integer}[] innermost first
---@param argument fun(level: integer, position: integer): any
---@return Running[]
function layers.running(frames, argument)
   local chain, guard = {}, package.loaded['nn.guard']
   if rawtype(guard) ~= 'table' then return chain end
   for i = #frames, 1, -1 do
      local action, level = frames[i].func, frames[i].level
      local isGuard = action == guard.callDirectly
      local self = (isGuard or getlocal(action, 1) == 'self') and argument(level, 1)
      if isLayer(self) then
         -- A tail call takes a layer's own frame away, but its container's guard stays.
         local index = isGuard and argument(level, 2)
         local child = index and rawtype(self.modules) == 'table' and self.modules[index]
         local pass = isGuard and (PASSES[argument(level, 3)] or 'forward') or passOf(self, action)
         if pass then enter(chain, self, pass, level) end
         if isLayer(child) then enter(chain, child, pass, level - 0.5, index) end
      end
   end
   return chain
end

---A layer in one line, as a network prints it.
---@param running Running
---@return string
function layers.title(running)
   local layer = running.layer
   local ok, text = false, nil
   if not rawget(layer, 'modules') then ok, text = pcall(tostring, layer) end
   if not ok or rawtype(text) ~= 'string' or text:find('\n') then text = torch.typename(layer) end
   return running.index and ('(%d) %s'):format(running.index, text) or text
end

return layers
