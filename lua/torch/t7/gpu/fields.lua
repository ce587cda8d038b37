-- Makes the fields of a module or criterion that was saved on a GPU fit for the CPU.
local arrays = require 'torch.t7.arrays'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local rawtype = require('_host.userdata').rawtype
local next, getmetatable, rawget, rawset = next, getmetatable, rawget, rawset

local Byte, Int, Long, Float, Half = kinds.Byte, kinds.Int, kinds.Long, kinds.Float, kinds.Half

-- Buffers that a GPU module keeps in floats or longs, and the types that the CPU code expects.
local WHOLE = {
   {'Pooling$', {indices = Long}},
   {'^nn%.LookupTable', {_input = Long, _count = Int}},
   {'^nn%.M[ai][xn]$', {_indices = Long}},
   {'^nn%.Normalize$', {_indices = Long}},
   {'^nn%.CM[ai][xn]Table$', {mask = Byte}},
   {'ClassNLLCriterion$', {target = Long}},
   {'^nn%.CosineEmbeddingCriterion$', {_idx = Byte}},
   {'^nn%.MaskedSelect$', {_maskIndices = Long, _maskIndexBuffer = Long, _gradMask = Byte}},
   {'^nn%.OneHot$', {_input = Long, _single = Long}},
   {'^nn%.Kmeans$', {_minIndx = Long}},
}

local function retypeBuffers(name, fields)
   for i = 1, #WHOLE do
      for field, kind in next, name:find(WHOLE[i][1]) and WHOLE[i][2] or {} do
         local held = tensor.kindOf(rawget(fields, field))
         -- Only a real buffer is copied: an expanded view could ask for any amount of memory.
         if held and held ~= kind and fields[field]._layout.contiguous then
            fields[field] = copy.clone(fields[field], kind)
         end
      end
   end
end

local function renameTypes(fields)
   for key, value in next, fields do
      local class = arrays.classes[value]
      if class and class.onGpu and class.isTensor then
         rawset(fields, key, (class.kind == Half and Float or class.kind).tensorName)
      end
   end
end

-- Whole storages are converted, once each, so tensors that shared memory still do.
local function widened(t, done)
   local storage = t._storage
   if storage._size == 0 then return tensor.empty(Float) end
   done[storage] = done[storage]
      or copy.clone(tensor.wrap(Half, storage, 0, layouts.of(storage._size)), Float)._storage
   done[t] = done[t] or tensor.wrap(Float, done[storage], t._offset, t._layout)
   return done[t]
end

-- The CPU cannot compute in half precision.
local function widenAll(fields, done)
   local pending = {fields}
   while pending[1] do
      local holder = table.remove(pending)
      for key, value in next, holder do
         if tensor.kindOf(value) == Half then
            rawset(holder, key, widened(value, done))
         elseif rawtype(value) == 'table' and not getmetatable(value) and not done[value] then
            done[value], pending[#pending + 1] = true, value
         end
      end
   end
end

---@param reader Reader one that has met a GPU tensor
---@param name string the class
---@param fields table changed in place, if they belong to a network
---@param header? any what the class writes before them
return function(reader, name, fields, header)
   local isLayer = rawget(fields, 'gradInput') ~= nil or rawget(fields, '_type') ~= nil
   if not (isLayer or name:find('^nn') or name:find('^cudnn%.')) then return end
   if reader.sawGpu[Half] then
      reader.widened = reader.widened or {}
      widenAll(fields, reader.widened)
   end
   renameTypes(fields)
   if rawtype(header) == 'table' then renameTypes(header) end
   retypeBuffers(name, fields)
end
