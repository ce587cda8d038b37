local check = require 'check'

local path = os.tmpname()

local function contents()
   local file = assert(io.open(path, 'rb'))
   local bytes = file:read('*a')
   file:close()
   return bytes
end

local function overText(text)
   return torch.MemoryFile(torch.CharStorage():string(text .. '\0'), 'r')
end

local OPENERS = {
   function() return torch.MemoryFile() end,
   function() os.remove(path) return torch.DiskFile(path, 'rw') end,
}

local SAMPLES = {
   Byte = {0, 10, 255}, Char = {-128, 10, 127}, Short = {-32768, 0, 32767},
   Int = {-2 ^ 31, 0, 2 ^ 31 - 1}, Long = {-2 ^ 53, 0, 2 ^ 53},
   Float = {0.5, -math.huge, 0 / 0}, Double = {1 / 3, math.huge, 2 ^ -1074},
}

check.case('every type survives each file and mode, in each call form', function()
   for _, open in ipairs(OPENERS) do
      for _, mode in ipairs{'ascii', 'binary'} do
         for name, values in pairs(SAMPLES) do
            local file, Storage = open(), torch[name .. 'Storage']
            local read, write = file['read' .. name], file['write' .. name]
            file[mode](file)
            write(file, values[1])
            check.equal({write(file, Storage(values)), write(file, Storage(values))}, {3, 3})
            file:seek(1)
            local target = Storage(3)
            check.equal({read(file), read(file, 3), read(file, target)}, {values[1], values, 3})
            check.equal(target, values)
            check.raises('read 0 blocks instead of 1', read, file)
            file:close()
         end
      end
   end
end)

check.case('ascii is spelled and scanned as C does it', function()
   local file = torch.DiskFile(path, 'w')
   file:writeFloat(torch.FloatStorage{0.1, 1e20})
   file:writeDouble(0.1)
   file:noAutoSpacing():writeInt(torch.IntStorage{1, 2})
   file:close()
   check.equal(contents(), '0.100000001 1.00000002e+20\n0.10000000000000001\n12')
   file = overText(' \t12.5e1;-7\n\nrest')
   check.equal({file:readInt(), file:readDouble(), file:readChar(), file:readShort()},
               {12, 5, 59, -7})
   check.raises('read error', file.readDouble, file)
end)

check.case('a long keeps all 64 bits', function()
   local source = torch.LongStorage(1)
   source:data()[0] = 9007199254740993LL
   for _, mode in ipairs{'ascii', 'binary'} do
      local loaded = torch.deserialize(torch.serialize(source, mode), mode)
      check.truthy(loaded:data()[0] == 9007199254740993LL)
   end
end)

check.case('byte order and the size of a long', function()
   local file = torch.DiskFile(path, 'w'):binary():bigEndianEncoding()
   file:writeShort(258)
   file:longSize(4):writeLong(-2)
   file:littleEndianEncoding():writeLong(3)
   check.raises('does not fit in a 4-byte long', file.writeLong, file, 2 ^ 31)
   check.raises('expected 4, 8', file.longSize, file, 2)
   file:close()
   check.equal(contents(), '\1\2\255\255\255\254\3\0\0\0')
   local many = torch.range(-10000, 10000):long():storage()
   file = OPENERS[2]():binary():bigEndianEncoding():longSize(4)
   file:writeLong(many)
   check.equal(file:seek(1):readLong(many:size()), many)
   file:close()
end)

check.case('a quiet file records errors and returns what there is', function()
   local file = overText('1 2'):quiet()
   check.equal({file:readInt(1e15), file:hasError()}, {{1, 2}, true})
   check.equal(file:clearError():hasError(), false)
   check.equal({file:readObject(), file:hasError()}, {nil, true})
   check.equal(torch.DiskFile(path .. '/none', 'r', true), nil)
   check.raises('unable to seek', file:pedantic().seek, file, 9)
end)

check.case('lines and the rest', function()
   for _, open in ipairs(OPENERS) do
      local file, long = open(), ('x'):rep(2 ^ 16)
      file:writeString('a\0b\n\n' .. long .. '\n' .. long)
      file:seek(1)
      for _, line in ipairs{'a\0b', '', long} do check.equal(file:readString('*l'), line) end
      check.equal(file:readString('*a'), long)
      check.raises('read error', file.readString, file, '*a')
      check.raises("'*a' or '*l'", file.readString, file, '*n')
      file:close()
   end
end)

