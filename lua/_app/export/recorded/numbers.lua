-- Stand-ins for the Lua numbers that a layer takes from its data, as in `x:div(x:max())`.
--
-- Each holds a tensor of one element, so arithmetic on it is recorded. Whatever could let the data
-- choose a path is refused. They are cdata, because only then does `==` with a number reach a
-- metamethod.
local construct = require 'torch.construct'
local copy = require '_ops.copy'
local errors = require '_host.errors'
local ffi = require 'ffi'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local operations = require '_ops'
local pointers = require 'torch.pointers'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, pairs, rawget, rawset, select, type = ipairs, pairs, rawget, rawset, select, type
local unpack, kindOf = unpack, tensor.kindOf

local numbers = {}

local OPERATORS = {
   __add = 'x + y', __sub = 'x - y', __mul = 'x * y', __div = 'x / y', __pow = 'x ^ y',
   __mod = 'x - y * floor(x / y)',
}
local FUNCTIONS = 'abs acos asin atan ceil cos cosh exp floor log sin sinh sqrt tan tanh'
local PAIRS = {atan2 = 'atan2(x, y)', max = 'max(x, y)', min = 'min(x, y)', pow = 'x ^ y'}
-- These hand their numbers to a formula or a product unchanged.
local CONSUMERS = [[add addbmm addcdiv addcmul addmm addmv addr baddbmm clamp cmax cmin csub div eq
   fill ge gt le lerp lt maskedFill mul ne pow]]
local METAMETHODS = '__add __sub __mul __div __mod'

local session, cells, firstPlace, marks

local meta, Number = {}, nil

local function isNumber(value) return type(value) == 'cdata' and ffi.istype(Number, value) end
local function cell() return tensor.blank(kinds.Double, layouts.of(1)) end

