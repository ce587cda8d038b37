-- `apply`, `map` and `map2`: a script's function over each element, in row-major order.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local generate = require '_kernel.generate'
local layouts = require '_kernel.layout'
local tensor = require '_kernel.tensor'
local variants = require '_kernel.variants'
local fail = require('_host.errors').fail
local getinfo, type, tonumber = debug.getinfo, type, tonumber

local methods = {}

-- The callback may resize a storage, so its pointer and size are read for each element.
local LOOP = [[
return function(f, n <<1,$count:, t@>>)
   local load, store = t1._kind.load, t1._kind.store
   <<1,$count:local s@, o@, rows@, d@ = check(t@), t@._offset, rowsOf(t@._layout, n), t@._layout.runStep >>
   for row = 0, rows1.count - 1 do
      <<1,$count:local start@ = o@ + offset(rows@, row) >>
      for i = 0, n - 1 do
         <<1,$count:local i@ = start@ + i * d@ if i@ >= s@._size then outgrown(t@) end >>
         local value = f(load(s1._data, i1) <<2,$count:, load(s@._data, i@)>>)
         if value then
            if i1 >= s1._size then outgrown(t1) end
            store(s1._data, i1, tonumber(value) or refuse(value))
         end
      end
   end
end]]

local VALUES = {
   check = tensor.check, outgrown = tensor.outgrown, rowsOf = layouts.rows, offset = layouts.offset,
   tonumber = tonumber,
   refuse = function(value)
      fail('the given function should return a number or nil, got %s', arguments.describe(value))
   end,
}

-- A long loop gets code of its own for each callback, so that its trace inlines that callback.
local OWN_LOOP_FROM = 2048
local loops = variants.lazy(function(key)
   return generate.run('apply', LOOP, VALUES, {count = key:sub(1, 1)})
end)

local function run(name, count, f, t1, t2, t3)
   local layout = arguments.tensor(t1, name)._layout
   local n = layout.runLength
   for i = 2, count do
      local other = arguments.tensor(i == 2 and t2 or t3, name, t1._kind)
      if other._layout.count ~= layout.count then
         fail('%s: size mismatch, %s and %s', name, layout.shape, other._layout.shape)
      end
      if n > 0 then n = variants.commonLength(n, other._layout.runLength) end
   end
   if type(f) ~= 'function' and not (getmetatable(f) or {}).__call then
      fail('%s: expected a function, got %s', name, arguments.describe(f))
   end
   if n == 0 then return t1 end
   local site = layout.count >= OWN_LOOP_FROM and type(f) == 'function' and getinfo(f, 'S')
   loops[count .. (site and site.short_src .. site.linedefined or '')](f, n, t1, t2, t3)
   return t1
end

function methods:apply(f) return run('apply', 1, f, self) end
function methods:map(other, f) return run('map', 2, f, self, other) end
function methods:map2(second, third, f) return run('map2', 3, f, self, second, third) end

addMethods(methods)

return methods
