-- The routines of the layers that keep their input's shape. `nn/THNN/routines.lua` explains a row.
local READS_OUTPUT = 'input? gradOutput gradInput output $'

local function nothing() end

local function inputOrOutput(self, run)
   self.input = self.input or self.output
   return run(self)
end

---@type Family[]
return {
   {'Abs Square'},
   {'Sigmoid Tanh SoftMax LogSoftMax', updateGradInput = READS_OUTPUT, around = inputOrOutput},
   {'Exp', isEarly = true, updateGradInput = 'input gradOutput gradInput output'},
   {'HardShrink SoftShrink', settings = 'lambda'},
   {'LeakyReLU', settings = 'negval inplace'},
   {'ReLU6', settings = 'inplace'},
   {'GatedLinear', class = 'GatedLinearUnit', settings = 'dim'},
   {'SoftPlus', settings = 'beta threshold', updateGradInput = READS_OUTPUT,
    around = inputOrOutput},
   {'LogSigmoid', updateOutput = 'input output _',
    updateGradInput = 'input gradOutput gradInput _'},
   {
      'Sqrt', updateOutput = 'input output _', updateGradInput = READS_OUTPUT,
      around = inputOrOutput,
      early = function(self, module) self.eps, self.addsEps = module.eps or 0, true end,
   },
   {
      'ELU', updateOutput = 'input output alpha inplace | input output alpha',
      updateGradInput = [[input? gradOutput gradInput output alpha inplace
                        | input? gradOutput gradInput output alpha]],
      around = inputOrOutput,
   },
   {
      'HardTanh', settings = 'min_val max_val',
      updateOutput = 'input output $ inplace | input output $',
      updateGradInput = 'input gradOutput gradInput $ inplace | input gradOutput gradInput $',
   },
   {
      'Threshold', settings = 'threshold val inplace',
      updateGradInput = [[input gradOutput gradInput $
                        | input gradOutput gradInput threshold inplace]],
      defaults = {validateParameters = nothing},
   },
   {
      'PReLU', settings = 'weight nOutputPlane',
      accGradParameters = 'input gradOutput _ weight gradWeight _ _ nOutputPlane scale',
   },
   -- The last argument is the generator, and there is only one that a layer would pass.
   {'RReLU', settings = 'noise lower upper train inplace', updateOutput = 'input output $ _'},
}
