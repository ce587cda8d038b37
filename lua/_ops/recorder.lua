-- Gives the operations of a stretch of Lua as plain data.
--
-- While it records, the storages that operations have met are concealed, so that every other way
-- to their elements (indexing, `apply`, `data()`, printing, saving) comes here first. If they
-- depend on an input or a random draw, that is an error. If not, they are constants again.
local bytes = require '_tensor.bytes'
local errors = require '_host.errors'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local watch = require '_ops.watch'
local fail, kindOf = errors.fail, tensor.kindOf
local pairs, pcall, error, type, max = pairs, pcall, error, type, math.max

local recorder = {}

-- What a storage varies with. Each includes those before it; a random draw counts as data.
local NOTHING, WEIGHTS, DATA = 0, 1, 2

---@class Recording
---@field storages RecordedStorage[]
---@field inputs any the nest of inputs, with a View for each tensor
---@field steps RecordedStep[]
---@field outputs any likewise

---@class RecordedStorage
---@field type string such as 'Float'
---@field size integer
---@field initial? Tensor its first elements at version 0, unless those are never read

---@class View
---@field isView true
---@field type string
---@field storage? integer a position in `storages`; an empty tensor has none
---@field version? integer how many steps had written to the storage
---@field offset integer from 0
---@field size integer[]
---@field stride integer[]
---@field access? Access if the step writes to it, which makes the next version

---@class RecordedStep
---@field operation string
---@field formula? string[]
---@field arguments table with `n`; a View for each tensor, `{isGenerator = true}` for a generator
---@field place string the program's line, as 'file:line'

---@class RecordingSession what the recorded function may use to say more than its operations do
---@field sources Storage[] the storage that each of the recording's stands for
---@field onNumber? fun(call: Call): any gives a stand-in for a Lua value that would be refused
local Session = {}
Session.__index = Session

local function covers(t)
   local layout = t._layout
   return layout.count == t._storage._size and not layouts.overlapsItself(layout)
end

local function snapshot(kind, storage)
   local copy = tensor.blank(kind, layouts.new{storage._size})
   bytes.copy(tensor.pointer(copy), memory.data(storage, kind), storage._size * kind.bytes)
   return copy
end

