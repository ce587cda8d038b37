-- The rate of each method of convolution, in GFLOP/s as the direct method counts them, on layers of
-- well-known networks. A star marks the method that is chosen.
-- Usage: th benchmarks/convolutions.lua [Float|Double] [pattern]
local convolution = require '_ops.nn.convolution'
local cuts = require '_ops.nn.cuts'
local direct = require '_ops.nn.direct'
local geometry = require '_tensor.geometry'
local oneDnn = require '_backend.dnnl.convolution'

local Tensor, pattern = torch[(arg[1] or 'Float') .. 'Tensor'], arg[2] or ''

-- Name, batch, input planes, output planes, side, kernel, stride, padding and groups.
local LAYERS = {
   {'vgg-first', 32, 3, 64, 32, 3, 1, 1}, {'vgg-64', 32, 64, 64, 32, 3, 1, 1},
   {'vgg-512', 128, 512, 512, 4, 3, 1, 1}, {'style-128', 1, 128, 128, 150, 3, 1, 0},
   {'style-last', 1, 32, 3, 256, 9, 1, 4}, {'style-down', 1, 32, 64, 256, 3, 2, 1},
   {'dcgan', 64, 64, 128, 32, 4, 2, 1}, {'pix2pix', 1, 512, 512, 16, 4, 2, 1},
   {'resnet-first', 4, 3, 64, 224, 7, 2, 3}, {'resnet-1x1', 8, 256, 1024, 14, 1, 1, 0},
   {'resnext', 4, 128, 128, 56, 3, 1, 1, 32}, {'depth-wise', 4, 128, 128, 56, 3, 1, 1, 128},
   {'alexnet-5x5', 16, 64, 192, 27, 5, 1, 2}, {'lenet', 64, 20, 50, 12, 5, 1, 0},
}

local function geometryOf(_, batch, inputs, outputs, side, kernel, stride, pad, groups)
   local g = {
      batch = batch, inputPlanes = inputs, outputPlanes = outputs, groups = groups,
      input = {side, side}, kernel = {kernel, kernel}, stride = {stride, stride}, pad = {pad, pad},
      dilation = {1, 1},
   }
   g.output = geometry.windowCounts(g, g.input)
   return geometry.new(g)
end

local function rate(g, run, ...)
   run(g, ...)
   local best, runs, total = math.huge, 0, torch.Timer()
   while runs < 3 or total:time().real < 0.05 do
      local timer = torch.Timer()
      run(g, ...)
      best, runs = math.min(best, timer:time().real), runs + 1
   end
   return 2e-9 * cuts.multiplications(g) / best
end

local function methodsFor(pass, g, kind)
   local chosen = convolution.preferred(pass, g, kind)
   return chosen, {
      {chosen, (chosen == 'winograd' or chosen == 'phases') and convolution},
      {'direct', direct.supports(g) and direct},
      {'dnnl', kind.name == 'Float' and oneDnn.supports(pass, g) and require '_ops.nn.onednn'},
      {'unfolded', (require '_ops.nn.unfolded')},
   }
end

local function report(name, g)
   local function draw(count) return Tensor(count):uniform(-1, 1) end
   local x = draw(g.batch * g.inputPlanes * g.inputArea)
   local y = draw(g.batch * g.outputPlanes * g.outputArea)
   local w = draw(g.inputPlanes / g.groups * g.outputPlanes * g.taps)
   for _, call in ipairs{
      {'forward', y:clone(), x, w}, {'backwardData', x:clone(), y, w},
      {'backwardWeights', w:clone(), x, y, 1},
   } do
      local chosen, methods = methodsFor(call[1], g, x._kind)
      io.write(('%-13s %-16s'):format(name, call[1]))
      for _, method in ipairs(methods) do
         local figure = method[2] and ('%.0f'):format(rate(g, method[2][call[1]], unpack(call, 2)))
         io.write(('%9s%s'):format(figure or '', figure and method[1] == chosen and '*' or ' '))
      end
      io.write('\n')
   end
end

io.write(('%-30s%9s %9s %9s %9s\n'):format('', 'Winograd', 'direct', 'oneDNN', 'products'))
for _, layer in ipairs(LAYERS) do
   if layer[1]:find(pattern) then report(layer[1], geometryOf(unpack(layer))) end
end
