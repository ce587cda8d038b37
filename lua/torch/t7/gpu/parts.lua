-- Builds small nn modules from their fields alone, so that the inert reader can make them too.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local records = require 'torch.t7.records'
local tensor = require '_tensor'
local type = require('_host.userdata').type

---@param like table the fields of a module or criterion, whose element type the parts get
---@param make fun(class: string, fields: table): table gives an object or a record
---@return Parts
return function(like, make)
   local kind = tensor.kindOf(like.output) or tensor.kindOf(like.gradInput)
      or tensor.kindOf(like.weight)
   kind = kind and kind.floating and kind or kinds.Float

   ---@class Parts
   local parts = {}

   function parts.empty() return tensor.empty(kind) end

   function parts.fieldsOf(object)
      if records.sortOf(object) == 'object' then return object.fields end
      return type(object) == 'table' and object or {}
   end

   function parts.module(class, fields)
      fields = fields or {}
      fields.output, fields.gradInput = parts.empty(), parts.empty()
      fields._type, fields.train = kind.tensorName, like.train
      return make(class, fields)
   end

   function parts.sequence(modules) return parts.module('nn.Sequential', {modules = modules}) end

   function parts.swaps(pairs) return parts.module('nn.Transpose', {permutations = pairs}) end

   function parts.fork(modules)
      local fork = parts.module('nn.ConcatTable', {modules = modules})
      parts.fieldsOf(fork).output = {}
      return fork
   end

   ---Applies a module to the last dimension, or with a `rank` of 1 to all the elements at once.
   function parts.overRows(module, rank)
      rank = rank or 2
      return parts.module('nn.Bottle', {
         modules = {module}, nInputDim = rank, nOutputDim = rank, dimDelta = 0,
         inShape = tensor.new(kind, layouts.of(rank)),
         outShape = tensor.new(kind, layouts.of(rank)),
      })
   end

   function parts.join(dim, sampleDims)
      local join = parts.module('nn.JoinTable', {
         dimension = dim, nInputDims = sampleDims, size = memory.storage(kinds.Long, 0),
      })
      parts.fieldsOf(join).gradInput = {}
      return join
   end

   ---Adds zeros: before the elements if `count` is negative, else after them.
   function parts.padding(dim, count, sampleDims)
      return parts.module('nn.Padding', {
         dim = dim, pad = count, nInputDim = sampleDims, value = 0, index = 1,
         outputSize = memory.storage(kinds.Long, 0),
      })
   end

   function parts.likelihood(weights, sizeAverage)
      return make('nn.SpatialClassNLLCriterion', {
         weights = weights, sizeAverage = sizeAverage, output = 0, gradInput = parts.empty(),
         output_tensor = tensor.new(kind, layouts.of(1)),
         total_weight_tensor = tensor.new(kind, layouts.of(1)),
         target = tensor.new(kinds.Long, layouts.of(1)),
      })
   end

   return parts
end
