-- The routines of the layers that pool, enlarge or pad planes.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local sampler = require 'nn.THNN.sampler'
local tensor = require '_tensor'
local ipairs, pairs, unpack, view = ipairs, pairs, unpack, tensor.view

local PLANAR, SOLID = 'kW kH dW dH padW padH', 'kT kW kH dT dW dH padT padW padH'
local DILATED = PLANAR .. ' dilationW dilationH ceil_mode'
local SOLID_DILATION = ' dilationT dilationW dilationH'
local FORWARD, BACKWARD = 'input output indices ', 'input gradOutput gradInput indices '

local function nothing() end

-- Until late 2016, and on GPUs, `indices` had the input's type.
local function withIndices(self, run)
   local given = self.indices
   run(self)
   if given and self.indices ~= given then
      copy.into(tensor.prepare(given, self.indices._layout), self.indices)
   end
end

local function earlyIndices(self, module)
   module.indices = module.indices or self.input.new()
   self.indices = module.indices
end

local function indexed(names, class, settings, around)
   return {names, class = class, settings = settings, around = around or withIndices,
           updateOutput = FORWARD .. '$', updateGradInput = BACKWARD .. '$', early = earlyIndices}
end

local function changed(family, fields)
   for name, value in pairs(fields) do family[name] = value end
   return family
end

-- The backward routines of 2016 are not told the window, so it is noted with the indices.
local windows = setmetatable({}, {__mode = 'k'})

local function withWindow(self, run, pass)
   if pass == 'updateOutput' then
      windows[self.indices] = {self.kT, self.kW, self.kH, self.ceil_mode}
   elseif not self.kW then
      self.kT, self.kW, self.kH, self.ceil_mode = unpack(windows[self.indices]
         or checks.fail(self, 'no forward pass wrote these indices; pool this input first'))
   end
   withIndices(self, run)
end

local function solidMax(name, dilation)
   return changed(indexed(name, nil, SOLID .. dilation .. ' ceil_mode', withWindow), {
      updateGradInput = BACKWARD .. '$ |' .. BACKWARD .. 'dT dW dH padT padW padH' .. dilation,
   })
end

local function adaptive(self, run)
   if self.gradOutput then
      self.H, self.W = unpack((select(3, layer.planesOf(self, self.gradOutput, 2))))
   end
   withIndices(self, run)
end

local function fractional(name, settings)
   return {
      name, settings = settings, around = withIndices, defaults = {newRandomPool = true},
      updateOutput = 'input output $ indices randomSamples',
      updateGradInput = 'input gradOutput gradInput $ indices',
   }
end

-- Only layers whose kernel is their stride can be unpooled.
local function unpooling(name, settings)
   return changed(indexed(name, nil, settings, function(self, run)
      self.pooling, self.kT, self.kW, self.kH = self, self.dT, self.dW, self.dH
      run(self)
   end), {defaults = {setParams = nothing, dW = 1, dH = 1}})
end

-- The backward routines that interpolate have no input, and the earliest have no sizes at all.
local function interpolating(names)
   return function(self, run)
      local known = self.output or self.gradOutput
      if not self.owidth then
         self.oheight, self.owidth = unpack((select(3, layer.planesOf(self, known, 2))))
      end
      if not self.input and self.iW then
         local sizes = {}
         for i, name in ipairs(names) do sizes[i] = layer.whole(self, name, 1) end
         tensor.prepare(self.gradInput, layouts.new(sizes))
      end
      self.input = self.input or self.gradInput
      run(self)
   end
end

-- nn.UpSampling would take one volume for a batch of images.
local function asVolumes(self, run)
   if checks.dimensions(self, self.input, 4, 5).dim == 5 then return run(self) end
   for _, name in ipairs{'input', 'gradOutput'} do
      local t = self[name]
      self[name] = t and view(t, layouts.prepend(1, t._layout.count, t._layout))
   end
   local result = run(self)
   tensor.setLayout(result, result._layout.tail)
end

