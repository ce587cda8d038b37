-- Calls TH's functions through the FFI, and prints what each leaves in its arguments.
-- Real Torch7 printed functions.out. The argument is a file of C declarations.
local ffi = require 'ffi'

local file = assert(io.open(arg[1]))
local declarations = file:read('*a')
file:close()
ffi.cdef 'typedef struct THGenerator THGenerator; typedef struct { char str[64]; } THDescBuff;'
ffi.cdef(declarations)
local TH = ffi.load('TH')
local generator = TH.THGenerator_new()

local function sample(seed, ...)
   local t, i = torch.Tensor(...), 0
   return t:apply(function()
      i = i + 1
      return (i * i * 7 + i * seed * 13) % 31 / 32 + i / 4096 + 1 / 64
   end)
end

local scope = {torch = torch, NULL = ffi.cast('void *', nil), g = generator, T = sample}
function scope.L(...) return torch.LongTensor{...} end
function scope.S(...) return torch.LongStorage{...} end
function scope.list(...) return ffi.new('THDoubleTensor *[?]', select('#', ...), {...}) end

local function fresh()
   local a = sample(4, 3, 3)
   for name, value in pairs{
      r = torch.Tensor(), q = torch.Tensor(), p = torch.Tensor(), b = torch.ByteTensor(),
      i = torch.LongTensor(), x = sample(1, 3, 4), y = sample(2, 4, 3):t(), z = sample(3, 3, 4),
      u = sample(5, 3), v = sample(6, 4), a = a, spd = a * a:t() + torch.eye(3),
      m = sample(7, 3, 4):mul(40):add(1):long(), n = sample(8, 3, 4):mul(3):add(1):long(),
      mask = sample(9, 3, 4):gt(0.5),
   } do scope[name] = value end
end

local function show(value)
   if torch.isStorage(value) then return table.concat(value:totable(), ',') end
   if not torch.isTensor(value) then return ('%.7g'):format(tonumber(value)) end
   if value:dim() == 0 then return 'empty' end
   local flat = value:double():contiguous():view(-1)
   local weights = torch.range(1, flat:size(1)):sqrt()
   return ('%s=%.7g'):format(table.concat(value:size():totable(), 'x'), flat:dot(weights))
end

