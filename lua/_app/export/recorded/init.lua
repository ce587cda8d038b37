-- The Lua half of `mkltorch_lua.export.recorded`: one pass of a layer, as plain data.
local children = require '_app.export.recorded.children'
local contents = require '_app.export.recorded.contents'
local copy = require '_ops.copy'
local duplicate = require '_app.export.copy'
local errors = require '_host.errors'
local formula = require '_tensor.formula'
local intercept = require '_app.export.intercept'
local layouts = require '_tensor.layout'
local nn = require 'nn'
local numbers = require '_app.export.recorded.numbers'
local placed = require '_app.model.placing'
local record = require('_ops.recorder').record
local stored = require '_app.export.stored'
local tensor = require '_tensor'
local torch = require 'torch'
local watch = require '_ops.watch'
local ipairs, pairs, pcall, kindOf = ipairs, pairs, pcall, tensor.kindOf

local recorded = {}

local MOST_STEPS = 20000

-- By a traced copy, the original of each of its modules. A network may have thousands to record.
local originalsOf = setmetatable({}, {__mode = 'k'})

local function pairUp(network, traced)
   local originals, at = setmetatable({}, {__mode = 'k'}), contents.of(network).at
   for _, entry in ipairs(contents.of(traced).modules) do
      originals[entry.value] = originals[entry.value] or at[entry.path]
   end
   return originals
end

---The layer as it was before any run, which may have left state in it.
---@param network table
---@param traced table the copy of `network` that was run
---@param layer table a module of `traced`
---@return table
function recorded.original(network, traced, layer)
   if layer == traced then return network end
   originalsOf[traced] = originalsOf[traced] or pairUp(network, traced)
   return originalsOf[traced][layer] or layer
end

---@param layer table
---@return {path: string, module: table}[]
function recorded.modulesOf(layer)
   local list = {}
   for i, entry in ipairs(contents.of(layer).modules) do
      list[i] = {path = entry.path, module = entry.value}
   end
   return list
end

local function prepared(layer, mode)
   local subject = duplicate(layer)
   if mode == 'training' then subject:training() else subject:evaluate() end
   return subject
end

-- In the mode 'gradient', the input is a pair of the layer's input and its output's gradient.
local function pass(subject, mode, method, input)
   if mode ~= 'gradient' then return subject[method](subject, input) end
   subject[method](subject, input[1])
   return subject:updateGradInput(input[1], input[2])
end

-- Its own `weight` and `bias` count even if `parameters` forgets them, as long as they train.
local function parametersOf(subject, held)
   local set = {}
   for _, t in pairs(subject:parameters() or {}) do set[t] = true end
   for _, entry in ipairs(held.tensors) do
      local gradient = entry.key == 'weight' and 'gradWeight' or entry.key == 'bias' and 'gradBias'
      if gradient and kindOf(rawget(entry.holder, gradient)) then set[entry.value] = true end
   end
   return set
end

local function fieldsOf(held, parameters)
   for _, entry in ipairs(held.tensors) do
      entry.before = tensor.view(entry.value, entry.value._layout)
      entry.isParameter = parameters[entry.value] or false
   end
   return held.tensors
end

-- For each storage of the recording, the fields that viewed it at the start, and a name.
local function annotate(session, fields, originals, after)
   local byStorage, names = {}, {}
   for _, entry in ipairs(after.tensors) do
      names[entry.value._storage] = names[entry.value._storage] or entry.path
   end
   for _, field in ipairs(fields) do
      local t = field.before
      if t._layout.count > 0 and session.tracked[t._storage] then
         local list, now = byStorage[t._storage] or {}, rawget(field.holder, field.key)
         local size, stride = layouts.lists(t._layout)
         byStorage[t._storage], list[#list + 1] = list, {
            path = field.path, isParameter = field.isParameter, offset = t._offset, size = size,
            stride = stride, value = field.isParameter and t or originals.at[field.path],
            after = kindOf(now) and session:describe(now) or nil,
         }
      end
   end
   for i, storage in ipairs(session.recording.storages) do
      storage.fields, storage.name = byStorage[session.sources[i]], names[session.sources[i]]
   end
