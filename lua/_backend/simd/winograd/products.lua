-- The products of Winograd's method, one for each point of a tile.
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
local at, inOperand = target.at, stages.inOperand

local products = {}

---The most cells in a row of a product, and the most rows.
products.WIDTH, products.ROWS = 2, target.vectorRegisters / 2 - 2

local FIRST, SECOND, THIRD = unpack(stages.POINTERS)
local TERM, WEIGHT = target.vectorRegisters - 4, target.vectorRegisters - 2

---`kernel(kind, rows, width, along, start)`: each of `rows` rows of the third operand, of `width`
---cells, becomes a weighted sum of the second's rows, which is prefetched `down` ahead. The first
---holds the weights, in `counts[1]` groups, `down` apart, and is prefetched `across` ahead.
---With along = 'lanes', a group is a cell for each row, whose lanes weigh as many terms;
---with 'cells', it is a lane for each row, which weighs one. The sums start from 'zero' or 'old'.
products.kernel = stages.family('winograd-product', function(code, v, rows, width, along, start)
   local terms, weights, stride, left = unpack(target.arguments)
   local termsAhead, weightsAhead = unpack(target.scratch)
   local element, group = v.bytes / v.lanes, along == 'lanes' and v.lanes or 1
   local rowBytes = along == 'lanes' and v.bytes or element
   code:load(weights, FIRST)
   code:load(terms, SECOND)
   code:load(stride, inOperand(1, 'down'))
   code:load(weightsAhead, inOperand(1, 'across'))
   code:load(termsAhead, inOperand(2, 'down'))
   code:load(left, stages.count(1))
   for i = 0, width * rows - 1 do
      if start == 'zero' then v:zero(i) else v:load(i, at(THIRD, i * v.bytes)) end
      code:prefetch(at(THIRD, (width * rows + i) * v.bytes))
   end
   code:repeating(left, function()
      for term = 0, group - 1 do
         for row = term, along == 'lanes' and rows - 1 or 0, group do
            code:prefetch(at(weights, row * v.bytes, weightsAhead))
         end
         for cell = 0, width - 1 do
            local offset = (term * width + cell) * v.bytes
            v:load(TERM + cell, at(terms, offset))
            if offset % 64 == 0 then code:prefetch(at(terms, offset, termsAhead)) end
         end
         for row = 0, rows - 1 do
            local weight = WEIGHT + row % 2
            v:broadcast(weight, at(weights, row * rowBytes + term * element))
            for cell = 0, width - 1 do v:multiplyAdd(width * row + cell, weight, TERM + cell) end
         end
      end
      code:add(weights, stride)
      code:lea(terms, at(terms, group * width * v.bytes))
   end)
   for i = 0, width * rows - 1 do v:store(at(THIRD, i * v.bytes), i) end
end)

return products
