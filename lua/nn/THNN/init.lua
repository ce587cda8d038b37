-- Torch7's two C interfaces to its layers, which third-party modules call: `input.THNN` and the
-- earlier `input.nn`. A routine is made when first asked for; see `nn/THNN/routines.lua`.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local fail = require('_host.errors').fail
local ipairs, pcall, rawget, select = ipairs, pcall, rawget, select
local setmetatable, tostring, type = setmetatable, tostring, type

require 'nn.THNN.stock'

-- Extensions add their own routines to such a table, or replace ours.
local function filledFrom(maker)
   return {__index = function(routines, name)
      local routine = type(name) == 'string' and maker(name) or nil
      if routine then routines[name] = routine end
      return routine
   end}
end

local CURRENT = filledFrom(function(name) return require('nn.THNN.current')(name) end)
local EARLY = filledFrom(function(name)
   return require('nn.THNN.early')(name) or require('nn.THNN.resampling')[name]
end)

local THNN = {NULL = ffi.NULL}

-- The Cuda types have the routines of the types that stand for them.
THNN.kernels = setmetatable({}, {__index = function(kernels, name)
   local kind = kinds.byTensorName[name]
   return kind and rawget(kernels, kind.tensorName)
end})

for _, kind in ipairs(kinds.named('floating')) do
   local class, routines = kind.Tensor, setmetatable({}, CURRENT)
   class.THNN, THNN.kernels[kind.tensorName] = routines, routines
   class.nn = setmetatable(rawget(class, 'nn') or {}, EARLY)
end

-- The library's own symbols, such as THNN_FloatAbs_updateOutput, take a state first.
THNN.C = setmetatable({}, {__index = function(_, symbol)
   local stem, name = tostring(symbol):match('^THNN_(%u%l+)(.+)')
   if not stem then return kinds.Double.Tensor.THNN[symbol] end
   local routine = (THNN.kernels['torch.' .. stem .. 'Tensor'] or {})[name]
      or fail('THNN has no routine %s', symbol)
   return function(...) return routine(select(2, ...)) end
end})

function THNN.getState() return THNN.NULL end

---@param t? Tensor
---@return ffi.cdata*?
function THNN.optionalTensor(t) return t and t:cdata() or THNN.NULL end

---@param name string of a routine
---@param tensorName string
function THNN.runKernel(name, tensorName, ...)
   local routines = THNN.kernels[tensorName]
      or fail('Unsupported tensor type: %s', tostring(tensorName))
   local routine = routines[name]
      or fail("Function '%s' not found for tensor type '%s'.", tostring(name), tensorName)
   routine(...)
end

---The routines of a library whose symbols are named as THNN's, with its state supplied.
---@param library any
---@param names string[]
---@param stem string such as 'Float'
---@param getState fun(): any
---@return table<string, function>
function THNN.bind(library, names, stem, getState)
   local routines = {}
   for _, name in ipairs(names) do
      local symbol = 'THNN_' .. stem .. name
      local isFound, found = pcall(function() return library[symbol] end)
      if isFound then
         routines[name] = function(...) found(getState(), ...) end
      else
         print('not found: ' .. symbol .. found)
      end
   end
   return routines
end

return setmetatable(THNN, {__index = kinds.Double.Tensor.THNN})