check.case('reads and writes may alternate', function()
   for _, open in ipairs(OPENERS) do
      local file = open():binary()
      file:writeByte(torch.ByteStorage{1, 2, 3})
      file:seek(1):readByte()
      file:writeByte(9)
      check.equal({file:readByte(), file:position(), file:seek(1):readByte(3)}, {3, 4, {1, 9, 3}})
      file:close()
   end
end)

check.case('a memory file shares its storage, and survives its shrinking', function()
   local file = torch.MemoryFile():binary()
   file:writeString('abcdef')
   check.equal(file:storage():string(), 'abcdef\0')
   file:storage():resize(2)
   check.equal(file:seek(1):readString('*a'), 'ab')
   check.raises('terminated by 0', torch.MemoryFile, torch.CharStorage():string('a'))
   check.raises('terminated by 0', torch.MemoryFile, torch.CharStorage())
end)

check.unixCase('pipes', function()
   local file = torch.PipeFile('cat > ' .. path, 'w'):binary()
   file:writeObject{torch.range(1, 20000)}
   file:close()
   file = torch.PipeFile('cat ' .. path):binary()
   check.equal(file:readObject()[1], torch.range(1, 20000))
   file:close()
   file = torch.PipeFile('echo 4 5'):quiet()
   check.equal(file:readInt(1e15), {4, 5})
   check.equal(tostring(file:close()), 'torch.PipeFile on <echo 4 5> [status: closed -- mode: r ]')
end)

check.case('misuse is named', function()
   local file = torch.DiskFile(path, 'w'):noBuffer()
   check.equal({type(file), torch.type(file)}, {'userdata', 'torch.DiskFile'})
   file:writeString('now')
   check.equal(contents(), 'now')
   check.raises('write-only', file.readInt, file)
   check.raises('expected a number or a IntStorage', file.writeInt, file, torch.FloatStorage(1))
   check.raises('expected a torch.File', file.writeInt, 5)
   check.raises('closed file', file:close().close, file)
   check.raises('file mode', torch.DiskFile, path, 'a')
   local reason = jit.os == 'Windows' and 'No such file' or 'Not a directory'
   check.raises(reason, torch.DiskFile, path .. '/none')
end)

check.case('tensors and storages read and write themselves', function()
   for _, mode in ipairs{'ascii', 'binary'} do
      local file, source = torch.MemoryFile(), torch.Tensor{{1, 2}, {3, 0.5}}:half():t()
      file[mode](file)
      source:write(file)
      source:storage():write(file)
      local tensor, storage = torch.HalfTensor(), torch.HalfStorage(9)
      tensor:read(file:seek(1))
      storage:read(file)
      check.equal({tensor, storage}, {{{1, 3}, {2, 0.5}}, {1, 2, 3, 0.5}})
   end
end)

check.case('mapped storages', function()
   os.remove(path)
   local shared = torch.ShortStorage(path, true, 2):fill(257)
   check.equal(contents(), '\1\1\1\1')
   local private = torch.ByteStorage(path):fill(7)
   check.equal({private, shared}, {{7, 7, 7, 7}, {257, 257}})
   check.raises('cannot resize', shared.resize, shared, 5)
   check.raises('it has 4 bytes, and 8 are required', torch.IntStorage, path, false, 2)
   check.raises('unable to map', torch.IntStorage, path .. '.none')
end)

check.unixCase('shared memory is unlinked with its storage', function()
   local name = path:gsub('/', '_')
   local held = {torch.IntStorage(name, true, 3, true):fill(4)}
   check.equal(torch.IntStorage('/dev/shm/' .. name), {4, 4, 4})
   held[1] = nil
   collectgarbage()
   collectgarbage()
   check.equal({held[1], (io.open('/dev/shm/' .. name))}, {})
end)

check.case('ascii rounds an exact half to even, as C does', function()
   local file = torch.MemoryFile()
   file:writeFloat(torch.FloatStorage{1 + 2 ^ -9, 2 ^ -14, 0.1, 1000000064})
   file:writeDouble(1 + 2 ^ -17)
   check.equal(file:seek(1):readString('*a'),
               '1.00195312 6.10351562e-05 0.100000001 1.00000006e+09\n1.0000076293945312\n')
end)

check.case('compiled code does not take a high byte for the end of a memory file', function()
   -- Until 2015 a zero ended what was serialised. With 4-byte longs, this stops before a 255.
   local bytes = torch.serialize(torch.LongStorage{-1}) .. '\0'
   for _ = 1, 500 do assert(torch.deserialize(bytes)[1] == -1) end
   check.equal(torch.deserialize(bytes), {-1})
end)

os.remove(path)
check.done()
