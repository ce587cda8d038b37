-- The one reader of Torch7's format. It trusts nothing in the file, and leaves it to a policy
-- what classes and functions become.
local arrays = require 'torch.t7.arrays'
local format = require 'torch.t7.format'
local kinds = require '_tensor.kinds'
local open = require 'torch.file.open'
local records = require 'torch.t7.records'
local fail = require('_host.errors').fail
local type = require('_host.userdata').type
local setmetatable, getmetatable, pcall, error = setmetatable, getmetatable, pcall, error
local tonumber, ipairs = tonumber, ipairs

---@class Policy
---@field object fun(reader: Reader, name: string, version: number, index: number, depth: number)
---reads and returns an object. It calls `reader:remember` before reading what may refer back to it.
---@field array? fun(name: string): boolean false to have `object` read this tensor or storage class
---@field closure fun(reader: Reader, record: FunctionRecord, start: integer): any, function?
---returns what stands for a function, and what to call once the record has its upvalues
---@field make fun(reader: Reader, name: string, version: number, fields: table): table
---an object that the file does not hold, for an upgrade
---@field inert? boolean its objects are records
---@field forTorch7? boolean upgrades must give what Torch7 can run
---@field keepsUnequalled? boolean a GPU layer that has no upgrade is not an error
---@field skipStorages? boolean
---@field progress? fun(position: integer)
---@field wholeFile? boolean read every value of the file, and refuse it if anything else follows
---@field finish? fun(reader: Reader) called once a whole file has been loaded
---@field explain? fun(reader: Reader): string more words for a refusal

---@class Refusal
---@field position integer
---@field message string
---@field truncated? boolean

---@class Reader
---@field file File
---@field channel Channel
---@field policy Policy
---@field strict boolean ascii values must end their line
---@field notes string[] the repairs that the user should hear of
---@field sawTensor? boolean a tensor with elements has been read
---@field sawGpu? table<Kind, true> the element types of the GPU tensors read so far
---@field mayBeAppended? boolean a later value of the file has the number of the first
---@field layers? table[] the modules loaded so far, each after those that it holds
---@field widened? table the float copies of half tensors and storages
---@field depth? integer set while a read is under way
---@field within? string the class whose own `read` method is running
local Reader = {}
Reader.__index = Reader

local readers = {}

local Int, Double = kinds.Int, kinds.Double
local NIL, NUMBER, STRING, BOOLEAN = format.NIL, format.NUMBER, format.STRING, format.BOOLEAN
local MAX_DEPTH, LEVELS_PER_STACK = format.MAX_DEPTH, format.LEVELS_PER_STACK
local MAX_UPVALUES, PROGRESS_STEP = 255, 2 ^ 22

-- Refusals -----------------------------------------------------------------------------------

---Stops reading. The error is a string, because a class's own `read` method may catch it.
---@param position integer
---@param message string
---@param truncated? boolean
function Reader:refuse(position, message, truncated)
   self.refusal = {position = position, message = message, truncated = truncated}
   error(message, 0)
end

---@param position integer
---@param reason string a format
---@param ... any
function Reader:damaged(position, reason, ...)
   self:refuse(position, ('damaged at byte %.0f: %s'):format(position, reason:format(...)))
end

---Refuses the file unless a read gave all that was wanted of it.
---@param done integer
---@param wanted integer
function Reader:checkRead(done, wanted)
   local channel = self.channel
   if done == wanted and (channel.lineEnded or not self.strict or wanted == 0) then return end
   local position, problem = channel.device.at, channel.device.problem
   if not channel.binary and channel.device:get() >= 0 then
      self:damaged(position, done < wanted and 'expected a number' or 'expected the end of a line')
   end
   self:refuse(position, ('truncated at byte %.0f: %s'):format(
      position, problem or 'the data ends in the middle of an object'), true)
end

