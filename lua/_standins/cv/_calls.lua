-- Turns a call in torch-opencv's style, one table of listed and named arguments, into OpenCV's.
--
-- A form lists the arguments in their order. After a colon comes a struct's name, or one of:
--   int     a number, which loses its fraction as it did on its way to C
--   list    a table of tensors or numbers
--   out     a tensor that receives the next tensor among the results
--   canvas  a tensor that is drawn on
local arrays = require '_ops.ndarrays'
local ffi = require 'ffi'
local python = require '_host.python'
local torch = require 'torch'
local trees = require '_standins._trees'
local bridge, objects = python.module 'bridges.opencv', python.module 'bridges.trees'
local fail = require('_host.errors').fail

local calls = {structs = {}}

local fieldsOf = {}
for name, declaration in pairs{
   Point = 'int x, y', Point2f = 'float x, y', Point2d = 'double x, y', Size = 'int width, height',
   Rect = 'int x, y, width, height', Scalar = 'double v0, v1, v2, v3',
} do
   calls.structs[name], fieldsOf[name] = ffi.typeof('struct {' .. declaration .. ';}'), {}
   for field in declaration:gmatch(' (%w+)') do table.insert(fieldsOf[name], field) end
end

local function exported(value)
   if torch.isTensor(value) then return objects.array(arrays.export(value:contiguous())) end
   if type(value) == 'number' or type(value) == 'string' or type(value) == 'boolean' then
      return value
   end
   fail('OpenCV cannot take a %s', torch.type(value))
end

local function put(arguments, name, kind, value)
   if fieldsOf[kind] then
      local isValid, struct = pcall(calls.structs[kind], value)
      if not isValid then fail("'%s' must be a cv.%s, or a table of its fields", name, kind) end
      for _, field in ipairs(fieldsOf[kind]) do bridge.put_list(arguments, name, struct[field]) end
   elseif kind == 'list' then
      bridge.put_list(arguments, name)
      for _, entry in ipairs(type(value) == 'table' and value or {value}) do
         bridge.put_list(arguments, name, exported(entry))
      end
   else
      if kind == 'int' and type(value) == 'number' then value = math.modf(value) end
      bridge.put(arguments, name, exported(value))
   end
end

---@param form string
---@param given table
---@return table<string, any> values by name
function calls.read(form, given)
   if type(given) ~= 'table' then
      fail('Use curly braces {} for calling OpenCV functions, not parentheses ()')
   end
   local values, position = {}, 0
   for name in form:gmatch('([%w_]+)%S*') do
      position = position + 1
      values[name] = given[name]
      if values[name] == nil then values[name] = given[position] end
   end
   return values
end

-- Gives OpenCV's arguments, the tensors for its results, and what to do once it has drawn.
local function prepare(form, given)
   local values = calls.read(form, given)
   local arguments, outs, finish = objects.new(), {}, nil
   for name, kind, default in form:gmatch('([%w_]+):?(%w*)=?(%d*)') do
      local value = values[name]
      if value == nil then value = tonumber(default) end
      if kind == 'out' then
         outs[#outs + 1] = torch.isTensor(value) and value
      elseif kind == 'canvas' and torch.isTensor(value) then
         local canvas = value:contiguous()
         put(arguments, name, kind, canvas)
         function finish() if not value:isContiguous() then value:copy(canvas) end end
      elseif value ~= nil then
         put(arguments, name, kind, value)
      end
   end
   return arguments, outs, finish
end

-- As in OpenCV, a tensor of another type is left alone.
local function deliver(result, out)
   if not out or out:type() ~= result:type() then return result end
   return out:resizeAs(result):copy(result)
end

---@param name string
---@param form string
---@param given table
---@param owner? userdata from `calls.create`, for a method
---@return any ... OpenCV's results; none if it only draws
function calls.run(name, form, given, owner)
   local arguments, outs, finish = prepare(form, given)
   local results = trees.import(bridge.call(owner, name, arguments))
   if finish then return finish() end
   local count = table.maxn(results)
   for i = 1, count do
      if torch.isTensor(results[i]) then results[i] = deliver(results[i], table.remove(outs, 1)) end
   end
   return unpack(results, 1, count)
end

---@param class string
---@param form string
---@param given table
---@return userdata
function calls.create(class, form, given) return bridge.create(class, (prepare(form, given))) end

return calls