end

local function withNumbers(nest)
   if torch.type(nest) ~= 'table' then return numbers.describe(nest) or nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = withNumbers(entry) end
   return result
end

-- The copy shares the parameters with the user's network, so whatever it writes there is undone.
local function guarding(session, fields, onWrite, body)
   local unsaved, saved = {}, {}
   for _, field in ipairs(fields) do
      if field.isParameter and field.before._layout.count > 0 then
         session:vary(field.before, true)
         unsaved[field.before._storage] = true
      end
   end
   local function watcher(call, proceed)
      if #session.recording.steps > MOST_STEPS then
         errors.fail('cannot record this: it takes more than %d operations', MOST_STEPS)
      end
      for i in pairs(call.operation.access) do
         local t = call[i]
         if kindOf(t) then onWrite(t) end
         if kindOf(t) and unsaved[t._storage] then
            local whole = tensor.wrap(t._kind, t._storage, 0, layouts.of(t._storage._size))
            unsaved[t._storage] = nil
            saved[whole] = session:unrecorded(copy.clone, whole)
         end
      end
      return proceed()
   end
   watch.add(watcher)
   local ok, result = pcall(body)
   watch.remove(watcher)
   for whole, values in pairs(saved) do session:unrecorded(copy.into, whole, values) end
   if not ok then error(result, 0) end
   return result
end

-- A tail call leaves no line of its own, so the function's first one stands in.
local function located(message, method)
   if type(message) ~= 'string' or message:find('^[^\n]-:%d+: ') then return message end
   local info = debug.getinfo(method, 'S')
   if errors.isLibrary(info.source) then return message end
   return ('%s:%d: %s'):format(info.short_src, info.linedefined, message)
end

---Records a pass of a copy of the layer.
---@param layer table
---@param mode 'evaluate'|'training'|'gradient'
---@param method 'forward'|'updateOutput'
---@param input any
---@param paths string[] the children that may stay modules
---@return Recording|{entangled: string} recording or the path of a child that cannot
function recorded.record(layer, mode, method, input, paths)
   local subject = prepared(layer, mode)
   local held, originals = contents.of(subject), contents.of(layer)
   local fields, kept = fieldsOf(held, parametersOf(subject, held)), nil
   local ok, recording = pcall(record, function(given, session)
      kept = children.new(session, held, paths)
      local function around(...) return kept:around(...) end
      return guarding(session, fields, function(t) kept:onWrite(t) end, function()
         return numbers.during(session, function()
            local output = intercept.during(subject, around, function()
               return pass(subject, mode, method, given)
            end)
            kept:finish(output)
            annotate(session, fields, originals, contents.of(subject))
            return withNumbers(output)
         end)
      end)
   end, placed(layer, input))
   stored.check()
   if kept and kept.entangled then return {entangled = kept.entangled} end
   if not ok then error(located(recording, subject.updateOutput), 0) end
   local programs = {}
   for _, step in ipairs(recording.steps) do
      local source = step.formula
      if source then
         programs[source] = programs[source] or formula.compile(source[1], source[2]).text
         step.program = programs[source]
      end
   end
   return recording
end

---The result of the same pass, unrecorded.
---@param layer table
---@param mode 'evaluate'|'training'|'gradient'
---@param method 'forward'|'updateOutput'
---@param input any
---@return any
function recorded.run(layer, mode, method, input)
   local output = pass(prepared(layer, mode), mode, method, placed(layer, input))
   stored.check()
   return output
end

---@param layer table
---@return boolean
function recorded.hasBackward(layer) return layer.updateGradInput ~= nn.Module.updateGradInput end

return recorded
