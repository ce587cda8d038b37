-- One step of each of cudnn's recurrent cells, over the sequences that are still running.
--
-- Before `forward`, `s.gates` holds W x and the biases, `s.previous` the hidden state, and `s.h`
-- and `s.c` the running states, which the step advances. What it leaves in `s.gates` and the other
-- tensors named by `kept` is for `backward`, which turns `s.dh` and `s.dc` into the gradients of
-- the earlier states, and writes the gradient of the gates to `s.slopes`.
local blas = require '_ops.blas'
local copy = require '_ops.copy'
local map = require '_ops.map'
local gemm = blas.gemm

---@class Cell
---@field gates integer how many blocks of `hiddenSize` rows each matrix has
---@field kept table<string, integer> further tensors of a step, with their widths in blocks
---@field splitsBias? boolean R h and its bias go in `s.recurrent`, with `s.recurrentSlopes`
---@field forward fun(s: table, transposedR: Tensor, size: integer)
---@field backward fun(s: table, R: Tensor, size: integer)

---@type table<string, Cell> by cudnn's mode
local cells = {}

local sigmoid, tanh = map('x', '1 / (1 + exp(-x))'), map('x', 'tanh(x)')
local product = map('a, b', 'a * b')

local function blocks(t, size, count)
   return t:narrow(2, 1, size), t:narrow(2, size + 1, size), t:narrow(2, 2 * size + 1, size),
      count == 4 and t:narrow(2, 3 * size + 1, size) or nil
end

local function plain(activate, slope)
   return {
      gates = 1, kept = {},
      forward = function(s, transposedR)
         gemm(s.gates, 1, 1, s.previous, transposedR)
         activate(s.gates, s.gates)
         copy.into(s.h, s.gates)
      end,
      backward = function(s, R)
         slope(s.slopes, s.dh, s.gates)
         gemm(s.dh, 0, 1, s.slopes, R)
      end,
   }
end

cells.CUDNN_RNN_RELU = plain(map('x', 'max(0, x)'), map('g, y', 'where(gt(y, 0), g, 0)'))
cells.CUDNN_RNN_TANH = plain(tanh, map('g, y', 'g * (1 - y * y)'))

local throughSigmoid = map('g, factor, y', 'g * factor * y * (1 - y)')
local throughTanh = map('g, factor, y', 'g * factor * (1 - y * y)')

-- LSTM: the input, forget, candidate and output gates ------------------------------------------

local remember = map('f, c, i, g', 'f * c + i * g')
local reachCell = map('dc, dh, o, y', 'dc + dh * o * (1 - y * y)')

local LSTM = {gates = 4, kept = {previousCell = 1, squashed = 1}}
cells.CUDNN_LSTM = LSTM

function LSTM.forward(s, transposedR, size)
   gemm(s.gates, 1, 1, s.previous, transposedR)
   local i, f, g, o = blocks(s.gates, size, 4)
   local firstTwo = s.gates:narrow(2, 1, 2 * size)
   sigmoid(firstTwo, firstTwo)
   tanh(g, g)
   sigmoid(o, o)
   copy.into(s.previousCell, s.c)
   remember(s.c, f, s.previousCell, i, g)
   tanh(s.squashed, s.c)
   product(s.h, o, s.squashed)
end

function LSTM.backward(s, R, size)
   local i, f, g, o = blocks(s.gates, size, 4)
   local di, df, dg, dOut = blocks(s.slopes, size, 4)
   reachCell(s.dc, s.dc, s.dh, o, s.squashed)
   throughSigmoid(di, s.dc, g, i)
   throughSigmoid(df, s.dc, s.previousCell, f)
   throughTanh(dg, s.dc, i, g)
   throughSigmoid(dOut, s.dh, s.squashed, o)
   product(s.dc, s.dc, f)
   gemm(s.dh, 0, 1, s.slopes, R)
end

-- GRU: the reset, update and candidate gates. The reset gate acts after R h. -------------------

local sigmoidOfSum = map('a, b', '1 / (1 + exp(-(a + b)))')
local propose, blend = map('x, r, y', 'tanh(x + r * y)'), map('z, n, h', '(1 - z) * n + z * h')
local reachCandidate = map('dh, z, n', 'dh * (1 - z) * (1 - n * n)')
local reachUpdate = map('dh, h, n, z', 'dh * (h - n) * z * (1 - z)')

local GRU = {gates = 3, kept = {recurrent = 3}, splitsBias = true}
cells.CUDNN_GRU = GRU

function GRU.forward(s, transposedR, size)
   gemm(s.recurrent, 1, 1, s.previous, transposedR)
   local r, z, n = blocks(s.gates, size, 3)
   local firstTwo = s.gates:narrow(2, 1, 2 * size)
   sigmoidOfSum(firstTwo, firstTwo, s.recurrent:narrow(2, 1, 2 * size))
   propose(n, n, r, s.recurrent:narrow(2, 2 * size + 1, size))
   blend(s.h, z, n, s.previous)
end

function GRU.backward(s, R, size)
   local r, z, n = blocks(s.gates, size, 3)
   local dr, dz, dn = blocks(s.slopes, size, 3)
   reachCandidate(dn, s.dh, z, n)
   reachUpdate(dz, s.dh, s.previous, n, z)
   throughSigmoid(dr, dn, s.recurrent:narrow(2, 2 * size + 1, size), r)
   copy.into(s.recurrentSlopes:narrow(2, 1, 2 * size), s.slopes:narrow(2, 1, 2 * size))
   product(s.recurrentSlopes:narrow(2, 2 * size + 1, size), dn, r)
   product(s.dh, s.dh, z)
   gemm(s.dh, 1, 1, s.recurrentSlopes, R)
end

return cells
