-- The generated products, called directly so that they run on any processor with FMA.
local check = require 'check'
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local target = require '_backend.simd.target'
if not target.hasMultiplyAdd then return check.skip('no FMA') end
local tensor = require '_tensor'
local products = require '_backend.simd.gemm.products'
local gemm = products.gemm
local random, NAN = math.random, 0 / 0

ffi.cdef[[
uint8_t *test_mmap(void *, size_t, int, int, int, int64_t) asm("mmap");
int test_mprotect(void *, size_t, int) asm("mprotect");
uint8_t *test_allocate(void *, size_t, int, int) asm("VirtualAlloc");
]]

local PAGE, ROOM, READ_WRITE, PRIVATE_ANONYMOUS = 4096, 2 ^ 23, 3, 0x22

-- Memory between two pages that cannot be touched.
local function fenced()
   if ffi.os == 'Windows' then
      local RESERVE, COMMIT, WRITABLE = 0x2000, 0x1000, 4
      local reserved = ffi.C.test_allocate(nil, ROOM + 2 * PAGE, RESERVE, WRITABLE)
      return ffi.C.test_allocate(reserved + PAGE, ROOM, COMMIT, WRITABLE)
   end
   local start = ffi.C.test_mmap(nil, ROOM + 2 * PAGE, 0, PRIVATE_ANONYMOUS, -1, 0) + PAGE
   assert(ffi.C.test_mprotect(start, ROOM, READ_WRITE) == 0)
   return start
end

local rooms = {a = fenced(), b = fenced(), c = fenced()}

-- Small whole numbers, whose sums are exact, with NaN between the rows, against one of the fences.
local function matrix(kind, room, rows, columns, isTransposed)
   local gap = random(0, 1) * random(9)
   local m = {down = columns + gap, across = 1}
   if isTransposed then m = {down = 1, across = rows + gap} end
   m.reach = (rows - 1) * m.down + (columns - 1) * m.across + 1
   m.data = ffi.cast(kind.pointer, room + random(0, 1) * (ROOM - m.reach * kind.bytes))
   for i = 0, m.reach - 1 do m.data[i] = NAN end
   for i = 0, rows - 1 do
      for j = 0, columns - 1 do m.data[i * m.down + j * m.across] = random(-3, 3) end
   end
   local storage = memory.borrow(kind, tonumber(ffi.cast('intptr_t', m.data)), m.reach, {})
   m.tensor = tensor.wrap(kind, storage, 0, layouts.new({rows, columns}, {m.down, m.across}))
   return m
end

local function contents(m)
   local values = {}
   for i = 0, m.reach - 1 do values[i] = m.data[i] end
   return values
end

local function try(kind, rows, columns, inner, transposesB, transposesA)
   local a = matrix(kind, rooms.a, rows, inner, transposesA or random(2) == 1)
   local b = matrix(kind, rooms.b, inner, columns, transposesB)
   local c = matrix(kind, rooms.c, rows, columns, random(4) == 1)
   local beta, alpha = ({0, -1 / math.huge, 1, -0.5})[random(4)], ({1, -2, 0.25})[random(3)]
   local wanted = contents(c)
   for i = 0, rows - 1 do
      for j = 0, columns - 1 do
         local sum, place = 0, i * c.down + j * c.across
         for k = 0, inner - 1 do
            sum = sum + a.data[i * a.down + k * a.across] * b.data[k * b.down + j * b.across]
         end
         wanted[place] = beta * wanted[place] + alpha * sum
         if beta == 0 then c.data[place] = NAN end
      end
   end
   gemm(c.tensor, beta, alpha, a.tensor, b.tensor)
   check.equal(contents(c), wanted, ('%s %dx%dx%d'):format(kind.name, rows, inner, columns))
end

local function forEachForm(body)
   for _, kind in ipairs{kinds.Float, kinds.Double} do
      body(kind, false)
      body(kind, true)
   end
end

check.case('every edge stays inside its operands, and beta = 0 discards NaN', function()
   forEachForm(function(kind, transposesB)
      for rows = 1, 13 do
         for columns = 1, 35 do
            try(kind, rows, columns + random(0, 3) * 32, random(random(2) == 1 and 11 or 70),
                transposesB)
         end
      end
   end)
end)

check.case('long sums, tall operands and several threads', function()
   local SHAPES = {
      {7, 19, 256}, {7, 19, 257}, {13, 33, 2100}, {50, 131, 128}, {201, 17, 250}, {67, 530, 256},
      {1, 333, 150}, {5, 333, 150}, {40, 333, 1}, {3, 140, 131}, {8, 451, 130}, {19, 400, 33},
      {32, 2100, 12}, {4, 50, 900}, {1, 301, 130}, {40, 75, 700}, {64, 650, 210},
   }
   local threads = torch.getnumthreads()
   forEachForm(function(kind, transposesB)
      for _, shape in ipairs(SHAPES) do
         torch.setnumthreads(random(3))
         try(kind, shape[1], shape[2], shape[3], transposesB)
      end
   end)
   torch.setnumthreads(threads)
end)

check.case('a transposed first factor is packed, whatever rows and panels are left over', function()
   forEachForm(function(kind, transposesB)
      for rows = 60, 71 do
         for _, columns in ipairs{3, 16, 32, 64, random(65, 140)} do
            try(kind, rows, columns, random(140, 300), transposesB, true)
         end
      end
   end)
end)

local function wholes(kind, ...)
   return torch[kind.name .. 'Tensor'](...):random(0, 6):add(-3)
