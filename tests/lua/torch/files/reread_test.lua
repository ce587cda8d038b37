-- A storage that is read again from a memory file is copied later, and no program can tell.
local blocks = require '_tensor.blocks'
local check = require 'check'
local ffi = require 'ffi'

local COUNT, READINGS = 5000, 4

local function written(value)
   local file = torch.MemoryFile('rw'):binary()
   file:writeObject(value)
   return file
end

local function readings(storage)
   local list = {}
   for i = 1, READINGS do list[i] = torch.MemoryFile(storage, 'r'):binary():readObject() end
   return list
end

local function checkAll(list, wanted)
   for i, copy in ipairs(list) do check.truthy(copy:equal(wanted), 'reading ' .. i) end
end

check.case('later readings take no memory until they are used', function()
   local storage = written(torch.rand(COUNT)):storage()
   local first = readings(storage)
   blocks.collect()
   local before = blocks.liveBytes()
   local later = readings(storage)
   check.equal(blocks.liveBytes(), before)
   checkAll(later, first[1])
end)

check.case('each reading is a copy of its own, in every type', function()
   for name in ('Byte Char Short Int Long Float Double'):gmatch('%a+') do
      local original = torch[name .. 'Tensor'](4 * COUNT):random(100)
      local list = readings(written(original):storage())
      list[2]:add(1)
      list[3][1] = 0
      checkAll({list[1], list[2] - 1, list[4]}, original)
   end
end)

local CHANGES = {
   fill = function(_, storage) storage:fill(0) end,
   resize = function(_, storage) storage:resize(1):resize(16 * COUNT) end,
   tensor = function(_, storage) torch.CharTensor(storage):zero() end,
   pointer = function(_, storage) ffi.fill(storage:data(), storage:size()) end,
   element = function(_, storage) for i = 1, storage:size() do storage[i] = 0 end end,
   rewrite = function(file) file:seek(1):writeObject(torch.zeros(COUNT)) end,
   close = function(file) file:close() end,
}

check.case('a later change to the file does not reach the readings', function()
   for _, change in pairs(CHANGES) do
      local original = torch.rand(COUNT)
      local file = written(original)
      local list = readings(file:storage())
      change(file, file:storage())
      blocks.collect()
      checkAll(list, original)
   end
end)

check.case('readings after a change see it', function()
   local file, other = written(torch.rand(COUNT)), torch.rand(COUNT)
   local storage = file:storage()
   readings(storage)
   storage:copy(written(other):storage())
   checkAll(readings(storage), other)
end)

check.case('an earlier pointer to the file still writes to it, and only to it', function()
   local original, other = torch.rand(COUNT), torch.rand(COUNT)
   local storage, replacement = written(original):storage(), written(other):storage()
   local pointer = storage:data()
   local list = readings(storage)
   ffi.copy(pointer, replacement:data(), replacement:size())
   checkAll(list, original)
   checkAll(readings(storage), other)
end)

check.case('an unused reading can be resized, saved and pointed to', function()
   local original = torch.rand(COUNT)
   local list = readings(written(original):storage())
   list[2]:resize(2 * COUNT)
   check.equal(list[3]:data()[COUNT - 1], original[COUNT])
   checkAll({list[2]:narrow(1, 1, COUNT), torch.deserialize(torch.serialize(list[4]))}, original)
end)

check.case('NaN loses its payload in every reading', function()
   local storage = written(torch.zeros(COUNT)):storage()
   for i = storage:size() - 8, storage:size() - 1 do storage[i] = -1 end
   for _, copy in ipairs(readings(storage)) do
      check.equal(ffi.cast('uint32_t *', copy:data() + COUNT - 1)[1], 0xfff80000)
      check.truthy(copy[COUNT] ~= copy[COUNT])
   end
end)

check.done()
