-- The one writer of Torch7's format.
local arrays = require 'torch.t7.arrays'
local class = require 'torch.class'
local files = require 'torch.file'
local format = require 'torch.t7.format'
local functions = require 'torch.t7.functions'
local kinds = require '_tensor.kinds'
local open = require 'torch.file.open'
local order = require 'torch.t7.order'
local records = require 'torch.t7.records'
local fail = require('_host.errors').fail
local type = require('_host.userdata').type
local setmetatable, metatableOf, rawget, pcall = setmetatable, debug.getmetatable, rawget, pcall
local pairs, ipairs, tostring, typename = pairs, ipairs, tostring, class.typename

---@class Writer
---@field file File
---@field channel Channel
---@field indices table<any, integer> the objects written so far
---@field labels (string|number|false)[] the path to the value being written, by depth
---@field substitute? fun(value: any): any a hook that also sees what `write` methods write
---@field depth? integer set while a write is under way
local Writer = {}
Writer.__index = Writer

local writers = {}

local Int, Double, Char = kinds.Int, kinds.Double, kinds.Char
local NIL, NUMBER, STRING, BOOLEAN = format.NIL, format.NUMBER, format.STRING, format.BOOLEAN
local TABLE, OBJECT, FUNCTION = format.TABLE, format.OBJECT, format.FUNCTION
local MAX_DEPTH, LEVELS_PER_STACK = format.MAX_DEPTH, format.LEVELS_PER_STACK
local PLAIN_TAGS = {['nil'] = NIL, number = NUMBER, string = STRING, boolean = BOOLEAN}
local RECORD_TAGS = {object = OBJECT, ['function'] = FUNCTION}
local UNNAMED, LONGEST_PATH, LONGEST_STRING = '<?>', 40, 2 ^ 31 - 1

local function tagOf(value)
   local given = type(value)
   if PLAIN_TAGS[given] then return PLAIN_TAGS[given] end
   if given == 'function' then return functions.isWritable(value) and FUNCTION or nil end
   local owner = metatableOf(value)
   if typename(value) and rawget(owner, '__factory') then return OBJECT end
   local sort = records.sortOf(value)
   if sort then return RECORD_TAGS[sort] end
   return given == 'table' and TABLE or nil
end

