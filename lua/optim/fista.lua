-- Minimises a smooth function plus a non-smooth one by proximal steps with backtracking:
-- Beck and Teboulle, SIAM Journal on Imaging Sciences, 2009.
local method = require 'optim.method'
local abs, huge, sqrt, format, ipairs = math.abs, math.huge, math.sqrt, string.format, ipairs

local readOptions = method.options('FistaLS', {
   L = 0.1, Lstep = 1.5, maxiter = 50, maxline = 20, errthres = 1e-4, doFistaUpdate = false,
   verbose = false,
})

-- Raises `options.L`, the estimate of the gradient's Lipschitz constant, until the quadratic model
-- bounds the function at the proximal point, which is left in `x`.
local function backtrack(smooth, shrink, x, work, options)
   local y, trial = work.y, work.ply
   local value, gradient = smooth(y, 'dx')
   for tries = 1, huge do
      shrink(trial:add(y, -1 / options.L, gradient), options.L)
      x:copy(trial)
      local reached = smooth(trial)
      local linear = gradient:dot(trial:add(-1, y))
      local quadratic = options.L / 2 * trial:dot(trial)
      local bound = value + linear + quadratic
      if options.verbose then
         _G.print(format('nline=%d L=%g fply=%g Q=%g fy=%g Q2=%g Q3=%g',
                         tries - 1, options.L, reached, bound, value, linear, quadratic))
      end
      if reached <= bound then return tries, bound end
      if tries > options.maxline then
         x:copy(work.xkm)
         return tries, bound
      end
      options.L = options.L * options.Lstep
   end
end

---As in Torch7, the search starts from zero, and has momentum only with `doFistaUpdate`.
---@param smooth fun(x: Tensor, mode?: 'dx'): number, Tensor? with 'dx', also the gradient
---@param rough fun(x: Tensor): number
---@param shrink fun(x: Tensor, L: number) the proximal operator of `rough`, in place
---@param x Tensor receives the solution
---@param params? table the options; it keeps the last `L`, and the work tensors
---@return Tensor solution
---@return table[] history
local function FistaLS(smooth, rough, shrink, x, params)
   params = params or {}
   local options, history, momentum, last = readOptions(params), {}, 1, huge
   for _, key in ipairs{'xkm', 'y', 'ply'} do
      params[key] = (params[key] or x.new()):resizeAs(x):zero()
   end
   local y, previous = params.y, params.xkm

   for iteration = 1, options.maxiter do
      local tries, bound = backtrack(smooth, shrink, x, params, options)
      y:copy(x)
      if options.doFistaUpdate then
         local grown = (1 + sqrt(1 + 4 * momentum * momentum)) / 2
         y:add((1 - momentum) / grown, previous:add(-1, x))
         previous:copy(x)
         momentum = grown
      end
      local entry = {nline = tries, L = options.L, Q = bound, Fply = smooth(y), Gply = rough(y)}
      entry.F, history[iteration], params.L = entry.Fply + entry.Gply, entry, options.L
      if options.verbose then
         _G.print(format('iter=%d eold=%g enew=%g', iteration - 1, last, entry.F))
         entry.xk, entry.y = x:clone(), y:clone()
      end
      if abs(entry.F - last) <= options.errthres then break end
      last = entry.F
   end
   x:copy(y)
   return y, history
end

return FistaLS
