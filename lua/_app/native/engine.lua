-- Runs TH's maths for C code, in a state that does nothing else. `native/maths.py` says how each
-- function maps to torch's. The tensors here borrow the structs' memory for one call.
local ffi = require 'ffi'
local torch = require 'torch'
local backend = require '_backend.settings'
local bytes = require '_tensor.bytes'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local payloads = require '_tensor.payloads'
local structs = require '_tensor.structs'
local tensor = require '_tensor'
local twister = require '_ops.twister'
local fail = require('_host.errors').fail
local cast, band, tonumber, setmetatable = ffi.cast, bit.band, tonumber, setmetatable
local concat, ipairs, address = table.concat, ipairs, structs.address

local engine = {}

local Engine = ffi.typeof [[struct {
   union { void *pointer; double number; } *arguments; double result, grown; int threads;
} *]]
local Generator = torch.getmetatable('torch.Generator')
local State = ffi.typeof('$ *', ffi.typeof(twister.new()))
local BORROWED, DEFAULT_THREADS = {}, backend.threads()

payloads.expect(kinds.Double)

-- Each parameter keeps one tensor and one storage for all its calls, as making them would cost more
-- than a small operation does.
local function newStorage(kind)
   return rawset(memory.borrow(kind, 0, 0, BORROWED), '_fixed', false)
end

local function borrow(storage, kind, struct)
   if struct == nil then return kind.nothing end
   local at = address(struct.data)
   if at ~= storage._address then storage._address, storage._data = at, cast(kind.pointer, at) end
   storage._size, storage._owner = tonumber(struct.size), BORROWED
   storage._fixed = band(struct.flag, structs.RESIZABLE) == 0 and 'a storage of fixed size'
   return storage
end

local function view(t, struct, storage)
   t._storage, t._offset = storage, tonumber(struct.storageOffset)
   if not structs.hasLayout(struct, t._layout) then t._layout = structs.layoutOf(struct) end
   return t
end

-- Copies a storage that the call made, or moved, to memory that C can own.
local function giveElements(call, kind, struct, storage)
   local size = storage._size * kind.bytes
   local data = structs.allocate(size)
   bytes.copy(cast(kind.pointer, data), memory.data(storage, kind), size)
   call.grown = call.grown + size - tonumber(struct.size) * kind.bytes
   structs.setMemory(struct, data, storage._size, true)
   memory.assign(storage, kind, address(data), storage._size, BORROWED)
end

local function giveBack(call, struct, t, given)
   local kind, storage = t._kind, t._storage
   if storage ~= given then
      structs.setStorage(struct, storage ~= kind.nothing and structs.newStorage(kind) or nil)
   end
   if storage ~= kind.nothing and (storage ~= given or storage._owner ~= BORROWED) then
      giveElements(call, kind, struct.storage, storage)
   end
   struct.storageOffset = t._offset
   if not structs.hasLayout(struct, t._layout) then structs.setLayout(struct, t._layout) end
end

local threads = 0

-- -1 is a thread of an OpenMP region, where nested regions are serial already.
local function follow(wanted)
   threads = wanted
   backend.setThreads(wanted > 0 and wanted or wanted < 0 and 1 or DEFAULT_THREADS)
end

local HELPERS = {
   torch = torch, kinds = kinds, cast = cast, borrow = borrow, view = view, giveBack = giveBack,
   text = ffi.string, help = require '_app.native.routines', Tensors = structs.Tensors,
}

function HELPERS.begin(call)
   if call.threads ~= threads then follow(call.threads) end
end

function HELPERS.present(struct, name)
   if struct == nil then fail('the argument %s is NULL', name) end
   return struct
end

function HELPERS.number(value)
   return value == value and value or 0 / 0
end

function HELPERS.generator(pointer)
   return (setmetatable({_state = cast(State, pointer)}, Generator))
end

function HELPERS.sizes(pointer)
   return (borrow(newStorage(kinds.Long), kinds.Long,
                  cast(structs.Storages[kinds.Long], pointer)))
end

function HELPERS.tensors(kind, pointer)
   return function(count)
      local list, all = {}, cast('void **', pointer)
      for i = 1, count do
         local struct = cast(structs.Tensors[kind], all[i - 1])
         list[i] = view(tensor.empty(kind), struct, borrow(newStorage(kind), kind, struct.storage))
      end
      return list
   end
end

-- How each type of parameter is read. `@` is its word, and `#` its name.
local READERS = {
   dim = '@.number + 1', flag = '@.number ~= 0', text = 'text(present(@.pointer, "#"), 1):upper()',
   generator = 'generator(present(@.pointer, "#"))', sizes = 'sizes(present(@.pointer, "#"))',
   tensors = 'tensors(kind, present(@.pointer, "#"))',
}
local NUMBER = 'number(cast(doubles, words + $)[0])'

-- Arguments that are one struct, or have one storage, must be so here too.
local function readTensor(element, earlier)
   local sameStorage, sameTensor = '', ''
   for _, other in ipairs(earlier) do
      if other.element == element then
         sameStorage = sameStorage
            .. ('#Struct.storage == ?Struct.storage and ?Storage or '):gsub('%?', other.name)
         sameTensor = sameTensor .. ('#Struct == ?Struct and ? or '):gsub('%?', other.name)
      end
   end
   return ('local #Struct = cast(%sStruct, present(@.pointer, "#"))\n'
      .. 'local #Storage = %sborrow(#Spare, %sKind, #Struct.storage)\n'
      .. 'local # = %sview(#Tensor, #Struct, #Storage)')
      :format(element, sameStorage, element, sameTensor)
end

---@param call userdata the engine's struct, through which arguments and results pass
---@param kindNumber integer
---@param name string
---@param parameters string
---@param body string
---@return function
function engine.compile(call, kindNumber, name, parameters, body)
   local kind = kinds.list[kindNumber]
   local values = {call = cast(Engine, call), kind = kind, own = kind.Tensor.torch,
                   doubles = kinds.Double.pointer}
   for key, helper in pairs(HELPERS) do values[key] = helper end
   local before, after, tensors = {}, {}, {}
   for parameter, sort in parameters:gmatch('(%w+):(%w+)') do
      local element = sort:gsub('^out', ''):gsub('^tensor$', '')
      local read = 'local # = ' .. (READERS[sort] or NUMBER)
      if element == '' or kinds[element] then
         element = element == '' and kind.name or element
         values[element .. 'Kind'] = kinds[element]
         values[element .. 'Struct'] = structs.Tensors[kinds[element]]
         values[parameter .. 'Tensor'] = tensor.empty(kinds[element])
         values[parameter .. 'Spare'] = newStorage(kinds[element])
         read = readTensor(element, tensors)
         tensors[#tensors + 1] = {name = parameter, element = element}
         if sort:find('^out') then
            after[#after + 1] = ('giveBack(call, #Struct, #, #Storage)'):gsub('#', parameter)
         end
      end
      before[#before + 1] = read:gsub('@', 'words[$]'):gsub('%$', #before):gsub('#', parameter)
   end
   local result = body:match('^return (.*)')
   if result then
      body = ('local value = %s call.result = value == true and 1 or value or 0'):format(result)
   end
   local source = ('return function() begin(call) local words = call.arguments\n%s\n%s\n%s end')
      :format(concat(before, '\n'), body, concat(after, '\n'))
   return generate.run(name, source, values, nil, true)
end

return engine
