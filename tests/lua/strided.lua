-- Random views, and plain ways to read them, for comparing operations with reference loops.
local strided = {}

strided.TYPES = {'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double'}

-- One to three small sizes, one of which may be as large as `longest`.
function strided.sizes(longest)
   local sizes = {}
   for d = 1, math.random(3) do sizes[d] = math.random(4) end
   sizes[math.random(#sizes)] = math.random(longest)
   return sizes
end

-- A copy of `sizes` with one of them changed.
function strided.resized(sizes, dim, size)
   local changed = {unpack(sizes)}
   changed[dim] = size
   return changed
end

-- Whole numbers from `low` to `high`, in a view that may be transposed and narrowed.
function strided.random(type, sizes, low, high)
   local a, b, margin, outer = math.random(#sizes), math.random(#sizes), math.random(0, 1), {}
   for d, size in ipairs(sizes) do outer[d] = size + margin end
   outer[a], outer[b] = outer[b], outer[a]
   local t = torch[type .. 'Tensor'](unpack(outer)):transpose(a, b)
   for d, size in ipairs(sizes) do t = t:narrow(d, 1 + margin, size) end
   return t:apply(function() return math.random(low, high) end)
end

-- The vectors along `dim`, as lists of numbers.
function strided.lanes(t, dim)
   local moved = t:transpose(dim, t:dim()):contiguous()
   return moved:view(-1, t:size(dim)):totable()
end

function strided.elements(t)
   return t:dim() == 0 and {} or t:contiguous():view(-1):totable()
end

-- Calls `body(x, dim, type, sizes)` on random views of every type.
function strided.each(rounds, longest, low, high, body)
   for _, type in ipairs(strided.TYPES) do
      for _ = 1, rounds do
         local sizes = strided.sizes(longest)
         body(strided.random(type, sizes, low, high), math.random(#sizes), type, sizes)
      end
   end
end

return strided
