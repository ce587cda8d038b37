-- Random draws whose number depends on the data.
local define = require('_ops').define
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local sampling = require '_ops.sampling'
local tensor = require '_tensor'
local Double = require('_tensor.kinds').Double

local noise = {}

local countLeaks = fold('x', 'le(x, 0)', 'sum')

---Replaces each positive element by 1, and each other by a uniform draw.
---@param t Tensor contiguous
---@param state Twister
---@param lower number
---@param upper number
local function slopes(t, state, lower, upper)
   local leaks = countLeaks(false, t)
   local draws = tensor.blank(Double, layouts.of(math.max(leaks, 1)))
   if leaks > 0 then sampling.uniform(draws, state, lower, upper) end
   local data, drawn, used = tensor.pointer(t), tensor.pointer(draws), 0
   for i = 0, t._layout.count - 1 do
      if data[i] <= 0 then
         data[i], used = drawn[used], used + 1
      else
         data[i] = 1
      end
   end
   tensor.keep(t, draws)
end

noise.slopes = define('nn.noise.slopes', 't:update, state:draw, lower, upper', slopes)

return noise
