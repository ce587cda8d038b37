-- TH's structs from Lua alone: nothing here needs a compiler.
local check = require 'check'
local ffi = require 'ffi'

local function shapeOf(struct)
   local sizes = {}
   for d = 1, struct.nDimension do sizes[d] = tonumber(struct.size[d - 1]) end
   return sizes
end

check.case('the types are declared from the start', function()
   check.equal({ffi.offsetof('THFloatTensor', 'storageOffset'), ffi.sizeof('THHalfTensor'),
                ffi.offsetof('THLongStorage', 'allocatorContext')}, {32, 48, 32})
end)

check.case('a struct follows its tensor', function()
   local t = torch.Tensor()
   local struct = t:cdata()
   check.truthy(struct.storage == nil)
   t:resize(2, 3):fill(4)
   check.equal({shapeOf(struct), struct.storage.data[5]}, {{2, 3}, 4})
   t:resize(2, 3, 1, 1, 1, 900)[{2, 3, 1, 1, 1, 900}] = 7
   check.equal({shapeOf(struct), struct.storage.data[5399], struct.storage.data[5]},
               {{2, 3, 1, 1, 1, 900}, 7, 4})
   t:set(torch.range(1, 9):narrow(1, 4, 2))
   check.equal({shapeOf(struct), struct.storage.data[struct.storageOffset]}, {{2}, 4})
   t:storage():resize(5000)
   check.truthy(struct.storage.size == 5000 and struct.storage == t:storage():cdata())
   check.truthy(t:set():cdata() == struct and struct.nDimension == 0)
end)

check.case('a tensor follows its struct, in compiled code too', function()
   local t = torch.range(1, 500):narrow(1, 1, 2)
   local struct, total = t:cdata(), 0
   for i = 0, 399 do
      struct.storageOffset, struct.size[0] = i, 1 + i % 2
      total = total + t[1] * t:size(1)
   end
   check.equal(total, 200 * 200 + 2 * 200 * 201)
   struct.stride[0] = -1
   check.raises('a stride of -1: negative strides are not supported', t.sum, t)
end)

check.case('a retained object outlasts its table', function()
   local t = torch.range(1, 3000)
   local struct, identity = ffi.cast('void *', t:cdata()), torch.pointer(t)
   t:retain()
   t:retain()
   t = nil -- luacheck: ignore 311
   collectgarbage()
   collectgarbage()
   torch.Tensor(3000):fill(0)
   check.equal(torch.pushudata(struct, 'torch.DoubleTensor')[3000], 3000)
   check.equal(torch.pushudata(identity, 'torch.DoubleTensor')[2], 2)
   check.raises('no class named torch.Nothing', torch.pushudata, struct, 'torch.Nothing')
   check.raises('not a C struct', torch.pushudata, struct, 'torch.Timer')
   check.raises('expected an address', torch.pushudata, {}, 'torch.DoubleTensor')
end)

check.case('free undoes retain, and no more', function()
   local t = torch.ones(2)
   t:retain()
   check.equal(t:cdata().refcount, 2)
   for _ = 1, 3 do t:free() end
   check.equal({t:cdata().refcount, t:sum()}, {1, 2})
end)

check.case('views, saving and threads are as before', function()
   local t = torch.range(1, 1000)
   local window = torch.DoubleStorage(t:storage(), 3, 2)
   t:cdata()
   t[3] = -3
   t:resize(4000)
   check.equal({window[1], t[1000], torch.deserialize(torch.serialize(t))[3]}, {-3, 1000, -3})
   local threads = require 'threads'
   threads.Threads.serialization('threads.sharedserialize')
   local pool = threads.Threads(1)
   pool:addjob(function()
      t[1] = 50
      t:cdata().size[0] = 7
   end)
   pool:terminate()
   check.equal({t:cdata().storage.data[0], t:size(1)}, {50, 7})
end)

check.case('flags and counts through ffi.C', function()
   ffi.cdef [[
   void THFloatStorage_clearFlag(THFloatStorage *, char);
   void THFloatStorage_setFlag(THFloatStorage *, char);
   void THFloatStorage_retain(THFloatStorage *);]]
   local storage = torch.FloatStorage{1, 2}
   ffi.C.THFloatStorage_clearFlag(storage:cdata(), 2)
   check.raises('not resizable', storage.resize, storage, 3)
   ffi.C.THFloatStorage_setFlag(storage:cdata(), 2)
   check.equal(storage:resize(3):totable(), {1, 2, 0})
   -- How data loaders handed a batch to another thread.
   local struct, t = ffi.cast('THFloatStorage *', torch.pointer(storage)), torch.FloatTensor()
   ffi.C.THFloatStorage_retain(struct)
   t:cdata().storage = struct
   check.equal(t:resize(2):totable(), {1, 2})
   check.equal(package.loaded['_app.native'], nil)
end)

check.case("a data loader may free a buffer's storage, and put a worker's in its place", function()
   ffi.cdef 'void THFloatStorage_free(THFloatStorage *);'
   local function send(value)
      local cast, batch = require('ffi').cast, torch.FloatTensor(5000):fill(value)
      local address = tonumber(cast('intptr_t', torch.pointer(batch:storage())))
      batch:cdata().storage = nil
      return address
   end
   local pool, totals = require('threads').Threads(1), {}
   local function receive(address)
      local buffer = torch.FloatTensor(5000)
      local old = ffi.cast('THFloatStorage *', torch.pointer(buffer:storage()))
      check.equal(old.refcount, 2)
      ffi.C.THFloatStorage_free(old)
      buffer:cdata().storage = ffi.cast('THFloatStorage *', address)
      collectgarbage()
      totals[#totals + 1] = buffer:sum()
   end
   for value = 1, 3 do pool:addjob(send, receive, value) end
   pool:terminate()
   check.equal(totals, {5000, 10000, 15000})
end)

check.case('a tensor whose storage goes by its address reaches a worker with its sizes', function()
   local pool, t = require('threads').Threads(1), torch.range(1, 6):float():view(2, 3):t()
   local address = torch.pointer(t:storage())
   t:cdata().storage = nil
   pool:addjob(function()
      local isRefused = not pcall(t.sum, t)
      t:cdata().storage = require('ffi').cast('THFloatStorage *', address)
      return isRefused, t:totable()
   end, function(...) check.equal({...}, {true, {{1, 4}, {2, 5}, {3, 6}}}) end)
   pool:terminate()
end)

check.done()
