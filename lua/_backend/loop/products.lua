-- Products as Lua loops, for any type and strides.
local generate = require '_host.generate'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local pointer, keep = tensor.pointer, tensor.keep

local LOOP = [[
return function(rows, columns, inner, beta, alpha,
                c, cDown, cAcross, a, aDown, aAcross, b, bDown, bAcross)
   for i = 0, rows - 1 do
      for j = 0, columns - 1 do
         local sum, row, column = $zero, i * aDown, j * bAcross
         for k = 0, inner - 1 do sum = sum + $one * a[row + k * aAcross] * b[column + k * bDown] end
         local at = i * cDown + j * cAcross
         if beta == 0 then c[at] = alpha * sum else c[at] = $one * beta * c[at] + alpha * sum end
      end
   end
end]]

local loops = lazy(function(kind)
   return generate.run('product', LOOP, {kind = kind},
                       {zero = kind.integer and '0LL' or '0', one = kind.integer and '1LL' or '1'})
end)

local function multiply(kind, beta, alpha, c, lc, a, la, b, lb)
   loops[kind](lc.length, lc.tail.length, lb.length, beta, alpha, c, lc.pitch, lc.tail.pitch,
               a, la.pitch, la.tail.pitch, b, lb.pitch, lb.tail.pitch)
end

local function gemm(c, beta, alpha, a, b)
   multiply(c._kind, beta, alpha, pointer(c), c._layout, pointer(a), a._layout, pointer(b),
            b._layout)
   keep(c, a, b)
end

local function batchGemm(c, beta, alpha, a, b)
   local lc, la, lb = c._layout, a._layout, b._layout
   for i = 0, lc.length - 1 do
      multiply(c._kind, beta, alpha, pointer(c) + i * lc.pitch, lc.tail,
               pointer(a) + i * la.pitch, la.tail, pointer(b) + i * lb.pitch, lb.tail)
   end
   keep(c, a, b)
end

local function gemv(y, beta, alpha, a, x)
   local ly, la, lx = y._layout, a._layout, x._layout
   loops[y._kind](ly.length, 1, lx.length, beta, alpha, pointer(y), ly.pitch, 0,
                  pointer(a), la.pitch, la.tail.pitch, pointer(x), lx.pitch, 0)
   keep(y, a, x)
end

local function ger(c, alpha, x, y)
   local lc, lx, ly = c._layout, x._layout, y._layout
   loops[c._kind](lx.length, ly.length, 1, 1, alpha, pointer(c), lc.pitch, lc.tail.pitch,
                  pointer(x), lx.pitch, 0, pointer(y), 0, ly.pitch)
   keep(c, x, y)
end

return {
   gemm = {name = 'loop', run = gemm}, batchGemm = {name = 'loop', run = batchGemm},
   gemv = {name = 'loop', run = gemv}, ger = {name = 'loop', run = ger},
}
