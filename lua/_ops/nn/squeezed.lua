-- A convolution as a plainer one on the same memory. Neighbouring dimensions along which the window
-- is one element are joined, and those of one element go. So a 3x1x1 filter on volumes is 3x1 on
-- pictures, and columns of one element's width are rows.
local geometry = require '_tensor.geometry'
local ipairs, insert, min, pairs, unpack = ipairs, table.insert, math.min, pairs, unpack

local POINT = {input = 1, output = 1, kernel = 1, stride = 1, pad = 0, dilation = 1}

local function isElementwise(g, d)
   return g.kernel[d] == 1 and g.pad[d] == 0 and g.input[d] == g.output[d]
      and (g.stride[d] == 1 or g.input[d] == 1)
end

local function squeeze(g)
   local new = {batch = g.batch, inputPlanes = g.inputPlanes, outputPlanes = g.outputPlanes,
                groups = g.groups}
   for name in pairs(POINT) do new[name] = {} end
   for d, size in ipairs(g.input) do
      local last = #new.input
      if isElementwise(g, d) and last > 0 and isElementwise(new, last) then
         new.input[last], new.output[last] = new.input[last] * size, new.output[last] * size
      elseif not (isElementwise(g, d) and size == 1) then
         for name in pairs(POINT) do insert(new[name], g[name][d]) end
      end
   end
   while #new.input < 2 do
      for name, value in pairs(POINT) do insert(new[name], 1, value) end
   end
   return geometry.new(new)
end

-- A list, which is empty if nothing is gained.
local plainerOf = geometry.memoised(function(g)
   -- Most layers stop here, which counts when every picture has a new size.
   if g.rank > 1 and min(unpack(g.kernel)) > 1 then return {} end
   local new = squeeze(g)
   return {new.rank == 2 and new ~= g and new or nil}
end)

---@param pictures table `_ops.nn.convolution`
---@return ConvolutionMethod
return function(pictures)
   local squeezed = {name = 'squeezed'}

   function squeezed.suits(_, g) return plainerOf(g)[1] ~= nil end

   function squeezed.forward(g, output, input, weight, bias)
      pictures.forward(plainerOf(g)[1], output, input, weight, bias)
   end

   function squeezed.backwardData(g, gradInput, gradOutput, weight)
      pictures.backwardData(plainerOf(g)[1], gradInput, gradOutput, weight)
   end

   function squeezed.backwardWeights(g, gradWeight, input, gradOutput, scale)
      pictures.backwardWeights(plainerOf(g)[1], gradWeight, input, gradOutput, scale)
   end

   return squeezed
end
