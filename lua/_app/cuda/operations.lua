-- What operations do differently on the device: their results stay there, and indices, masks and
-- the results of comparisons may be of any type, as they were in one version of cutorch or another.
local copy = require '_ops.copy'
local device = require '_app.cuda.device'
local kinds = require '_tensor.kinds'
local random = require '_app.cuda.random'
local tensor = require '_tensor'
local torch = require 'torch'
local declared = require('torch.declare').operations
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local ipairs, pairs, select, unpack, rawget = ipairs, pairs, select, unpack, rawget
local getmetatable, setmetatable = getmetatable, setmetatable
local adopt, nameOf, kindOf = device.adopt, device.nameOf, tensor.kindOf
local Byte, Long = kinds.Byte, kinds.Long
local HALF = 'torch.CudaHalfTensor'

-- Adapters. Each may replace entries of `given`, the arguments, and may return a function that
-- gets the results. Only tensors on the device are touched, so CPU code is as strict as ever. -----

local function retype(given, i, kind)
   if nameOf(given[i]) and kindOf(given[i]) then given[i] = device.cast(given[i], kind, true) end
end

local function indexAfterDimension(given)
   for i = 3, given.n do
      if rawtype(given[i - 1]) == 'number' then return retype(given, i, Long) end
   end
end

local function maskSecond(given) retype(given, 2, Byte) end
local function maskLast(given) retype(given, given.n, Byte) end

-- The call writes to a LongTensor, which is then copied to the tensor that was passed.
local function receiveIndices(given, i)
   local target = given[i]
   if not (kindOf(target) and nameOf(target)) or target._kind == Long then return nil end
   given[i] = tensor.empty(Long)
   return function(results)
      results[i] = copy.into(tensor.resize(target, given[i]._layout), given[i])
   end
end

local function indicesSecond(given) return kindOf(given[3]) and receiveIndices(given, 2) end
local function indicesFirst(given) return kindOf(given[2]) and receiveIndices(given, 1) end

local function floatingKind(given, first)
   for i = first, given.n do
      local kind = kindOf(given[i])
      if kind and kind.floating and nameOf(given[i]) then return kind end
   end
end

local function promote(given, first)
   local kind = floatingKind(given, first)
   for i = first, kind and given.n or 0 do
      if kindOf(given[i]) and given[i]._kind.integer then retype(given, i, kind) end
   end
end

local function promoteCompared(given) promote(given, math.max(1, given.n - 1)) end

local function become(t, promoted)
   t._kind = promoted._kind
   return setmetatable(tensor.set(t, promoted), getmetatable(promoted))
end

-- In `x:gt(0):cmul(y)` the mask receives the result, so it has to become a float tensor itself.
local function promoteOperands(given, isMethod)
   local first = given[1]
   promote(given, 1)
   if isMethod and given[1] ~= first then given[1] = become(first, given[1]) end
end

-- Early cutorch had floats alone, so it averaged masks, rounded indices and tested floats.
local function asFloats(given)
   if kindOf(given[1]) and given[1]._kind.integer and not kindOf(given[2]) then
      retype(given, 1, kinds.Float)
   end
end

local function asTruths(given)
   if kindOf(given[1]) and given[1]._kind ~= Byte then given[1] = given[1]:ne(0) end
end

local AVERAGES, TESTS = 'mean std var norm', 'all any'

local ADAPTERS, FLOATS_ONLY = {}, {}
for name, operation in pairs(declared) do
   if operation.method == 'inplace' and kinds.Float.Tensor[name] and not Long.Tensor[name] then
      ADAPTERS[name], FLOATS_ONLY[name] = asFloats, true
   end
end
for adapter, names in pairs{
   [indexAfterDimension] = 'index indexCopy indexAdd indexFill gather scatter',
   [maskSecond] = 'maskedFill maskedCopy',
   [maskLast] = 'maskedSelect',
   [asFloats] = AVERAGES,
   [asTruths] = TESTS,
   [indicesSecond] = 'max min sort topk kthvalue median mode',
   [indicesFirst] = 'multinomial',
   [promoteCompared] = 'lt le gt ge eq ne dot dist __add__ __sub__ __mul__',
   [promoteOperands] = 'add csub cmul cdiv cmax cmin addcmul addcdiv',
} do
   for name in names:gmatch('%S+') do ADAPTERS[name] = adapter end
