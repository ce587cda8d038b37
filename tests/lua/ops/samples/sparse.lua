local function lookUp(width)
   return function()
      local layer, input = nn.LookupTable(5, width), torch.LongTensor{2, 5, 2}
      layer:zeroGradParameters()
      layer:backward(input, layer:forward(input), 0.5)
   end
end

return {
   {'nn.sparse.addRows', 'simd formula loop', lookUp(31)},
   {'nn.sparse.addRows', 'formula loop', lookUp(520)},
   {'nn.sparse.addRows', 'simd loop', lookUp(3)},
   {'nn.sparse.addRows', 'loop', lookUp(1)},
}
