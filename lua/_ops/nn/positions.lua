-- Moving elements by position within their plane, as max pooling and unpooling do.
-- Positions are a contiguous LongTensor, counted from 1; 0 stands for no element.
local copy = require '_ops.copy'
local loop = require '_backend.loop'
local scatter = require '_backend.simd.scatter'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local pointer, keep = tensor.pointer, tensor.keep

local positions = {}

-- Each loop stops at a position outside the plane, and returns it.
local LOOP = [[
function(large, small, at, planes, largeArea, smallArea)
   for plane = 0, planes - 1 do
      local before = plane * largeArea - 1
      for i = plane * smallArea, (plane + 1) * smallArea - 1 do
         local position = tonumber(at[i])
         if position >= 1 and position <= largeArea then %s
         elseif position ~= 0 then return position end
      end
   end
end]]

local function mover(name, statement, clearsLarge, faster)
   local loops = loop.typed(LOOP:format(statement))
   local function run(target, source, at, planes)
      local large, small = source, copy.zero(target)
      if clearsLarge then large, small = target, source end
      local area = large._layout.count / planes
      local stray = loops[target._kind](pointer(large), pointer(small), pointer(at), planes, area,
                                        small._layout.count / planes)
      keep(large, small, at)
      if stray then fail('pooling index %.14g is outside a plane of %d elements', stray, area) end
   end
   return define('nn.positions.' .. name, 'target:write, source, at, planes',
                 faster and {faster, {name = 'loop', run = run}} or run)
end

---Overwrites `target` with zeros plus each element of `source` at its position.
---@type fun(target: Tensor, source: Tensor, at: Tensor, planes: integer)
positions.scatterAdd = mover('scatterAdd',
   'large[before + position] = large[before + position] + small[i]', true, scatter)

---The same, except that the last of several elements with one position wins.
---@type fun(target: Tensor, source: Tensor, at: Tensor, planes: integer)
positions.scatter = mover('scatter', 'large[before + position] = small[i]', true)

---Overwrites `target` with the element of `source` at each position.
---@type fun(target: Tensor, source: Tensor, at: Tensor, planes: integer)
positions.gather = mover('gather', 'small[i] = large[before + position]', false)

return positions