local function call(name, text)
   fresh()
   TH.THRandom_manualSeed(generator, 5)
   local values = {setfenv(assert(loadstring('return ' .. text)), scope)()}
   local given, words = {}, {name}
   for k, value in ipairs(values) do
      local isObject = torch.isTensor(value) or torch.isStorage(value)
      given[k] = isObject and (name:find('Blas') or name:find('ptr$') or name:find('Vector'))
         and value:data() or isObject and value:cdata() or value
   end
   local result = TH[name](unpack(given))
   if type(result) == 'cdata' and tostring(result):find('struct TH') then
      result = torch.pushudata(result, 'torch.' .. tostring(result):match('struct TH(%a+)'))
   end
   if result then words[2] = show(result) end
   for _, value in ipairs(values) do
      if torch.isTensor(value) then words[#words + 1] = show(value) end
   end
   io.write(table.concat(words, ' '), '\n')
end

-- Each line is a prefix, the names that follow it, and their arguments.
for prefix, names, text in ([[
Double sigmoid log lgamma log1p exp cos acos cosh sin asin sinh tan atan tanh sqrt rsqrt: r, x
Double ceil floor round trunc frac cinv abs sign neg zerosLike onesLike: r, y * 4 - 2
Double add sub mul div lshift rshift fmod remainder cmaxValue cminValue pow: r, y, 0.3
Long add div lshift rshift fmod remainder bitand bitor bitxor: i, m, 3
Long cbitand cbitor cbitxor clshift crshift cdiv cfmod cremainder: i, m, n
Long sumall minall maxall medianall prodall trace numel: n
Long neg abs: i, m
Double tpow: r, 2, x
Double clamp: x, x, 0.2, 0.6
Double cadd csub: x, x, 2, y
Double cmul cpow cdiv cfmod cremainder cmax cmin atan2: r, x, y
Double lerp: r, x, y, 0.25
Double addcmul addcdiv: r, x, 2, y, z
Double ltValue leValue gtValue geValue neValue eqValue: b, x, x[1][2]
Double ltValueT leValueT gtValueT geValueT neValueT eqValueT: r, x, x[1][2]
Double ltTensor leTensor gtTensor geTensor neTensor eqTensor: b, x, y
Double ltTensorT leTensorT gtTensorT geTensorT neTensorT eqTensorT: r, x, y
Double maskedFill: y, mask, 5
Double maskedCopy: y, mask, z
Double maskedSelect: r, y, mask
Byte nonzero: i, mask
Byte logicalall logicalany: mask
Double indexSelect: r, x, 1, L(4, 1)
Double indexCopy indexAdd: x, 1, L(4, 1), T(1, 3, 2)
Double indexFill: x, 0, L(2), 9
Double gather: z, x, 0, n:clamp(1, 3)
Double scatter scatterAdd: x, 0, n:clamp(1, 3), z
Double scatterFill: x, 0, L({1, 2, 3, 1}), 7
Double dot equal isSameSizeAs isSetTo: x, y
Double minall maxall medianall sumall prodall meanall nElement isContiguous zero: y
Double varall stdall normall: x, 1
Double dist: x, y, 3
Double sum prod mean: r, y, 1, 0
Double sum: r, y, 0, 1
Double std var: r, x, 1, 0, 1
Double norm: r, x, 3, 0, 0
Double max min median: r, i, x, 1, 0
Double max sort: r, i, x, 0, 1
Long mode: i, L(), L({1, 2, 2}, {3, 3, 1}), 1, 1
Double kthvalue: r, i, x, 2, 1, 1
Double topk: r, i, x, 2, 1, 1, 1
Double cumsum cumprod diag tril triu: r, x, 1
Double renorm: r, x, 2, 0, 0.5
Double histc bhistc: r, x, 3, 0, 1
Double addmv: r, 2, u, 3, x, v
Double addmm: a, 2, a, 3, x, y:t()
Double addr: r, 2, x, 3, u, v
Double addbmm: r, 2, a, 3, T(1, 2, 3, 4), T(2, 2, 4, 3)
Double baddbmm: r, 2, T(3, 2, 3, 3), 3, T(1, 2, 3, 4), T(2, 2, 4, 3)
Double match: r, x, z, 2
Double cross: r, x, z, -1
Double zeros ones: r, S(2, 3)
Double eye: r, 2, 3
Double range arange: r, 1, 7, 2
Double linspace logspace: r, 1, 2, 4
Double reshape: r, y, S(2, 6)
Double cat: r, x, y, 0
Double catArray: r, list(x:cdata(), y:cdata(), z:cdata()), 3, 1
Double conv2Dmv: r, 0, 2, T(1, 2, 7, 8), T(2, 3, 2, 3, 2), 2, 3, 'V', 'X'
Double conv2Dmv: T(3, 3, 9, 9), 2, 1, T(1, 2, 4, 8), T(2, 3, 2, 3, 2), 2, 1, 'F', 'C'
Double conv2Dmm: r, 0, 1, T(1, 2, 2, 5, 6), T(2, 3, 2, 3, 2), 1, 2, 'V', 'C'
Double conv2Dger: r, 0, 1, T(1, 2, 5, 6), T(2, 3, 3, 2), 2, 1, 'V', 'X'
Double conv2Dmul: r, 0, 1, T(1, 5, 6), T(2, 3, 2), 1, 1, 'F', 'X'
Double conv2Dcmul: r, 0, 1, T(1, 2, 5, 6), T(2, 2, 3, 2), 1, 2, 'V', 'C'
Double conv2DRevger: r, 0, 2, T(1, 2, 7, 8), T(2, 3, 3, 2), 2, 3
Double conv2DRevgerm: r, 0, 2, T(1, 2, 2, 7, 8), T(2, 2, 3, 3, 2), 2, 1
Double validXCorr2Dptr validConv2Dptr: T(3, 3, 3), 2, T(1, 7, 8), 7, 8, T(2, 3, 2), 3, 2, 2, 3
Double fullXCorr2Dptr fullConv2Dptr: T(3, 7, 11), 2, x, 3, 4, T(2, 3, 2), 3, 2, 2, 3
Double validXCorr2DRevptr: T(3, 3, 5), 2, T(1, 7, 8), 7, 8, T(2, 3, 2), 3, 2, 2, 3
Long random: m, g
Long clampedRandom: m, g, 3, 9
Long cappedRandom: m, g, 9
Double geometric bernoulli exponential: x, g, 0.4
Double bernoulli_DoubleTensor: x, g, z
Double uniform normal cauchy logNormal: x, g, 1, 2
Double rand randn: r, g, S(2, 3)
Double randperm: r, g, 6
Double multinomial: i, g, x, 2, 0
THRandom_ random initialSeed: g
THRandom_ uniform normal cauchy logNormal: g, 1, 2
THRandom_ exponential geometric bernoulli: g, 0.4
Double gesv: r, q, x, spd
Double gels: r, q, x, spd
Double trtrs: r, q, x, spd, 'U', 'N', 'N'
Double getri: r, a
Double potrf potri: r, spd, 'U'
Double potrs: r, x, spd, 'L'
Double qr geqrf: r, q, x
Double newClone newContiguous newWithTensor newSizeOf newStrideOf: y
Double newSelect: y, 1, 2
Double newNarrow newUnfold: y, 1, 2, 1
Double newTranspose: y, 0, 1
Double newView: x, S(2, -1)
Double newExpand: u:view(3, 1), S(2, 3, 4)
Double narrow unfold: r, y, 1, 2, 1
Double select transpose: y, NULL, 1, 0
Double squeeze: r, T(1, 1, 3, 1, 2)
Double squeeze1d unsqueeze1d: r, T(1, 1, 3, 1, 2), 2
Double set copy resizeAs: x, y
Double resize2d: y, 2, 5
Double resize3d: y, 3, 4, -1
Double resize: x, S(2, 2), S(1, 5)
Double setStorage2d: r, x:storage(), 1, 2, 4, 3, 1
Double newWithStorage1d: x:storage(), 2, 3, -1
Double get2d: y, 2, 1
Double set2d: y, 2, 1, 8
Double size stride: y, 1
Double fill: y:narrow(2, 2, 2), 3
Double copyLong: y, m
Byte copyDouble: mask, y * 200
Half copyDouble: torch.HalfTensor(6), torch.Tensor{0.1, -6e-8, 3e-5, 65519, 2049, 1e-9}
Double copyHalf: x, y:half()
THDoubleBlas_ scal: 3, 2, x, 4
THDoubleBlas_ swap copy dot: 3, x, 4, z, 2
THDoubleBlas_ axpy: 3, 2, x, 4, z, 2
THDoubleBlas_ gemv: 110, 3, 2, 2, x, 4, z, 2, 3, v, 1
THDoubleBlas_ gemv: 116, 3, 2, 2, x, 4, z, 2, 3, v, 2
THDoubleBlas_ ger: 3, 2, 2, u, 1, v, 2, x, 4
THDoubleBlas_ gemm: 110, 116, 2, 3, 3, 2, x, 4, z, 4, 3, a, 3
THDoubleBlas_ gemm: 116, 110, 3, 1, 2, 2, x, 4, z, 4, 0, a, 3
THDoubleVector_ adds muls divs: x, z, 3, 5
THDoubleVector_ cadd: x, z, a, 3, 5
TH LogAdd LogSub: 2, 1
TH ExpMinusApprox: 3
]]):gmatch('(%S+) ([^:]+): ([^\n]+)') do
   for name in names:gmatch('%S+') do
      call((prefix:find('^TH') and prefix or 'TH' .. prefix .. 'Tensor_') .. name, text)
   end
end
