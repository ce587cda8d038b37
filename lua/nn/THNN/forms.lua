-- Lists of arguments, written as the fields that they become: `input output bias? _ kW ceil_mode`.
-- A name says whether it is a tensor, a flag or a number. `?` marks a tensor that may be NULL,
-- and `_` is scratch memory of Torch7's, or another argument that we have no use for.
local arguments = require 'torch.arguments'
local tonumber, type = tonumber, type

local forms = {}

local function setOf(names)
   local set = {}
   for name in names:gmatch('%S+') do set[name] = true end
   return set
end

local TENSORS = setOf [[
   input output gradOutput gradInput target loss weights total_weight_tensor isTarget noise
   weight bias gradWeight gradBias finput connTable indices randomSamples grid gradGrid addBuffer
   running_mean running_var save_mean save_std lastInput keys values sizes normalizedValues]]
local FLAGS = setOf [[
   inplace train sizeAverage ceil_mode count_include_pad featFirst batch_mode
   shouldScaleGradByFreq]]

---@class Form
---@field count integer
---@field [integer] {field: string, position: integer, sort: string, isOptional: boolean}

---@param text string
---@return Form
function forms.parse(text)
   local form = {count = 0}
   for field, mark in text:gmatch('([%w_]+)(%??)') do
      form.count = form.count + 1
      if field ~= '_' then
         form[#form + 1] = {
            field = field, position = form.count, isOptional = mark == '?',
            sort = TENSORS[field] and 'tensor' or FLAGS[field] and 'flag' or 'number',
         }
      end
   end
   return form
end

---Turns arguments into fields.
---@param form Form
---@param values any[]
---@param tensorOf fun(value: any): Tensor?
---@param fields table
---@return table? misfit the first entry of the form whose argument is wrong
function forms.read(form, values, tensorOf, fields)
   for i = 1, #form do
      local entry = form[i]
      local given, value = values[entry.position]
      if entry.sort == 'flag' then
         value = given ~= nil and given ~= false and given ~= 0
      elseif entry.sort == 'number' then
         value = type(given) == 'boolean' and (given and 1 or 0) or tonumber(given)
      elseif given ~= nil then
         value = tensorOf(given)
      end
      if value == nil and not (entry.isOptional and given == nil) then return entry end
      fields[entry.field] = value
   end
end

---@param misfit table from `forms.read`
---@param values any[]
---@param tensorWords string
---@return string
function forms.complaint(misfit, values, tensorWords)
   return ('expected %s as argument %d (%s), got %s'):format(
      misfit.sort == 'tensor' and tensorWords or 'a number', misfit.position, misfit.field,
      arguments.describe(values[misfit.position]))
end

return forms