---Tells the user, once, of a repair.
---@param text string
function Reader:note(text)
   if not self.notes[text] then self.notes[text], self.notes[#self.notes + 1] = true, text end
end

-- Scalars ------------------------------------------------------------------------------------

---@param kind Kind
---@return number
function Reader:number(kind)
   local value = self.channel:readOne(kind)
   self:checkRead(value and 1 or 0, 1)
   return value
end

---Reads how many things follow, and refuses more than the rest of the file can hold.
---@param kind Kind
---@param width integer the fewest bytes that one of them takes
---@param things string
---@return integer
function Reader:count(kind, width, things)
   local device = self.channel.device
   local start = device.at
   local count = self:number(kind)
   if count < 0 then self:damaged(start, 'a count of %.0f %s', count, things) end
   local left = device:available(count * width)
   if left and left < count * width then
      self:refuse(start, ('truncated or damaged at byte %.0f: %.0f %s are announced, but only %.0f '
         .. 'bytes follow'):format(start, count, things, left), true)
   end
   return count
end

---@return string
function Reader:string()
   local length = self:count(Int, 1, 'characters')
   local text = self.channel:readString(length)
   self:checkRead(#text, length)
   return text
end

-- Values with an identity --------------------------------------------------------------------

---Makes later references to `index` yield `value`.
---@param index? integer
---@param value any
---@return any value
function Reader:remember(index, value)
   if index and self.file._referenced then self.objects[index] = value end
   return value
end

---Reads a count, and that many keys and values.
---@param result table
---@param countKind Kind
---@param depth integer
---@return table result
function Reader:entries(result, countKind, depth)
   for _ = 1, self:count(countKind, 4, 'table entries') do
      local start = self.channel.device.at
      local key = self:value(depth + 1)
      if key == nil or key ~= key then self:damaged(start, 'a table key is %s', key or 'nil') end
      result[key] = self:value(depth + 1)
   end
   return result
end

local function readTable(self, index, depth)
   return self:entries(self:remember(index, {}), Int, depth)
end

---Reads the table that holds the fields of an object.
---@param name string its class
---@param depth integer
---@return table
function Reader:fields(name, depth)
   local start = self.channel.device.at
   local fields = self:value(depth + 1)
   if type(fields) ~= 'table' or getmetatable(fields) then
      self:damaged(start, 'the fields of a %s are not a table', format.printable(name))
   end
   return fields
end

local function readObject(self, index, depth)
   local name = self:string()
   local version = name == 'V 1' and 1 or tonumber(name:match('^V (.*)$'))
   -- The oldest files have no version.
   if version then name = self:string() end
   local class, policy = arrays.classes[name], self.policy
   if class and (not policy.array or policy.array(name)) then
      return self:remember(index, arrays.readBody(self, class, depth))
   end
   return policy.object(self, name, version or 0, index, depth)
end

local function describeUpvalue(self, entry, start)
   local isEntry = type(entry) == 'table' and not getmetatable(entry)
   if not (isEntry and type(entry.name) == 'string' and type(entry.id or 0) == 'number')
      or entry.id ~= entry.id then
      self:damaged(start, 'an upvalue of a function is not a name, an id and a value')
   end
   local id = entry.id
   if id then self.cells[id] = self.cells[id] or {} end
   return {name = entry.name, value = entry.value, cell = id and self.cells[id]}
end

local function readFunction(self, index, depth, tag)
   local start = self.channel.device.at
   local record = records.new('function', {dump = self:string(), upvalues = {}})
   local result, finish = self.policy.closure(self, record, start)
   self:remember(index, result)
   start = self.channel.device.at
   local list = self:fields('function', depth)
   local count = table.maxn(list)
   if count > MAX_UPVALUES then self:damaged(start, 'a function has %.0f upvalues', count) end
   for i = 1, count do
      record.upvalues[i] = tag == format.FUNCTION and describeUpvalue(self, list[i], start)
         or {name = '', value = list[i]}
   end
   if finish then finish() end
   return result
end

local BODIES = {
   [format.TABLE] = readTable, [format.OBJECT] = readObject, [format.FUNCTION] = readFunction,
   [format.OLD_FUNCTION] = readFunction, [format.OLDEST_FUNCTION] = readFunction,
}

local function readIdentified(self, tag, start, depth)
   local body = BODIES[tag] or self:damaged(start, 'unknown object type %d', tag)
   local index = tag ~= format.OLDEST_FUNCTION and self:number(Int) or nil
   if index and self.file._referenced then
      local known, knownTag = self.objects[index], self.tags[index]
      if knownTag and (knownTag ~= tag or known == nil) then
         self:damaged(start, 'object %d is referred to as something that it is not', index)
      end
      if knownTag then return known end
      self.tags[index] = tag
   end
   if self.onProgress then self.onProgress() end
   if depth % LEVELS_PER_STACK ~= 0 then return body(self, index, depth, tag) end
   if depth >= MAX_DEPTH then
      self:refuse(start, ('objects nest more than %d deep at byte %.0f'):format(MAX_DEPTH, start))
   end
   return format.onNewStack(body, self, index, depth, tag)
end

---Reads any value.
---@param depth integer
---@return any
function Reader:value(depth)
   local start = self.channel.device.at
   local tag = self:number(Int)
   if tag == NUMBER then return self:number(Double) end
   if tag == STRING then return self:string() end
   if tag == NIL then return nil end
   if tag ~= BOOLEAN then return readIdentified(self, tag, start, depth) end
   local flag = self:number(Int)
   if flag ~= 0 and flag ~= 1 then self:damaged(start, 'a boolean has the value %d', flag) end
   return flag == 1
end

-- Running ------------------------------------------------------------------------------------

---Runs a read from the top, and catches what goes wrong with the file.
---@param action fun(reader: Reader, depth: integer): any
---@return any value
---@return Refusal? refusal
function Reader:try(action)
   self.depth, self.within, self.refusal = 0, nil, nil
   local ok, result = pcall(action, self, 1)
   self.depth = nil
   if ok then return result end
   if type(result) ~= 'string' then error(result, 0) end
   if self.refusal and self.refusal.message == result then return nil, self.refusal end
   local position = self.channel.device.at
   local message = ('%s failed at byte %.0f: %s'):format(
      self.within and 'the read method of ' .. self.within or 'reading', position, result)
   return nil, {position = position, message = message, truncated = self.channel.hasError}
end

---Writes the notes that have gathered as one line on stderr.
---@param source string
function Reader:reportNotes(source)
   if not self.notes[1] then return end
   io.stderr:write(('note: %s: %s\n'):format(source, table.concat(self.notes, '; ')))
   for i in ipairs(self.notes) do self.notes[i] = nil end
end

---Runs a read for a script, which may be inside the `read` method of a class.
---@param action fun(reader: Reader, depth: integer): any
---@return any
function Reader:run(action)
   if self.depth then return action(self, self.depth + 1) end
   local result, refusal = self:try(action)
   if refusal then
      self.channel.hasError = true
      -- A quiet file is read until `hasError` says that it has ended.
      if not (self.channel.quiet and refusal.truncated) then
         fail('readObject: %s', refusal.message)
      end
   end
   self:reportNotes('readObject')
   return result
end

local function progressReporter(device, report)
   local due = PROGRESS_STEP
   return function()
      if device.at < due then return end
      due = device.at + PROGRESS_STEP
      report(device.at)
   end
end

---Gives a file a new reader, which remembers no objects.
---@param file File
---@param policy Policy
---@return Reader
function readers.attach(file, policy)
   local channel = open.channel(file, 'r')
   file._reader = setmetatable({
      file = file, channel = channel, policy = policy, strict = false,
      objects = {}, tags = {}, cells = {}, notes = {},
      onProgress = policy.progress and progressReporter(channel.device, policy.progress),
   }, Reader)
   return file._reader
end

---@param file File
---@return Reader
function readers.of(file)
   open.channel(file, 'r')
   return file._reader or readers.attach(file, require 'torch.t7.live')
end

---@param file File
---@return any
function readers.readObject(file)
   return readers.of(file):run(Reader.value)
end

return readers