end

-- Wrapping -----------------------------------------------------------------------------------

local function isOnGpu(value)
   return nameOf(value)
      or rawtype(value) == 'table' and not getmetatable(value) and nameOf(rawget(value, 1))
end

local function runsOnGpu(...)
   local hasTensor = false
   for i = 1, select('#', ...) do
      local value = select(i, ...)
      if isOnGpu(value) then return true end
      hasTensor = hasTensor or kindOf(value)
   end
   if hasTensor then return false end
   local count = select('#', ...)
   local named, onGpu = device.parse(count > 0 and select(count, ...))
   if named then return onGpu end
   return device.default
end

local function isFresh(result, given)
   for i = 1, given.n do
      if kindOf(given[i]) and given[i]._storage == result._storage then return false end
   end
   return true
end

local function placeOfResults(given)
   for i = 1, given.n do
      if isOnGpu(given[i]) == HALF then return 'half' end
   end
   return given[given.n] == HALF and 'half' or device.default == HALF and not isOnGpu(given[1])
      and 'half' or nil
end

local function pack(...) return {n = select('#', ...), ...} end

-- `torch.uniform()` and its kin give a number, which comes from the CPU whatever the default type.
local DRAWS = {rand = 'always', randn = 'always'}
for name in ([[uniform normal bernoulli cauchy exponential geometric logNormal random multinomial
   multinomialAlias_]]):gmatch('%S+') do
   DRAWS[name] = 'into a tensor'
end

local function call(action, ...) return action(...) end

local function wrap(holder, name, isMethod)
   local operation, adapter = holder[name], ADAPTERS[name]
   if not operation then return end
   holder[name] = function(...)
      if not runsOnGpu(...) then return operation(...) end
      local given, kind = pack(...), kindOf((...))
      local finish = adapter and adapter(given, isMethod)
      local run, now = operation, kindOf(given[1])
      if now ~= kind then
         -- The first argument chooses the implementation, which must be the floating type's.
         local class = ((now.floating or adapter == asTruths) and now or kind).Tensor
         run = (isMethod and class or class.torch)[name]
      end
      local draws = DRAWS[name] == 'always' or DRAWS[name] and kind
      local results = pack((draws and random.drawing or call)(run, unpack(given, 1, given.n)))
      if finish then finish(results) end
      local place = placeOfResults(given)
      for i = 1, results.n do
         if kindOf(results[i]) and isFresh(results[i], given) then adopt(results[i], place) end
      end
      return unpack(results, 1, results.n)
   end
end

local names = {}
for name in pairs(declared) do names[name] = true end
for name in ([[clone contiguous repeatTensor cat squeeze
   __add__ __sub__ __mul__ __div__ __mod__ __unm__]]):gmatch('%S+') do
   names[name] = true
end

local function asMask(key)
   return kindOf(key) and nameOf(key) and device.cast(key, Byte, true) or key
end

-- The CPU has `abs` only for wider types.
for _, kind in ipairs{Byte, kinds.Char, kinds.Short} do
   local function abs(result, source)
      if not nameOf(result) then fail('abs is not defined for a %s', kind.tensorName) end
      source = source or result
      return result:cmul(source, torch.sign(source))
   end
   kind.Tensor.abs = abs
   function kind.Tensor.torch.abs(result, source)
      return abs(source and result or result.new(), source or result)
   end
end

for name in pairs(names) do wrap(torch, name, false) end

for _, kind in ipairs(kinds.named('all')) do
   local Tensor = kind.Tensor
   for name in pairs(names) do wrap(Tensor, name, true) end
   for name in (AVERAGES .. ' ' .. TESTS):gmatch('%S+') do
      Tensor[name] = Tensor[name] or torch[name]
   end
   for name in pairs(kind.integer and FLOATS_ONLY or {}) do
      Tensor[name] = Tensor[name] or function(self, ...)
         if not nameOf(self) then fail('%s is not defined for a %s', name, kind.tensorName) end
         become(self, device.cast(self, kinds.Float, true))
         return self[name](self, ...)
      end
   end
   local index, assign = Tensor.__index, Tensor.__newindex
   function Tensor:__index(key) return index(self, asMask(key)) end
   function Tensor:__newindex(key, value) return assign(self, asMask(key), value) end
end
