-- Prints sample files in hex, then loads each line of hex it is sent and prints the outcome.
local inert = require 'torch.t7.inert'
local load = require 'torch.t7.load'
local records = require 'torch.t7.records'
local tds = require 'tds'

local classes = {}
torch.class('sample.Plain', classes)
local Packed = torch.class('sample.Packed', classes)

function Packed.write(_, file)
   file:writeLong(2)
   file:writeFloat(torch.FloatStorage{1, -2})
end

function Packed:read(file)
   self.values = file:readFloat(file:readLong())
end

local function value(extra)
   local matrix, plain, count = torch.range(-6, -1):view(2, 3), classes.Plain(), 0
   plain.self, plain.flag, plain.text = plain, true, 'two\nlines'
   return {
      matrix, matrix:t(), matrix:float(), matrix:long()[2], matrix:half(), torch.ByteTensor(), -1.5,
      plain, function(n) count = count + n end, tds.Hash{a = {1, 2}}, extra,
      records.new('function', {dump = '\27LuaQ', upvalues = {{name = 'n', value = 1}}}),
   }
end

local function samples()
   local short = torch.MemoryFile():binary():longSize(4)
   short:writeObject(value())
   local ascii = torch.serialize(value(), 'ascii')
   return {
      torch.serialize(value()), torch.serialize(value(classes.Packed())), ascii,
      short:storage():string():sub(1, -2), ascii:gsub('\n', '\r\n'),
      (torch.serialize(value()):gsub('[\17\18]%z%z%ztorch%.Float(%a+)', function(suffix)
         return string.char(10 + #suffix) .. '\0\0\0torch.Cuda' .. suffix
      end):gsub('\19%z%z%ztorch%.FloatStorage', '\17\0\0\0torch.CudaStorage')),
   }
end

local function visit(item, seen)
   if item == nil or item ~= item or seen[item] then return end
   seen[item] = true
   if torch.isStorage(item) then
      item:totable()
   elseif torch.isTensor(item) then
      -- Damage can make a sound tensor that repeats one element without end.
      if item:nElement() < 1e5 then item:double():apply(math.abs) end
   elseif type(item) == 'table' then
      for _, inner in pairs(item) do visit(inner, seen) end
   end
end

local function outcome(bytes, policy)
   local ok, result = pcall(load.fromString, bytes, {policy = policy})
   if not ok then return (result:gsub('%c', ' ')) end
   visit(result, {})
   return 'ok'
end

for _, bytes in ipairs(samples()) do
   io.write(bytes:gsub('.', function(byte) return ('%02x'):format(byte:byte()) end), ' ')
end
io.write('\n'):flush()

for line in io.lines() do
   local bytes = line:gsub('..', function(digits) return string.char(tonumber(digits, 16)) end)
   io.write(outcome(bytes), '\t', outcome(bytes, inert()), '\t',
            outcome(bytes, inert{skipStorages = true}), '\n'):flush()
end
