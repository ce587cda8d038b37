-- The parts of TH's maths that are more than one call of a torch function.
local ffi = require 'ffi'
local torch = require 'torch'
local fail = require('_host.errors').fail

ffi.cdef 'double mt_th_lgamma(double) asm("lgamma");'

local routines = {}

---Drops the reduced dimension from the results, unless it is to be kept.
---@param keep boolean
---@param dim integer
---@param values Tensor
---@param indices? Tensor
function routines.reduced(keep, dim, values, indices)
   if keep or values:dim() < 2 then return end
   values:set(values:select(dim, 1))
   if indices then indices:set(indices:select(dim, 1)) end
end

---C counts positions from 0.
---@param values Tensor
---@param indices Tensor
---@return Tensor values
---@return Tensor indices
function routines.fromZero(values, indices) return values, indices:add(-1) end

---@param result Tensor
---@param x Tensor
function routines.lgamma(result, x)
   result:resizeAs(x):copy(x):apply(function(value) return ffi.C.mt_th_lgamma(value) end)
end

---@param x Tensor
---@param dim integer
---@param indices Tensor
---@param source Tensor
function routines.scatterAdd(x, dim, indices, source)
   -- One slice of indices names no element twice.
   for i = 1, indices:size(dim) do
      local slice = indices:narrow(dim, i, 1)
      x:scatter(dim, slice, x:gather(dim, slice):add(source:narrow(dim, i, 1)))
   end
end

-- Convolutions. Each sets `result` to `beta * result + alpha * ...`. ---------------------------

-- Puts `down - 1` rows and `across - 1` columns of zeros between those of each plane.
local function spread(x, down, across)
   if down == 1 and across == 1 then return x end
   local sizes, last = x:size(), x:dim()
   sizes[last - 1], sizes[last] = (sizes[last - 1] - 1) * down + 1, (sizes[last] - 1) * across + 1
   local result = x.new(sizes):zero()
   result:unfold(last - 1, 1, down):unfold(last, 1, across):copy(x)
   return result
end

local function slide(x, kernel, down, across, extent, sense)
   if down < 1 or across < 1 then fail('a stride must be positive') end
   if sense ~= 'X' and sense ~= 'C' then fail("the type of a convolution is 'X' or 'C'") end
   local f = sense == 'X' and torch.xcorr2 or torch.conv2
   if extent == 'F' then return f(spread(x, down, across), kernel, 'F') end
   local all = f(x, kernel, extent)
   local last = all:dim()
   return all:unfold(last - 1, 1, down):unfold(last, 1, across):select(last + 2, 1)
      :select(last + 1, 1)
end

local function blend(result, beta, alpha, sum)
   local isFresh = beta == 0 or result:nElement() ~= sum:nElement()
   result:resizeAs(sum)
   if isFresh then result:mul(sum, alpha) else result:mul(beta):add(alpha, sum) end
end

local function stacked(count, make)
   local parts = {}
   for i = 1, count do
      local part = make(i)
      parts[i] = part:contiguous():view(1, unpack(part:size():totable()))
   end
   return torch.cat(parts, 1)
end

-- Every plane of `x` with every plane of `kernel`, the kernel's first.
local function outer(x, kernel, ...)
   local planes, settings = kernel:contiguous():view(-1, 1, kernel:size(2), kernel:size(3)), {...}
   local function withPlane(i) return slide(x:narrow(1, i, 1), planes, unpack(settings)) end
   return stacked(x:size(1), withPlane):transpose(1, 2)
end

local function reversed(x, kernel, down, across)
   return outer(x, spread(kernel, down, across), 1, 1, 'V', 'X')
end

local SUMS = {conv2Dmul = slide, conv2Dcmul = slide, conv2Dmv = slide, conv2Dger = outer,
              conv2DRevger = reversed}

function SUMS.conv2Dmm(x, kernel, down, across, extent, sense)
   local function ofSample(i) return slide(x[i], kernel, down, across, extent, sense) end
   return stacked(x:size(1), ofSample)
end

function SUMS.conv2DRevgerm(x, kernel, down, across)
   local function ofSample(i) return reversed(x[i], kernel[i], down, across) end
   return stacked(x:size(1), ofSample):sum(1)[1]
end

for name, sum in pairs(SUMS) do
   routines[name] = function(result, beta, alpha, ...) blend(result, beta, alpha, sum(...)) end
end

return routines
