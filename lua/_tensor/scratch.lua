-- Working memory that all layers share.
local tensor = require '_tensor'

-- A larger request gets memory of its own, which the collector takes back.
local KEPT_ELEMENTS = 2 ^ 23

---Makes a buffer. Each call of the result returns a contiguous tensor with the sizes of `layout`
---and arbitrary contents, which is valid until the next call.
---@return fun(kind: Kind, layout: Layout): Tensor
local function scratch()
   local byKind = {}
   return function(kind, layout)
      local held = byKind[kind]
      if held and held._layout.count >= layout.count then
         return tensor.view(held, layout.packed)
      end
      held = tensor.blank(kind, layout)
      if layout.count <= KEPT_ELEMENTS then byKind[kind] = held end
      return held
   end
end

return scratch
