-- `nn.utils`: operations on nests, which are tensors or tables of nests.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local nn = require 'nn.namespace'
local retype = require 'nn.retype'
local tensor = require '_tensor'
local torch = require 'torch'
local describe = require('nn.checks').describe
local fail = require('_host.errors').fail
local ipairs, pairs, select, tostring, insert = ipairs, pairs, select, tostring, table.insert
local isTensor, kindOf, typeOf = torch.isTensor, tensor.kindOf, torch.type

local utils = {}
nn.utils = utils

local function wholeStorage(kind, storage)
   return tensor.wrap(kind, storage, 0, layouts.new{storage._size})
end

-- Whole storages are converted, once each, so tensors that shared memory still do.
local function convertTensor(source, kind, cache)
   local storage = source._storage
   if storage == source._kind.nothing then return tensor.empty(kind) end
   if not cache[storage] then
      cache[storage] = memory.storage(kind, storage._size, true)
      copy.into(wholeStorage(kind, cache[storage]), wholeStorage(source._kind, storage))
   end
   return tensor.wrap(kind, cache[storage], source._offset, source._layout)
end

---Converts every tensor in tables, modules and criteria, which are changed in place.
---@param value any
---@param name string such as 'torch.FloatTensor'
---@param cache? table pass the same one to several calls to keep the sharing between them
---@return any converted
function utils.recursiveType(value, name, cache)
   local kind = kinds.ofTensorClass[torch.getmetatable(name)]
   if not kind then
      local hint = tostring(name):find('^torch%.Cuda') and ': mkltorch-lua runs on the CPU, where '
         .. "it comes with `require 'cunn'` under `th --cuda-on-cpu`"
      fail('type: there is no tensor type named %s%s', tostring(name), hint or '')
   end
   cache = cache or {}
   return retype(value, name, cache, function(t)
      if t._kind == kind then return t end
      cache[t] = cache[t] or convertTensor(t, kind, cache)
      if cache[t]._kind ~= kind then
         fail('type: this cache was already used to convert to another type than %s', name)
      end
      return cache[t]
   end)
end

local function notNests(caller, a, b)
   fail('%s: expecting nested tensors or tables, got %s and %s', caller, describe(a), describe(b))
end

-- Makes `walk(target, source, extra)`, which gives `target` the structure of `source` and lets
-- `leaf` make each of its tensors.
local function pairwise(leaf, prunes)
   local function walk(target, source, extra)
      if typeOf(source) ~= 'table' then return leaf(target, source, extra), source end
      if typeOf(target) ~= 'table' then target = {target} end
      for key, entry in pairs(source) do target[key] = walk(target[key], entry, extra) end
      if prunes then
         for key in pairs(target) do
            if not source[key] then target[key] = nil end
         end
      end
      return target, source
   end
   return walk
end

local function resized(target, source, caller)
   if not isTensor(source) then notNests(caller, target, source) end
   return tensor.resize(isTensor(target) and target or source.new(), source._layout)
end

---@type fun(target: any, source: Tensor|table): Tensor|table, Tensor|table
utils.recursiveResizeAs = pairwise(function(target, source)
   return resized(target, source, 'recursiveResizeAs')
end, true)

---@type fun(target: any, source: Tensor|table): Tensor|table, Tensor|table
utils.recursiveCopy = pairwise(function(target, source)
   return resized(target, source, 'recursiveCopy'):copy(source)
end)

local accumulate = pairwise(function(target, source, scale)
   if not (isTensor(target) and isTensor(source)) then notNests('recursiveAdd', target, source) end
   return target:add(scale, source)
end)

---@param target Tensor|table
---@param scale? number may be left out
---@param source Tensor|table
---@return Tensor|table target
---@return Tensor|table source
function utils.recursiveAdd(target, scale, source)
   if not source then scale, source = 1, scale end
   return accumulate(target, source, scale or 1)
end

---@param nest Tensor|table
---@param value number
---@return Tensor|table nest
function utils.recursiveFill(nest, value)
   if isTensor(nest) then return nest:fill(value) end
   if typeOf(nest) ~= 'table' then
      fail('recursiveFill: expecting a tensor or a table of them, got %s', describe(nest))
   end
   for _, entry in pairs(nest) do utils.recursiveFill(entry, value) end
   return nest
end

---`([view,] source, [dim])`: a view of `source` with a dimension of size 1 at `dim`.
---@param ... Tensor|integer
---@return Tensor view
function utils.addSingletonDimension(...)
   local view, source, dim = ...
   if select('#', ...) < 3 then view, source, dim = nil, view, source end
   if not kindOf(source) or view ~= nil and not kindOf(view) then
      fail('addSingletonDimension: tensor expected, got %s',
           describe(kindOf(source) and view or source))
   end
   local sizes, strides = layouts.lists(source._layout)
   dim = dim or 1
   if #sizes == 0 or not (sizes[dim] or dim == #sizes + 1) then
      fail('addSingletonDimension: invalid dimension: %s for %s', tostring(dim), describe(source))
   end
   insert(sizes, dim, 1)
   insert(strides, dim, 1)
   local result = tensor.view(source, layouts.new(sizes, strides))
   return view and view:set(result) or result
end

---@param output? Tensor
---@param input Tensor copied only if it is not contiguous
---@param ... integer|Storage the sizes
---@return Tensor output
function utils.contiguousView(output, input, ...)
   return (output or input.new()):view(input:contiguous(), ...)
end

---Empties the named fields: tensors in place, tables by replacement, and the rest become nil.
---@param module table
---@param ... string|string[] the names, or one list of them
---@return table module
function utils.clear(module, ...)
   for _, name in ipairs(typeOf((...)) == 'table' and ... or {...}) do
      local value = module[name]
      if isTensor(value) then
         value:set()
      elseif value then
         module[name] = typeOf(value) == 'table' and {} or nil
      end
   end
   return module
end

return utils