local function pathTo(self, depth)
   local words = {}
   for level = 1, depth do
      if self.labels[level] then words[#words + 1] = tostring(self.labels[level]) end
   end
   if #words <= LONGEST_PATH then return table.concat(words, '.') end
   return table.concat(words, '.', 1, LONGEST_PATH / 2) .. ' ... '
      .. table.concat(words, '.', #words - LONGEST_PATH / 2 + 1)
end

---@param text string
function Writer:string(text)
   if #text > LONGEST_STRING then fail('cannot save a string of 2 GiB or more') end
   self.channel:writeOne(Int, #text)
   self.channel:write(Char, text, #text)
end

local function newIndex(self)
   self.count = self.count + 1
   self.channel:writeOne(Int, self.count)
   return self.count
end

-- Tables -------------------------------------------------------------------------------------

local function writeEntry(self, source, key, label, depth, hook)
   self:value(key, depth + 1, UNNAMED, hook)
   self:value(source[key], depth + 1, label, hook)
end

---Writes the keys and values of a table without a metatable.
---@param source table
---@param depth integer
---@param hook? function
---@param countKind? Kind the type of the count that comes first; Int by default
function Writer:entries(source, depth, hook, countKind)
   local length, plain, objects = order.keys(source)
   self.channel:writeOne(countKind or Int, length + #plain + (objects and #objects or 0))
   for i = 1, length do writeEntry(self, source, i, i, depth, hook) end
   for i = 1, #plain do writeEntry(self, source, plain[i], plain[i] or UNNAMED, depth, hook) end
   if not objects then return end
   order.sortObjects(objects, source, self.indices)
   for i = 1, #objects do writeEntry(self, source, objects[i], UNNAMED, depth, hook) end
end

local function writeTable(self, source, depth, hook)
   local owner = metatableOf(source)
   if owner then
      -- A copy holds what `__pairs` yields, and holds on to the entries of a weak table.
      local copy = {}
      for key, value in pairs(source) do copy[key] = value end
      source = copy
   end
   self:entries(source, depth, hook)
end

-- Objects ------------------------------------------------------------------------------------

local function writableFields(self, object, name, depth)
   local fields, refused = {}, {}
   for key, value in pairs(object) do
      if tagOf(value) then fields[key] = value else refused[#refused + 1] = tostring(key) end
   end
   table.sort(refused)
   for _, key in ipairs(refused) do
      print(('$ Warning: cannot write object field <%s> of <%s> %s'):format(
         key, name, pathTo(self, depth)))
   end
   return fields
end

local function writeHeading(self, name, version)
   self:string(version == 1 and 'V 1' or 'V ' .. version)
   self:string(name)
end

local function writeObject(self, object, depth, hook)
   local name, owner = typename(object), metatableOf(object)
   if not name then
      writeHeading(self, object.class, object.version)
      return require('torch.t7.bodies').of(object.class).write(self, object, depth)
   end
   local write = files.customMethod(owner, 'write')
   if arrays.gpu and not write then name = arrays.gpu.nameOf(object) or name end
   writeHeading(self, name, rawget(owner, '__version') or 0)
   if write then
      local outerDepth = self.depth
      self.depth = depth
      write(object, self.file)
      self.depth = outerDepth
   elseif arrays.classes[name] then
      arrays.writeBody(self, object, depth)
   elseif type(object) == 'table' then
      self:value(writableFields(self, object, name, depth), depth + 1, name, hook)
   else
      fail('<%s> is a non-serializable Torch object %s', name, pathTo(self, depth))
   end
end

-- Functions ----------------------------------------------------------------------------------

local function openTable(self, count)
   self.channel:writeOne(Int, TABLE)
   newIndex(self)
   self.channel:writeOne(Int, count)
end

local function writeUpvalue(self, upvalue, depth, hook)
   local cell, value = upvalue.cell, upvalue.value
   openTable(self, 1 + (cell and 1 or 0) + (value ~= nil and 1 or 0))
   if cell then
      if not self.cells[cell] then
         self.cellCount = self.cellCount + 1
         self.cells[cell] = self.cellCount
      end
      self:value('id', depth, false)
      self:value(self.cells[cell], depth, false)
   end
   self:value('name', depth, false)
   self:value(upvalue.name, depth, false)
   if value ~= nil then
      self:value('value', depth, false)
      self:value(value, depth, upvalue.name, hook)
   end
end

local function writeFunction(self, fn, depth, hook)
   local record = type(fn) == 'function' and functions.describe(fn) or fn
   -- The address of an upvalue identifies it only while its function lives.
   self.anchors[fn] = true
   self:string(record.dump)
   openTable(self, #record.upvalues)
   -- The list and its entries are levels too, when the file is read.
   self.labels[depth + 1], self.labels[depth + 2] = false, false
   for i, upvalue in ipairs(record.upvalues) do
      self:value(i, depth + 3, false)
      writeUpvalue(self, upvalue, depth + 3, hook)
   end
end

-- Any value ----------------------------------------------------------------------------------

local BODIES = {[TABLE] = writeTable, [OBJECT] = writeObject, [FUNCTION] = writeFunction}

local function writeBody(self, tag, value, depth, hook)
   if depth >= MAX_DEPTH - 2 then
      fail('cannot save objects nested more than %d deep, at %s', MAX_DEPTH, pathTo(self, depth))
   end
   local base = self.stackBase
   if depth - base < LEVELS_PER_STACK then return BODIES[tag](self, value, depth, hook) end
   self.stackBase = depth
   format.onNewStack(BODIES[tag], self, value, depth, hook)
   self.stackBase = base
end

local function writeIdentified(self, tag, original, value, depth, hook)
   -- A hook may turn nil or NaN, which cannot be keys, into an object.
   if original == nil or original ~= original then original = value end
   if self.file._referenced then
      local index = self.indices[original]
      if index then return self.channel:writeOne(Int, index) end
      self.indices[original] = newIndex(self)
      return writeBody(self, tag, value, depth, hook)
   end
   if self.unfinished[original] then
      fail('cannot save a cycle without references, at %s', pathTo(self, depth))
   end
   newIndex(self)
   self.unfinished[original] = true
   writeBody(self, tag, value, depth, hook)
   self.unfinished[original] = nil
end

---Writes any value.
---@param original any
---@param depth integer
---@param label string|number|false its name in the path that errors show
---@param hook? fun(value: any): any gives what to write in place of each value
function Writer:value(original, depth, label, hook)
   local value, channel = original, self.channel
   if hook then value = hook(original) end
   if self.substitute then value = self.substitute(value) end
   local tag = tagOf(value)
   self.labels[depth] = label
   if not tag then fail('Unwritable object <%s> at %s', type(value), pathTo(self, depth)) end
   channel:writeOne(Int, tag)
   if tag == STRING then self:string(value)
   elseif tag == NUMBER then channel:writeOne(Double, value)
   elseif tag == BOOLEAN then channel:writeOne(Int, value and 1 or 0)
   elseif tag ~= NIL then writeIdentified(self, tag, original, value, depth, hook) end
end

---Runs a write for a script, which may be inside the `write` method of a class.
---@param action fun(writer: Writer, value: any, depth: integer, label: any, hook: function?)
---@param value any
---@param label string|false
---@param hook? function
function Writer:run(action, value, label, hook)
   if self.depth then
      self.labels[self.depth + 1] = label
      return action(self, value, self.depth + 1, label, hook)
   end
   self.depth, self.stackBase, self.labels[1] = 0, 0, label
   local ok, problem = pcall(action, self, value, 1, label, hook)
   self.depth = nil
   if ok then return end
   self.unfinished = {}
   format.raise(problem)
end

---@param file File
---@return Writer
function writers.of(file)
   local channel = open.channel(file, 'w')
   file._writer = file._writer or setmetatable({
      file = file, channel = channel, indices = {}, count = 0, labels = {}, unfinished = {},
      cells = {}, cellCount = 0, anchors = {}, stackBase = 0,
   }, Writer)
   return file._writer
end

---@param file File
---@param value any
---@param label? string
---@param hook? fun(value: any): any
function writers.writeObject(file, value, label, hook)
   writers.of(file):run(Writer.value, value, label or UNNAMED, hook)
end

---@param _ File
---@param value any
---@return integer? tag nil if the value cannot be written
function writers.isWritableObject(_, value)
   return tagOf(value)
end

return writers
