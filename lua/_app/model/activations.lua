-- The outputs of a network's layers, each copied as soon as it is made.
local intercept = require '_app.export.intercept'
local placed = require '_app.model.placing'
local torch = require 'torch'
local kindOf = require('_tensor').kindOf
local ipairs, pairs, tostring = ipairs, pairs, tostring

local function copyOf(nest)
   if kindOf(nest) then return nest:clone() end
   if (torch.typename(nest) or ''):find('^torch%.MKL') then return nest:th():clone() end
   if torch.type(nest) ~= 'table' then return nest end
   local copy = {}
   for key, entry in pairs(nest) do copy[key] = copyOf(entry) end
   return copy
end

-- For each call that a graph makes, the names of its output or of an entry of it. A node without a
-- module, such as a part of a split, passes on what an earlier one made.
local function namedOutputs(graph)
   local calls, callOf = {}, {}
   for _, node in ipairs(graph.forwardnodes) do
      local data, entries = node.data, {}
      local name = data.annotations and data.annotations.name
      if data.module then calls[#calls + 1], callOf[data] = {}, #calls + 1 end
      while not data.module and #data.mapindex == 1 do
         if data.selectindex then table.insert(entries, 1, data.selectindex) end
         data = data.mapindex[1]
      end
      if name and callOf[data] then
         table.insert(calls[callOf[data]], {name = tostring(name), entries = entries})
      end
   end
   return calls
end

---Runs a forward pass.
---@param network table
---@param input any
---@param wanted? table<string, true> paths such as '2.1', and names of nodes; all by default
---@return {[1]: string, [2]: any}[] outputs in the order in which they were made. Those that are
---not wanted have only their name.
return function(network, input, wanted)
   local outputs, caller = {}, nil
   local function note(name, output)
      outputs[#outputs + 1] = {name, (not wanted or wanted[name]) and copyOf(output) or nil}
   end
   local function around(module, given, proceed)
      local parent = caller
      local call = {module = module, count = 0}
      if parent then
         parent.count = parent.count + 1
         local label = intercept.label(parent.module, module, parent.count)
         call.path = parent.path and parent.path .. '.' .. label or label
      end
      call.named = torch.isTypeOf(module, 'nn.gModule') and namedOutputs(module)
      caller = call
      local output = proceed(given)
      caller = parent
      if parent then note(call.path, output) end
      for _, node in ipairs(parent and parent.named and parent.named[parent.count] or {}) do
         local part = output
         for _, entry in ipairs(node.entries) do part = part[entry] end
         note(node.name, part)
      end
      return output
   end
   placed(network, input)
   intercept.during(network, around, function() return network:forward(input) end)
   return outputs
end
