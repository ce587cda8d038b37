-- `apply`, `map` and `map2`: a script's function over each element, in row-major order.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local backlog = require '_tensor.backlog'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local getinfo, getmetatable, type, tonumber = debug.getinfo, getmetatable, type, tonumber

local methods = {}

-- The callback may resize a storage, which moves it, or open the backlog. Compiled code hoists
-- the tests for those.
local LOOP = [[
return function(f, n <<1,$count:, t@>>)
   local load, store = t1._kind.load, t1._kind.store
   <<1,$count:local v@, s@ = view(t@, t@._layout), t@._storage >>
   <<1,$count:local rows@, d@ = rowsOf(t@._layout, n), t@._layout.runStep >>
   for row = 0, rows1.count - 1 do
      <<1,$count:local start@ = offset(rows@, row) >>
      <<1,$count:local p@, a@ = pointer(v@) + start@, s@._address >>
      for i = 0, n - 1 do
         local value = f(<<1,1:$element>> <<2,$count:, $element>>)
         settle()
         <<1,$count:if s@._address ~= a@ then p@, a@ = pointer(v@) + start@, s@._address end >>
         if value then $store end
      end
   end
   keep(<<1,$count:s@, >> nil)
end]]

local VALUES = {
   view = tensor.view, pointer = tensor.pointer, keep = tensor.keep, tonumber = tonumber,
   rowsOf = layouts.rows, offset = layouts.offset, settle = backlog.settle,
   refuse = function(value)
      fail('the given function should return a number or nil, got %s', arguments.describe(value))
   end,
}

local STRIDED =
   {element = 'load(p@, i * d@)', store = 'store(p1, i * d1, tonumber(value) or refuse(value))'}
local PACKED = {element = 'tonumber(p@[i])', store = 'p1[i] = tonumber(value) or refuse(value)'}

-- A long, packed loop gets code of its own for each callback, so that its trace inlines that one.
local OWN_LOOP_FROM = 2048
local loops = lazy(function(key)
   local access = #key > 1 and PACKED or STRIDED
   return generate.run('apply', LOOP, VALUES,
                       {count = key:sub(1, 1), element = access.element, store = access.store})
end)

local function run(name, count, f, t1, t2, t3)
   local layout = arguments.tensor(t1, name)._layout
   local n, isPacked = layout.runLength, layout.runStep == 1 and t1._kind.name ~= 'Half'
   for i = 2, count do
      local other = arguments.tensor(i == 2 and t2 or t3, name, t1._kind)
      if other._layout.count ~= layout.count then
         fail('%s: size mismatch, %s and %s', name, layout.shape, other._layout.shape)
      end
      isPacked = isPacked and other._layout.runStep == 1
      if n > 0 then n = layouts.commonLength(n, other._layout.runLength) end
   end
   if type(f) ~= 'function' and not (getmetatable(f) or {}).__call then
      fail('%s: expected a function, got %s', name, arguments.describe(f))
   end
   if n == 0 then return t1 end
   local site = isPacked and layout.count >= OWN_LOOP_FROM and type(f) == 'function'
      and getinfo(f, 'S')
   loops[count .. (site and site.short_src .. site.linedefined or '')](f, n, t1, t2, t3)
   return t1
end

function methods:apply(f) return run('apply', 1, f, self) end
function methods:map(other, f) return run('map', 2, f, self, other) end
function methods:map2(second, third, f) return run('map2', 3, f, self, second, third) end

addMethods(methods)

return methods
