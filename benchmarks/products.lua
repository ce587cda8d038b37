-- Matrix products beside the processor's peak, which is that of a loop of nothing but fused
-- multiply-adds on every thread. Prints a Markdown table of GFLOP/s.
-- Usage: th products.lua [PATTERN]
local mkl = require '_backend.mkl.products'
local parallel = require('_backend.simd.parallel').run
local target = require '_backend.simd.target'

-- Rows, terms and columns. A `'` marks a factor that is a transposed view.
local SHAPES = {
   "1024 x 1024 x 1024", "1024 x 1024 x 1024'", "1024' x 1024 x 1024", "2048 x 2048 x 2048",
   "256 x 256 x 256", "64 x 64 x 64", "50 x 128 x 512'", "50 x 512 x 128", "512' x 50 x 128",
   "20 x 650 x 2600'", "20 x 2600 x 650", "2600' x 20 x 650", "4 x 512 x 2048'",
   "1 x 512 x 2048'", "1 x 2048 x 512", "2048 x 1 x 512",
}
-- The peak is timed for longer than threads may rest on a busy machine.
local SECONDS, PEAK_SECONDS, LEAST_RUNS = 0.3, 2.5, 5

local function line(text, ...) io.write(text:format(...), '\n') end

local function gigaflops(operations, f, seconds)
   local calls = math.ceil(1e7 / (operations + 1e5))
   local best, runs, total = math.huge, 0, torch.Timer()
   while runs < LEAST_RUNS or total:time().real < (seconds or SECONDS) do
      local timer = torch.Timer()
      for _ = 1, calls do f() end
      best, runs = math.min(best, timer:time().real / calls), runs + 1
   end
   return operations / best / 1e9
end

local function peak(name)
   local SUMS, ROUNDS = 12, 2 ^ 18
   local code, counter = target.assembler(), target.scratch[1]
   local v, threads = target.vectors(code, name), torch.getnumthreads()
   code:enter{}
   for register = 0, SUMS do v:zero(register) end
   code:set(counter, ROUNDS)
   code:repeating(counter, function()
      for sum = 1, SUMS do v:multiplyAdd(sum, 0, 0) end
   end)
   code:leave()
   local plan = {kernel = code:finish(), pieces = threads, pieceBytes = 0}
   return gigaflops(2 * v.lanes * SUMS * ROUNDS * threads, function() parallel(plan) end,
                    PEAK_SECONDS)
end

local function factor(name, rows, columns, mark)
   local Tensor = torch[name .. 'Tensor']
   return mark == "'" and Tensor(columns, rows):uniform():t() or Tensor(rows, columns):uniform()
end

if not (target.hasMultiplyAdd and require('_backend.mkl').available()) then
   return print('The peak needs FMA, and the comparison MKL.')
end

-- A neighbour may hold a core for seconds, so the peak is the best of a time before and one after.
local TYPES, peaks, rows = {'Float', 'Double'}, {}, {}
local function timePeaks()
   for _, name in ipairs(TYPES) do peaks[name] = math.max(peaks[name] or 0, peak(name)) end
end

local function rates(shape, name)
   local height, aMark, inner, width, bMark = shape:match("(%d+)('?) x (%d+) x (%d+)('?)")
   height, inner, width = tonumber(height), tonumber(inner), tonumber(width)
   local a, b = factor(name, height, inner, aMark), factor(name, inner, width, bMark)
   local c, operations = a.new(height, width), 2 * height * inner * width
   return {ours = gigaflops(operations, function() c:mm(a, b) end),
           mkl = gigaflops(operations, function() mkl.gemm.run(c, 0, 1, a, b) end)}
end

timePeaks()
for _, shape in ipairs(SHAPES) do
   if shape:find(arg[1] or '') then
      rows[#rows + 1] = {shape, Float = rates(shape, 'Float'), Double = rates(shape, 'Double')}
   end
end
timePeaks()

line('| product, GFLOP/s | float | of peak | MKL | double | of peak | MKL |')
line('| --- | --: | --: | --: | --: | --: | --: |')
line('| peak at %d bits | %.0f | | | %.0f | | |', 8 * target.vectorBytes, peaks.Float, peaks.Double)
for _, row in ipairs(rows) do
   for _, name in ipairs(TYPES) do
      local rate = row[name]
      row[#row + 1] = ('%.0f | %.0f%% | %.0f'):format(rate.ours, 100 * rate.ours / peaks[name],
                                                      rate.mkl)
   end
   line('| %s |', table.concat(row, ' | '))
end
