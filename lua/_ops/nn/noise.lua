-- Random draws whose number depends on the data.
local define = require('_ops').define
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local sampling = require '_ops.sampling'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local Double = require('_tensor.kinds').Double
local of, view, pointer, min = layouts.of, tensor.view, tensor.pointer, math.min

local noise = {}

local BLOCK = 2 ^ 15
local countLeaks, leaks = fold('x', 'le(x, 0)', 'sum'), map('x', 'le(x, 0)')
local drawBuffer = scratch()

-- `t` holds 1 where there is a leak, and otherwise 0. Signs are random, so this does not branch.
-- `-isLeak` would, as the compiler tests an integer that it negates for zero.
local deal = loop.typed([[
function(t, draws, count)
   local used = 0
   for i = 0, count - 1 do
      local isLeak = tobit(t[i])
      used = tobit(used + isLeak)
      t[i] = draws[band(used, 0 - isLeak)]
   end
end]], {tobit = bit.tobit, band = bit.band})

---Replaces each positive element by 1, and each other by a uniform draw.
---@param t Tensor contiguous
---@param state Twister
---@param lower number
---@param upper number
local function slopes(t, state, lower, upper)
   local count, draws = t._layout.count, drawBuffer(Double, of(BLOCK + 1))
   pointer(draws)[0] = 1
   for first = 0, count - 1, BLOCK do
      local part = view(t, of(min(BLOCK, count - first)), first)
      local wanted = countLeaks(false, part)
      if wanted > 0 then sampling.uniform(view(draws, of(wanted), 1), state, lower, upper) end
      leaks(part, part)
      deal[t._kind](pointer(part), pointer(draws), part._layout.count)
   end
   tensor.keep(t, draws)
end

noise.slopes = define('nn.noise.slopes', 't:update, state:draw, lower, upper', slopes)

return noise