local function standIn(t)
   cells[#cells + 1], firstPlace = t, firstPlace or errors.place()
   return Number(#cells)
end

local function cellOf(value)
   return isNumber(value) and cells[value.index] or copy.fill(cell(), value)
end

-- While a call's arguments are computed, its function waits in the caller's first nameless slot.
-- Later slots may hold anything that earlier calls left there.
local function isAsserting()
   local frame, level = errors.userFrame()
   for slot = 1, frame and math.huge or 0 do
      local name, value = debug.getlocal(level, slot)
      if not name or name == '(*temporary)' then return rawequal(value, assert) end
   end
   return false
end

-- The value of one side of a comparison.
local function tested(value)
   if not isNumber(value) then return value end
   local t, recording = cells[value.index], session.recording
   if not isAsserting() then
      if session:varies(t, true) then
         session:refuse('its path depends on the data: it tests a number that it took from a '
            .. 'tensor, or drew at random')
      end
      recording.testsWeights = true
   end
   return session:unrecorded(function() return t[1] end)
end

function meta.__eq(a, b)
   return type(a) ~= 'nil' and type(b) ~= 'nil' and tested(a) == tested(b)
end
function meta.__lt(a, b) return tested(a) < tested(b) end
function meta.__le(a, b) return tested(a) <= tested(b) end

local function computing(parameters, text)
   local kernel, isBinary = map(parameters, text), parameters ~= 'x'
   return function(x, y)
      local result = cell()
      kernel(result, cellOf(x), isBinary and cellOf(y) or nil)
      return standIn(result)
   end
end

-- A marked number goes through the call in place of the stand-in, and is found again in its steps.
local function consuming(original)
   return function(...)
      local arguments, count, wanted = {...}, select('#', ...), nil
      for i = 1, count do
         if isNumber(arguments[i]) then
            marks, wanted = marks + 1, wanted or {}
            local mark = 0.5 + marks / 2 ^ 22
            wanted[mark], arguments[i] = numbers.describe(arguments[i]), mark
         end
      end
      if not wanted then return original(...) end
      local steps, found = session.recording.steps, {}
      local first = #steps + 1
      local result = original(unpack(arguments, 1, count))
      for position = first, #steps do
         local given = steps[position].arguments
         for i = 1, given.n do
            if wanted[given[i]] then found[given[i]], given[i] = true, wanted[given[i]] end
         end
      end
      for mark in pairs(wanted) do
         if not found[mark] then session:refuse('it uses a number from the data as an integer') end
      end
      for _, t in ipairs{arguments[1], result} do
         if kindOf(t) and session.tracked[t._storage] then session:vary(t) end
      end
      return result
   end
end

for name, text in pairs(OPERATORS) do
   local compute = computing('x, y', text)
   meta[name] = function(a, b)
      return (kindOf(b) and rawget(b._kind.Tensor, name) or compute)(a, b)
   end
end
meta.__unm = computing('x', '-x')
Number = ffi.metatype(ffi.typeof('struct { int index; }'), meta)

local REDUCTIONS = {
   ['blas.dot'] = fold('x, y', 'x * y', 'sum'), ['reduce.sumOfSquares'] = fold('x', 'x * x', 'sum'),
   ['indexed.item'] = copy.into,
}

local function reduced(call)
   local result, name = cell(), call.operation.name
   if name == 'fold' then
      call.operation.call(result, unpack(call, 2, call.n))
   elseif name:find('^sampling%..*Number$') then
      operations.find(name:sub(1, -#'Number' - 1))(result, unpack(call, 1, call.n))
   elseif REDUCTIONS[name] then
      REDUCTIONS[name](result, unpack(call, 1, call.n))
   else
      return nil
   end
   return standIn(result)
end

local function isRecorded(t) return not session.isInOperation and session:varies(t) end

-- If a key names one element, the key that gives a view of it.
local function rangesOf(t, key)
   if isNumber(key) then session:refuse('its path depends on the data: it indexes with it') end
   local indices = type(key) == 'number' and {key} or type(key) == 'table' and key
   if not (indices and #indices == t._layout.dim) then return nil end
   local ranges = {}
   for d, index in ipairs(indices) do
      if type(index) ~= 'number' then return nil end
      ranges[d] = {index}
   end
   return ranges
end

local function indexing(original)
   return function(t, key)
      local ranges = rangesOf(t, key)
      if not (ranges and isRecorded(t)) then return original(t, key) end
      return standIn(copy.into(cell(), original(t, ranges)))
   end
end

-- Setting one element is no operation, but filling a view of it is.
local function assigning(original)
   local consume = consuming(original)
   return function(t, key, value)
      local ranges = rangesOf(t, key)
      return consume(t, isNumber(value) and ranges or key, value)
   end
end

-- A copy of a nest of lists with zeros for its stand-ins. `found` gets the indices of each.
local function withoutStandIns(value, found, indices)
   if isNumber(value) then
      found[#found + 1] = {indices = {unpack(indices)}, number = value}
      return 0
   end
   if type(value) ~= 'table' or #indices > layouts.MAX_DIM then return value end
   local list, depth = {}, #indices + 1
   for i = 1, #value do
      indices[depth] = i
      list[i] = withoutStandIns(rawget(value, i), found, indices)
   end
   indices[depth] = nil
   return list
end

local function constructing(original)
   return function(kind, ...)
      if type((...)) ~= 'table' then return original(kind, ...) end
      local found = {}
      local t = original(kind, withoutStandIns((...), found, {}))
      for _, each in ipairs(found) do t[each.indices] = each.number end
      return t
   end
end

local function listing(original)
   local function list(t)
      local entries = {}
      for i = 1, t._layout.length do entries[i] = t._layout.dim > 1 and list(t[i]) or t[i] end
      return entries
   end
   return function(t) return (kindOf(t) and isRecorded(t) and list or original)(t) end
end

local function norming(original)
   return function(t, ...)
      if select('#', ...) > 1 or kindOf(...or 2) or not isRecorded(t) then
         return original(t, ...)
      end
      return standIn(copy.into(cell(), original(t:contiguous():view(-1), ... or 2, 1)))
   end
end

local function calculating(compute)
   return function(original)
      return function(...)
         local x, y = ...
         if not (isNumber(x) or isNumber(y)) or select('#', ...) > 2 then return original(...) end
         return compute(x, y)
      end
   end
end

-- THNN only turns `cdata()` back into its tensor, so a token will do. C would refuse one.
local tokens = setmetatable({}, {__mode = 'k'})

local function tokenising(original)
   return function(t)
      if session.isInOperation or not session.tracked[t._storage] then return original(t) end
      local token = {}
      tokens[token] = t
      return token
   end
end

local function resolving(original)
   return function(value) return tokens[value] or original(value) end
end

local function patchAll(patch)
   local holders = {torch}
   patch(pointers, 'tensorOf', resolving)
   patch(construct, 'tensor', constructing)
   for _, kind in ipairs(kinds.named('all')) do
      holders[#holders + 1] = kind.Tensor
      patch(kind.Tensor, '__index', indexing)
      patch(kind.Tensor, '__newindex', assigning)
      patch(kind.Tensor, 'cdata', tokenising)
      patch(kind.Tensor, 'totable', listing)
      for name in METAMETHODS:gmatch('%S+') do patch(kind.Tensor, name, consuming) end
   end
   -- A compiled nnx has replaced these with C, which cannot be recorded.
   for name, routine in pairs(require 'nn.THNN.resampling') do
      for _, kind in ipairs(kinds.named('floating')) do
         patch(kind.Tensor.nn, name, function() return routine end)
      end
   end
   for _, holder in ipairs(holders) do
      patch(holder, 'norm', norming)
      for name in CONSUMERS:gmatch('%S+') do patch(holder, name, consuming) end
   end
   for name in FUNCTIONS:gmatch('%S+') do
      local around = calculating(computing('x', name .. '(x)'))
      patch(math, name, around)
      patch(torch, name, around)
   end
   for name, text in pairs(PAIRS) do patch(math, name, calculating(computing('x, y', text))) end
end

---The view of a stand-in, which has no dimensions; nil for anything else.
---@param value any
---@return View?
function numbers.describe(value)
   if not isNumber(value) then return nil end
   local view = session:describe(cells[value.index])
   view.size, view.stride = {}, {}
   return view
end

---Runs `body`, in which tensors give stand-ins for the numbers that the recorder would refuse.
---@param recorder RecordingSession
---@param body fun(): any
---@return any
function numbers.during(recorder, body)
   local patches = {}
   session, cells, firstPlace, marks, recorder.onNumber = recorder, {}, nil, 0, reduced
   patchAll(function(holder, name, around)
      if type(holder[name]) ~= 'function' then return end
      patches[#patches + 1] = {holder, name, rawget(holder, name)}
      rawset(holder, name, around(holder[name]))
   end)
   local ok, result = pcall(body)
   for i = #patches, 1, -1 do rawset(unpack(patches[i], 1, 3)) end
   session, cells = nil, nil
   if ok then return result end
   if firstPlace and not recorder.refusal then
      result = ('%s: cannot record this: it takes a number from the data, and needs its value (%s)')
         :format(firstPlace, tostring(result):match('[^\n]*'))
   end
   error(result, 0)
end

return numbers