-- nn.Max and nn.Min drop the dimension, which their indices keep.
local function extreme(name)
   local find = name:lower()
   return {name, isEarly = true, settings = 'indices dimension', passes = {
      updateOutput = function(self)
         local values, places = self.input[find](self.input, self.dimension)
         if values:dim() > 1 then values = values:select(self.dimension, 1) end
         copy.into(tensor.prepare(self.output, values._layout), values)
         copy.into(tensor.prepare(self.indices, places._layout), places)
      end,
      updateGradInput = function(self)
         local places = self.indices:long()
         copy.zero(tensor.prepare(self.gradInput, self.input._layout))
            :scatter(self.dimension, places, self.gradOutput:contiguous():viewAs(places))
      end,
   }}
end

---@type Family[]
return {
   indexed('TemporalMaxPooling', nil, 'kW dW'),
   changed(indexed('SpatialMaxPooling', nil, PLANAR .. ' ceil_mode'), {
      updateOutput = FORWARD .. '$ |' .. FORWARD .. DILATED,
      updateGradInput = BACKWARD .. '$ |' .. BACKWARD .. DILATED,
   }),
   indexed('SpatialDilatedMaxPooling', nil, DILATED),
   solidMax('VolumetricMaxPooling', ''),
   solidMax('VolumetricDilatedMaxPooling', SOLID_DILATION),
   changed(indexed('SpatialAdaptiveMaxPooling', nil, 'W H', adaptive),
           {updateGradInput = BACKWARD}),
   fractional('SpatialFractionalMaxPooling', 'outW outH poolSizeW poolSizeH'),
   fractional('VolumetricFractionalMaxPooling', 'outT outW outH poolSizeT poolSizeW poolSizeH'),
   unpooling('SpatialMaxUnpooling', 'owidth oheight'),
   unpooling('VolumetricMaxUnpooling', 'otime owidth oheight dT dW dH padT padW padH'),
   extreme('Max'), extreme('Min'),

   {
      'SpatialAveragePooling', settings = PLANAR .. ' ceil_mode count_include_pad',
      defaults = {divide = true},
      -- The routine summed until modules had this field.
      early = function(self, module) self.divide = module.divide ~= nil end,
   },
   {
      'VolumetricAveragePooling', settings = SOLID .. ' ceil_mode count_include_pad',
      updateOutput = 'input output $ | input output kT kW kH dT dW dH',
      updateGradInput = [[input gradOutput gradInput $
                        | input gradOutput gradInput kT kW kH dT dW dH]],
   },
   {'SpatialAdaptiveAveragePooling', settings = 'W H', around = adaptive,
    updateGradInput = 'input gradOutput gradInput'},
   {'FeatureLPPooling', settings = 'power width stride batch_mode',
    updateGradInput = 'gradOutput input output gradInput $'},

   {'SpatialUpSamplingNearest', settings = 'scale_factor', defaults = {setSize = nothing}},
   {'VolumetricUpSamplingNearest', class = 'UpSampling', settings = 'scale_factor',
    defaults = {setSize = nothing, mode = 'nearest'}, around = asVolumes},
   {
      'SpatialUpSamplingBilinear', defaults = {setSize = nothing},
      updateOutput = 'input output oheight owidth | input output',
      updateGradInput = [[gradOutput gradInput samples planes iH iW oheight owidth
                        | gradOutput gradInput]],
      around = interpolating{'samples', 'planes', 'iH', 'iW'},
   },
   {
      'VolumetricUpSamplingTrilinear', class = 'UpSampling', settings = 'odepth oheight owidth',
      updateGradInput = 'gradOutput gradInput samples planes iT iH iW $',
      defaults = {setSize = nothing, mode = 'linear'},
      around = interpolating{'samples', 'planes', 'iT', 'iH', 'iW'},
   },
   {
      'SpatialGridSamplerBilinear', class = 'Module', passes = sampler,
      updateOutput = 'input grid output',
      updateGradInput = 'input gradInput grid gradGrid gradOutput',
   },

   {'SpatialReflectionPadding SpatialReplicationPadding', settings = 'pad_l pad_r pad_t pad_b'},
   {'VolumetricReplicationPadding', settings = 'pleft pright ptop pbottom pfront pback'},
}
