-- Today's equal of each class that nn once had. They are not defined as classes, because programs
-- of the time define some of these names themselves.
local layouts = require '_tensor.layout'
local repairs = require 'torch.t7.old.fields'
local tensor = require '_tensor'
local ipairs, type = ipairs, type

---Each gives a module, or nil and the reason why not.
---@type table<string, fun(fields: table, parts: Parts): table?, string?>
local equals = {}

local function fitsKernel(fields, t)
   local count = 1
   for _, name in ipairs{'nInputPlane', 'nOutputPlane', 'kH', 'kW'} do
      count = count * (type(fields[name]) == 'number' and fields[name] or 0)
   end
   local layout = tensor.kindOf(t) and t._layout
   return count > 0 and layout and layout.contiguous and layout.count == count
end

equals['nn.ElementTable'] = function(fields, parts)
   local module = parts.module('nn.SelectTable', fields)
   parts.fieldsOf(module).gradInput = {}
   return module
end

equals['nn.L2Normalize'] = function(_, parts)
   return parts.module('nn.Normalize', {p = 2, eps = 0})
end

equals['nn.SpatialCrossLRN'] = function(fields, parts)
   return parts.module('nn.SpatialCrossMapLRN', fields)
end

equals['nn.SpatialDeconvolution'] = function(fields, parts)
   if not fitsKernel(fields, fields.weight) then
      return nil, 'has a weight that does not fit its kernel and planes'
   end
   local shape = layouts.new{fields.nInputPlane, fields.nOutputPlane, fields.kH, fields.kW}
   for _, name in ipairs{'weight', 'gradWeight'} do
      if fitsKernel(fields, fields[name]) then fields[name] = tensor.view(fields[name], shape) end
   end
   fields.adjW, fields.adjH = 0, 0
   return parts.module('nn.SpatialFullConvolution', fields)
end

equals['nn.VolumetricDeconvolution'] = function(fields, parts)
   repairs['nn.VolumetricFullConvolution'](fields)
   return parts.module('nn.VolumetricFullConvolution', fields)
end

return equals
