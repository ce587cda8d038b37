-- Records a layer's calls of its children as single steps, so that they stay modules.
local contents = require '_app.export.recorded.contents'
local intercept = require '_app.export.intercept'
local kindOf = require('_tensor').kindOf
local traverse = require('_host.tables').traverse
local ipairs, pairs, rawget, type = ipairs, pairs, rawget, type

local children = {}
children.__index = children

local STATE = {'weight', 'bias', 'running_mean', 'running_var'}

---@param session RecordingSession
---@param held Contents
---@param paths string[] the children that may stay modules
---@return table children whose `entangled` is the path of one that turns out not to be able to
function children.new(session, held, paths)
   local kept = {}
   for _, path in ipairs(paths) do
      local module = held.at[path]
      if module then
         local parts = intercept.modulesIn(module)
         kept[module] = {path = path, parts = parts, fingerprint = contents.fingerprint(parts)}
      end
   end
   return setmetatable({session = session, kept = kept, written = {}, hidden = {}}, children)
end

-- Whether the parent has changed the child's settings or weights, or steps it through time.
function children:isDriven(child)
   if contents.fingerprint(child.parts) ~= child.fingerprint then return true end
   for _, part in ipairs(child.parts) do
      if child.wasCalled and (part.forget or part.resetStates) then return true end
      for _, field in ipairs(STATE) do
         local t = rawget(part, field)
         if kindOf(t) and self.written[t._storage] then return true end
      end
   end
   return false
end

---Hears of each tensor that an operation is about to write.
---@param t Tensor
function children:onWrite(t)
   (self.running or self).written[t._storage] = true
end

local function overwritesUnseen(written, input, output)
   local found = false
   traverse(input, function(value)
      if kindOf(value) and written[value._storage] then
         found = found or not (kindOf(output) and output:isSetTo(value))
      end
      return type(value) == 'table'
   end)
   return found
end

---For `intercept.during`.
function children:around(module, input, proceed)
   local child = self.kept[module]
   if not child or self.running then return proceed(input) end
   if self.session:unrecorded(self.isDriven, self, child) then
      self.entangled = self.entangled or child.path
   end
   self.running = {written = {}}
   local output, step = self.session:opaque('child', proceed, input)
   step.child = child.path
   if overwritesUnseen(self.running.written, input, output) then
      self.entangled = self.entangled or child.path
   end
   for storage in pairs(self.running.written) do
      if not self.session.tracked[storage] then self.hidden[storage] = child.path end
   end
   self.running, child.wasCalled = nil, true
   child.fingerprint = self.session:unrecorded(contents.fingerprint, child.parts)
   return output
end

---Notices if the parent has read what a child keeps inside, such as an inner layer's output.
---@param output any the parent's
function children:finish(output)
   self.session:describe(output)
   for _, storage in ipairs(self.session.sources) do
      self.entangled = self.entangled or self.hidden[storage]
   end
end

return children