-- What is known of a tensor's storage, from the first time that it is met.
function Session:track(t, isUnread)
   local storage, storages = t._storage, self.recording.storages
   if not self.tracked[storage] then
      local initial = not isUnread and snapshot(t._kind, storage) or nil
      storages[#storages + 1] = {type = t._kind.name, size = 0, initial = initial}
      self.sources[#storages] = storage
      self.tracked[storage] = {index = #storages, version = 0, varies = NOTHING}
      memory.conceal(storage, self.onAccess)
   end
   local state = self.tracked[storage]
   storages[state.index].size = max(storages[state.index].size, storage._size)
   return state
end

-- `value` with Views for its tensors. `visit(t, state, view)` hears of each that has elements.
function Session:describe(value, isOverwritten, visit)
   if type(value) == 'table' then
      local copy = {}
      for key, entry in pairs(value) do
         copy[key] = self:describe(entry, isOverwritten, visit)
      end
      return copy
   end
   if not kindOf(value) then return value end
   local view = {isView = true, type = value._kind.name, offset = value._offset}
   view.size, view.stride = layouts.lists(value._layout)
   if value._layout.count > 0 then
      tensor.check(value)
      local state = self:track(value, isOverwritten and covers(value))
      view.storage, view.version = state.index, state.version
      if visit then visit(value, state, view) end
   end
   return view
end

---Treats a tensor as an input, whose storage is never copied.
---@param t Tensor
---@param isWeight? boolean
function Session:vary(t, isWeight)
   local state = self:track(t, true)
   state.varies = max(state.varies, isWeight and WEIGHTS or DATA)
end

---Whether a tensor's storage depends on an input or a random draw.
---@param t Tensor
---@param butForWeights? boolean
---@return boolean
function Session:varies(t, butForWeights)
   local state = self.tracked[t._storage]
   return state ~= nil and state.varies > (butForWeights and WEIGHTS or NOTHING)
end

---Runs `f(...)`, whose operations are not recorded.
---@param f function
---@param ... any
---@return any
function Session:unrecorded(f, ...)
   local outer = self.isInOperation
   self.isInOperation = true
   local ok, result = pcall(f, ...)
   self.isInOperation = outer
   if not ok then error(result, 0) end
   return result
end

---Records `f(input)` as one step, whose arguments are the input and the output.
---@param operation string
---@param f fun(input: any): any
---@param input any
---@return any output
---@return RecordedStep
function Session:opaque(operation, f, input)
   local before = self:describe(input)
   local output = self:unrecorded(f, input)
   local after = self:describe(output, true, function(_, state, view)
      view.access, state.version, state.varies = 'write', state.version + 1, DATA
   end)
   local steps = self.recording.steps
   steps[#steps + 1] =
      {operation = operation, arguments = {before, after, n = 2}, place = errors.place()}
   return output, steps[#steps]
end

-- The message is kept, so that a `pcall` in the recorded code cannot hide it.
function Session:refuse(message, ...)
   self.refusal = self.refusal or select(2, pcall(fail, 'cannot record this: ' .. message, ...))
   error(self.refusal, 0)
end

function Session:access(storage)
   if self.isInOperation then return end
   if self.tracked[storage].varies > NOTHING then
      self:refuse('it takes the elements of a recorded tensor out of tensor operations, as '
         .. 'indexing, apply and data() do')
   end
   self.tracked[storage] = nil
   memory.reveal(storage)
end

function Session:step(call, proceed)
   local operation, arguments = call.operation, {n = call.n}
   local varies, written = NOTHING, {}
   local function read(_, state) varies = max(varies, state.varies) end
   -- Operands come first, since a result that is also one is not just overwritten.
   for i = 1, call.n do
      if not operation.access[i] then arguments[i] = self:describe(call[i], false, read) end
   end
   for i = 1, call.n do
      local access = operation.access[i]
      if access == 'draw' then
         arguments[i], varies = {isGenerator = true}, DATA
      elseif access then
         arguments[i] = self:describe(call[i], access == 'write', function(t, state, view)
            if access == 'update' then read(t, state) end
            view.access, written[state] = access, access == 'write' and covers(t)
         end)
      end
   end

   local result = self:unrecorded(proceed)
   if result ~= nil and not next(written) then
      if varies == NOTHING then return result end
      return self.onNumber and self.onNumber(call)
         or self:refuse('it turns a recorded tensor or a random draw into a Lua value (%s)',
                        operation.formula and operation.formula[3] or operation.name)
   end
   for state, isWhole in pairs(written) do
      state.version = state.version + 1
      state.varies = isWhole and varies or max(varies, state.varies)
   end
   local steps = self.recording.steps
   steps[#steps + 1] = {
      operation = operation.name, formula = operation.formula, arguments = arguments,
      place = errors.place(),
   }
   return result
end

function Session:run(f, inputs)
   local recording = self.recording
   recording.inputs = self:describe(inputs, true, function(_, state) state.varies = DATA end)
   local outputs = f(inputs, self)
   recording.outputs = self:describe(outputs)
   return outputs
end

local isRecording = false

---Runs `f(inputs)`, and gives its operations. Any other tensor that it reads is a constant.
---@param f fun(inputs: any, session: RecordingSession): any
---@param inputs any a tensor, or nested tables of tensors and plain values, as `f` returns too
---@return Recording
---@return any outputs what `f` returned
function recorder.record(f, inputs)
   if isRecording then fail('a recording is already being made') end
   local session =
      setmetatable({recording = {storages = {}, steps = {}}, tracked = {}, sources = {}}, Session)
   function session.onAccess(storage) session:access(storage) end
   local function watcher(call, proceed)
      if session.isInOperation then return proceed() end
      return session:step(call, proceed)
   end

   isRecording = true
   watch.add(watcher)
   local ok, outputs = pcall(session.run, session, f, inputs)
   watch.remove(watcher)
   for storage in pairs(session.tracked) do memory.reveal(storage) end
   isRecording = false

   if session.refusal or not ok then error(session.refusal or outputs, 0) end
   return session.recording, outputs
end

return recorder
