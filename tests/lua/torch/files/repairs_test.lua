local check = require 'check'
local inert = require 'torch.t7.inert'
local load = require 'torch.t7.load'
local records = require 'torch.t7.records'
local upgrades = require 'torch.t7.upgrades'

local serialize, deserialize = torch.serialize, torch.deserialize
local TYPES = {'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double', 'Half'}
local zoo = {}

local function withShortLongs(value)
   local file = torch.MemoryFile():binary():longSize(4)
   file:writeObject(value)
   return file:storage():string():sub(1, -2)
end

local function samples()
   local list = {{text = 'a\r\nb\n', '\r'}}
   for _, name in ipairs(TYPES) do
      local tensor = torch.Tensor{{13, 10, 0}, {10, 13, 13}}:type('torch.' .. name .. 'Tensor')
      for _, value in ipairs{tensor, {tensor:storage(), tensor}, {tensor.new(), tensor:t(), 5}} do
         list[#list + 1] = value
      end
   end
   list[#list + 1] = torch.LongStorage{2, 3}
   list[#list + 1] = {torch.Tensor(), 'only an empty tensor'}
   return list
end

local function object(class, fields, version)
   return records.new('object', {class = class, version = version or 1, fields = fields})
end

local function inertly(bytes, options)
   return load.fromString(bytes, {policy = inert(options)})
end

check.case('4-byte longs, ascii and CRLF need no mode', function()
   for _, value in ipairs(samples()) do
      local ascii = serialize(value, 'ascii')
      for _, bytes in ipairs{withShortLongs(value), ascii, (ascii:gsub('\n', '\r\n'))} do
         check.equal(deserialize(bytes), value)
         check.equal(inertly(bytes), value)
      end
      check.equal(deserialize(withShortLongs(value), 'b32'), value)
   end
end)

check.case('big-endian files need no mode', function()
   local path = os.tmpname()
   local file = torch.DiskFile(path, 'w'):binary():bigEndianEncoding()
   file:writeObject(samples())
   file:close()
   check.equal(torch.load(path), samples())
   os.remove(path)
end)

check.case('no guess is made where two readings fit', function()
   local bytes = withShortLongs(torch.IntStorage{0, 5})
   check.truthy(bytes == serialize(torch.IntStorage{5, 9}):sub(1, -5))
   check.raises("name the mode, 'b32' or 'b64'", deserialize, bytes)
   check.equal(deserialize(bytes, 'b32'), {0, 5})
   check.raises("name the mode 'ascii'", deserialize, '1\n2\n3\n4\n')
   check.raises('more data follows', deserialize, ('\0'):rep(100))
   check.raises("it is in ascii from byte 0, but the mode given is 'binary'",
                deserialize, '1\n2\n', 'binary')
   -- A converter that leaves CRLF alone has lost a byte of this string.
   check.raises('damaged at byte', deserialize,
                (serialize({'a\r\nb', 1}, 'ascii'):gsub('\r?\n', '\r\n')))
end)

check.case('no truncated file passes for one with 4-byte longs', function()
   for _, value in ipairs(samples()) do
      local bytes = serialize(value)
      for length = 1, #bytes - 1 do check.raises(' byte ', deserialize, bytes:sub(1, length)) end
   end
end)

check.case('the first of several objects loads', function()
   check.equal(deserialize(serialize(torch.ones(2)) .. serialize(3)), {1, 1})
end)

check.case('other kinds of file are named', function()
   for bytes, what in pairs{
      [''] = 'empty', ['PK\3\4\0\0archive/data.pkl'] = 'PyTorch checkpoint',
      ['\128\2\138\10l\252'] = 'pickle', ['\31\139\8\0'] = 'gzip', ['\n<!DOCTYPE html>'] = 'HTML',
      ['version https://git-lfs.github.com/spec/v1\n'] = 'Git LFS', ['\147NUMPY\1\0'] = '.npy',
      ['\137HDF\r\n\26\n'] = 'HDF5', ['\8\1\0\0\0\0\0\0{"a"'] = 'safetensors',
      ['words\27'] = "starts with 'words\\027'",
   } do
      check.raises(what, deserialize, bytes)
   end
end)

check.case('foreign bytecode loads, raises when called, and is saved unchanged', function()
   local cell = {}
   local function foreign(dump)
      local upvalues = {{name = 'n', value = 4, cell = cell}}
      return records.new('function', {dump = dump, upvalues = upvalues})
   end
   local bytes = serialize{foreign '\27Lua\81\0one', foreign '\27Lua\82\0two'}
   local loaded = deserialize(bytes)
   check.raises('cannot call this saved function', loaded[1])
   check.truthy(serialize(loaded) == bytes)
   check.raises('damaged at byte 8: in a saved function', deserialize, serialize(foreign '\27LJ\2'))
end)

check.case('an unknown class is named', function()
   check.raises('unknown Torch class <rnn.LSTM> at byte 27: require the package that defines it',
                deserialize, serialize(object('rnn.LSTM', {})))
end)

check.case('an upgrade replaces an object wherever it is referred to', function()
   torch.class('zoo.New', zoo)
   upgrades['old.Layer'] = function(record)
      record.class, record.fields.was = 'zoo.New', record.version
      return record
   end
   upgrades['old.Box'] = function(record) return record.fields.inside end
   local layer = object('old.Layer', {}, 5)
   local box = object('old.Box', {inside = layer})
   layer.fields.self, layer.fields.box = layer, box
   local bytes = serialize{box, layer, box}
   local live = deserialize(bytes)
   check.truthy(live[1] == live[2] and live[3] == live[2] and live[2].self == live[2])
   check.equal({torch.type(live[1]), live[1].was, live[1].box.was}, {'zoo.New', 5, 5})
   local kept = inertly(bytes, {upgrade = true})
   check.truthy(kept[1] == kept[2] and kept[3] == kept[2])
   check.equal({kept[1].class, inertly(bytes)[1].class}, {'zoo.New', 'old.Box'})
end)

check.case('inert loading runs nothing, and its records are saved as they came', function()
   local tds = require 'tds'
   local Trap = torch.class('zoo.Trap', zoo)
   function Trap.read() error('code ran') end
   local trap, parallel = zoo.Trap(), object('nn.DataParallelTable', {modules = {}}, 3)
   trap.weight, trap.self, trap.action, parallel.header = torch.ones(2), trap, samples, {1, 2}
   local value = {trap, parallel, tds.Hash{a = {1, nil, 3}}, tds.AtomicCounter(), torch.Generator(),
                  require 'mkltorch' and torch.ones(2):mkl()}
   for _, mode in ipairs{'binary', 'ascii'} do
      local bytes = serialize(value, mode)
      local loaded = inertly(bytes)
      local record = loaded[1]
      check.equal({records.sortOf(record), record.class, record.version}, {'object', 'zoo.Trap', 1})
      check.equal(record.fields.weight, {1, 1})
      check.equal(records.sortOf(record.fields.action), 'function')
      check.truthy(record.fields.self == record and serialize(loaded, mode) == bytes)
   end
end)

check.case('inert loading names a class with its own layout', function()
   local Before, After = torch.class('zoo.Before', zoo), torch.class('zoo.After', zoo)
   function Before.write(_, file) file:writeDouble(1.1) end
   function After.write(_, file)
      file:writeObject{}
      file:writeObject(2)
   end
   check.raises('<zoo.Before> at byte 29 has its own binary', inertly, serialize(zoo.Before()))
   for _, value in ipairs{zoo.After(), {zoo.After(), 1}} do
      check.raises('only its code can read: <zoo.After>', inertly, serialize(value))
   end
end)

check.case('skipping storages gives shapes, and reports progress', function()
   local big = torch.ByteTensor(3, 2 ^ 22):fill(1)
   for _, mode in ipairs{'binary', 'ascii'} do
      local positions = {}
      local bytes = serialize({big, big[2], torch.ones(2), {}}, mode)
      local loaded = inertly(bytes, {
         skipStorages = true, progress = function(at) positions[#positions + 1] = at end,
      })
      local row = loaded[2]
      check.equal({row.class, row.layout.size, row.offset}, {'torch.ByteTensor', {2 ^ 22}, 2 ^ 22})
      check.truthy(row.storage == loaded[1].storage and positions[#positions] > 2 ^ 23)
      check.equal({bytes:byte(row.storage.position + 1), loaded[3].storage.size}, {1, 2})
      check.raises('Unwritable', serialize, row)
   end
end)

check.done()