end

-- The same in integers, which Lua loops multiply.
local function checkAsIntegers(name, method, c, a, b)
   local wanted = c:int()
   wanted[method](wanted, 2, a:int(), b:int())
   if name == 'ger' then products.ger(c, 2, a, b) else products[name](c, 1, 2, a, b) end
   check.truthy(c:int():equal(wanted), name)
end

check.case('vectors of any stride, and batches with sides of 1', function()
   forEachForm(function(kind, isTransposed)
      local function vector(length) return wholes(kind, length, random(2)):select(2, 1) end
      local function stack(count, rows, columns, mayShare)
         local own = mayShare and random(4) == 1 and 1 or count
         local t = random(2) == 1 and wholes(kind, own, rows, columns)
            or wholes(kind, columns, own, rows):permute(2, 3, 1)
         return t:expand(count, rows, columns)
      end
      local function side() return random(3) == 1 and 1 or random(90) end
      for _ = 1, 25 do
         local rows, columns, inner, count = side(), side(), side(), random(9)
         local m = isTransposed and wholes(kind, columns, rows):t() or wholes(kind, rows, columns)
         checkAsIntegers('gemv', 'addmv', vector(rows), m, vector(columns))
         checkAsIntegers('ger', 'addr', m, vector(rows), vector(columns))
         checkAsIntegers('batchGemm', 'baddbmm', stack(count, rows, columns),
                         stack(count, rows, inner, true), stack(count, inner, columns, true))
      end
   end)
end)

check.case('threads take blocks of columns in turns, in a batch too', function()
   local threads = torch.getnumthreads()
   forEachForm(function(kind, transposesB)
      for _, columns in ipairs{700, 1530, 2051} do
         torch.setnumthreads(random(2, 4))
         local count, rows, inner = random(5), random(65, 300), random(200, 300)
         local b = transposesB and wholes(kind, count, columns, inner):transpose(2, 3)
            or wholes(kind, count, inner, columns)
         local a, c = wholes(kind, count, rows, inner), wholes(kind, count, rows, columns)
         local probe = wholes(kind, count, columns, 1):abs():add(1):double()
         local wanted = torch.baddbmm(torch.bmm(c:double(), probe), 2, a:double(),
                                      torch.bmm(b:double(), probe))
         products.batchGemm(c, 1, 2, a, b)
         check.truthy(torch.bmm(c:double(), probe):equal(wanted))
      end
   end)
   torch.setnumthreads(threads)
end)

check.case('a few rows against a factor too large for the caches', function()
   local a = wholes(kinds.Double, 9, 1030)
   for _, b in ipairs{wholes(kinds.Double, 1030, 1031), wholes(kinds.Double, 1031, 1030):t()} do
      local wanted = torch.Tensor(9, 1031)
      for row = 1, 9 do wanted[row] = torch.cmul(b, a[{{row}}]:t():expandAs(b)):sum(1) end
      for _, rows in ipairs{1, 4, 9} do
         local c = torch.Tensor(rows, 1031)
         gemm(c, 0, 1, a:sub(1, rows), b)
         check.truthy(c:equal(wanted:sub(1, rows)))
      end
   end
end)

check.case('a new size generates no code', function()
   local made, finish = 0, target.assembler().finish
   local class = getmetatable(target.assembler())
   local function sweep(extra)
      for size = 1, 64 do
         local side = size + extra
         gemm(torch.Tensor(side, side), 0, 1, torch.ones(side, extra), torch.ones(extra, side))
      end
   end
   sweep(96)
   function class.finish(...)
      made = made + 1
      return finish(...)
   end
   sweep(192)
   class.finish = finish
   check.equal(made, 0)
end)

check.case('two products that take turns are each planned once', function()
   local plans = require '_backend.simd.gemm.plans'
   local fill, planned = plans.fill, 0
   function plans.fill(...)
      planned = planned + 1
      return fill(...)
   end
   local first = {torch.Tensor(5, 5), 0, 1, torch.ones(5, 7), torch.ones(7, 5)}
   for size = 1, 600 do
      local second = {torch.Tensor(1, size), 0, 1, torch.ones(1, 2), torch.ones(2, size)}
      for _, product in ipairs{first, second} do gemm(unpack(product)) end
      planned = 0
      for _, product in ipairs{first, second, first, second} do gemm(unpack(product)) end
      check.truthy(planned <= 1, size)
   end
   plans.fill = fill
end)

check.case('the number of threads does not change a bit', function()
   local threads = torch.getnumthreads()
   for rows, b in pairs{[50] = torch.randn(300, 131), [20] = torch.randn(301, 403),
                        [22] = torch.randn(403, 301):t(), [1] = torch.randn(500, 301),
                        [4] = torch.randn(2000, 50), [150] = torch.randn(300, 700)} do
      local a, results = torch.randn(rows, b:size(1)), {}
      for count = 1, 3 do
         torch.setnumthreads(count)
         results[count] = torch.ones(rows, b:size(2))
         gemm(results[count], 0.7, 0.3, a, b)
         check.equal(results[count], results[1])
      end
      check.near(results[1][rows], b:t() * a[rows] * 0.3 + 0.7, 1e-12)
   end
   torch.setnumthreads(threads)
end)

check.case('products of one term, at every width of the last panel', function()
   forEachForm(function(kind, transposesB)
      for columns = 1, 70 do try(kind, random(14), columns, 1, transposesB) end
   end)
end)

check.done()
