-- Python from Lua. The code runs in the Python that runs `th`.
local arrays = require '_ops.ndarrays'
local tables = require '_host.tables'
local torch = require 'torch'
local trees = require '_standins._trees'
local unsupported = require '_standins._unsupported'
local userdata = require '_host.userdata'
local bridge = require('_host.python').module 'bridges.snippets'
local fail = require('_host.errors').fail

local py = {args = {}, kwargs = {}}

local Reference, BOX = {}, {}
userdata.mark(Reference)

local function refer(box) return setmetatable({[BOX] = box}, Reference) end
local function boxOf(value) return getmetatable(value) == Reference and rawget(value, BOX) end
local function unbox(box) return trees.import(bridge.unbox(box)) end

local export

local function exportList(list, length, made)
   local box = bridge.table(true)
   made[list] = box
   for i = 1, length do bridge.append(box, export(list[i], made)) end
   return box
end

local function exportTable(source, made)
   if source[1] ~= nil and source[0] == nil and source[-1] == nil then
      return exportList(source, #source, made)
   end
   local box = bridge.table(false)
   made[source] = box
   for key, value in tables.entries(source) do
      bridge.put(box, export(key, made), export(value, made))
   end
   return box
end

function export(value, made)
   local kind = type(value)
   if kind == 'nil' or kind == 'number' or kind == 'string' or kind == 'boolean' then
      return value
   end
   if kind == 'table' then return made[value] or exportTable(value, made) end
   if boxOf(value) then return boxOf(value) end
   if not torch.isTensor(value) then fail('cannot pass a %s to Python', torch.type(value)) end
   return bridge.tensor(arrays.export(value))
end

local function act(action, ...)
   local items, count, made = {...}, select('#', ...), {}
   for i = 1, count do items[i] = export(items[i], made) end
   io.stdout:flush()
   return bridge.act(action, unpack(items, 1, count))
end

local function run(action, code, variables)
   if type(code) ~= 'string' then fail('Python code must be a string, got %s', torch.type(code)) end
   return act(action, code, variables)
end

---@param code string statements
---@param variables? table<string, any> without them, what the code defines is global
function py.exec(code, variables) run('exec', code, variables) end

---@param code string|userdata an expression, or a reference
---@param variables? table<string, any>
---@return any value a copy, but a tensor shares its array's memory
function py.eval(code, variables) return unbox(boxOf(code) or run('eval', code, variables)) end

---`py.eval` that gives a reference.
---@param code string|userdata
---@param variables? table<string, any>
---@return userdata
function py.reval(code, variables) return refer(boxOf(code) or run('eval', code, variables)) end

for name, action in pairs{
   import = 'import', ref = 'ref', int = 'int', long = 'int', float = 'float', str = 'str',
   unicode = 'str', bytes = 'bytes', list = 'list', tuple = 'tuple', dict = 'dict',
} do
   py[name] = function(value) return refer(act(action, value)) end
end
py.None = py.ref(nil)

-- A number as a key is an integer.
local function keyOf(key) return type(key) == 'number' and py.int(key) or key end

function Reference:__index(key) return refer(act('get', self, keyOf(key))) end
function Reference:__newindex(key, value) act('set', self, keyOf(key), value) end
function Reference:__unm() return refer(act('neg', self)) end
function Reference:__len() return unbox(act('len', self)) end
function Reference:__tostring() return unbox(act('str', self)) end

function Reference:__call(...)
   local given, count, starred = {...}, select('#', ...), {}
   for _, marker in ipairs{py.kwargs, py.args} do
      if count >= 2 and rawequal(given[count - 1], marker) then
         starred[marker], count = given[count], count - 2
      end
   end
   local listed = refer(exportList(given, count, {}))
   return refer(act('call', self, listed, starred[py.args], starred[py.kwargs]))
end

for event, action in pairs{
   add = 'add', sub = 'sub', mul = 'mul', div = 'truediv', mod = 'mod', pow = 'pow', concat = 'add',
} do
   Reference['__' .. event] = function(a, b) return refer(act(action, a, b)) end
end
for _, event in ipairs{'eq', 'lt', 'le'} do
   Reference['__' .. event] = function(a, b) return unbox(act('bool', refer(act(event, a, b)))) end
end

return unsupported.add(py, 'fb.python.', 'lexec leval lreval eval_none')
