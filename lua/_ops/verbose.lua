-- MKLTORCH_VERBOSE=1: says which back end runs each operation and shape, once.
local kindOf = require('_tensor').kindOf
local concat, stderr = table.concat, io.stderr

local said = {}

local function title(operation)
   local formula = operation.formula
   if not formula then return operation.name end
   local text = formula[2]:gsub('%s+', ' '):match('^ ?(.-) ?$')
   return ("%s%s '%s'"):format(operation.name, formula[3] and ' ' .. formula[3] or '', text)
end

local function operands(call)
   local shapes = {}
   for i = 1, call.n do
      local kind = kindOf(call[i])
      if kind then
         local layout = call[i]._layout
         shapes[#shapes + 1] =
            kind.name .. ' ' .. layout.shape .. (layout.contiguous and '' or ' strided')
      end
   end
   return concat(shapes, ', ')
end

---@type Watcher
return function(call, proceed)
   local result = proceed()
   local line = ('%s (%s) runs on %s'):format(title(call.operation), operands(call),
                                              call.backEnd.name)
   if not said[line] then stderr:write('mkltorch: ', line, '\n') end
   said[line] = true
   return result
end
