-- `input.THNN.Name_pass(input:cdata(), ...)`. The lists of arguments changed from 2016 to 2017,
-- and a call is matched to one by its length, and then by its types.
local forms = require 'nn.THNN.forms'
local pointers = require 'torch.pointers'
local routineNamed = require 'nn.THNN.routines'
local fail = require('_host.errors').fail
local ipairs, select = ipairs, select

-- The exporter replaces `pointers.tensorOf` while it records.
local function tensorOf(value) return pointers.tensorOf(value) end

local function formFor(known, count, values)
   local found
   for i = 1, #known do
      if known[i].count == count and (not found or forms.read(found, values, tensorOf, {})) then
         found = known[i]
      end
   end
   return found or count < known[1].count and known[1]
end

-- The first tensor after the input is nearly always one that the calling module owns.
local function ownerPosition(form)
   for _, entry in ipairs(form) do
      local field = entry.field
      if entry.sort == 'tensor' and not entry.isOptional and field ~= 'input'
         and field ~= 'gradOutput' and field ~= 'target' then
         return entry.position
      end
   end
   return 1
end

---@param name string
---@return function?
return function(name)
   local routine, known = routineNamed(name), {}
   if not routine or routine.family.isEarly then return nil end
   for i, text in ipairs(routine.forms) do
      known[i] = forms.parse(text)
      known[i].owner = ownerPosition(known[i])
   end
   return function(...)
      local count, values = select('#', ...), {...}
      local form = formFor(known, count, values)
         or fail('THNN.%s: expected %d arguments, got %d', name, known[1].count, count)
      local key = tensorOf(values[form.owner]) or routine
      local self = routine.begin(key)
      local misfit = forms.read(form, values, tensorOf, self)
      if misfit then
         fail('THNN.%s: %s', name, forms.complaint(misfit, values, "a tensor's cdata()"))
      end
      routine.finish(self, key)
   end
end
