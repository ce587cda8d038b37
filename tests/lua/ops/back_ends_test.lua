-- Runs each operation that the samples call on every back end that suits it, against the last,
-- which is the plain one. A file in `samples` returns a list of samples:
--
--    {'blas.gemm', 'simd mkl loop', function() ... end, tolerance = 1e-4}
--
-- The words are the back ends that must suit the function's last call of that operation, in order.
-- Those that this machine lacks are left out. Every back end of every operation needs a sample.
-- With `anySign`, as eigenvectors need, only magnitudes are compared.
local check = require 'check'
local ffi = require 'ffi'
local layouts = require '_tensor.layout'
local operations = require '_ops'
local root = require('_host.settings').root
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local watch = require '_ops.watch'
require 'nn'
-- Some choices depend on the number of threads.
torch.setnumthreads(2)

local hasMkl, hasSimd = require('_backend.mkl').available(), require('_backend.simd').available()
local hasDnnl = require('_backend.dnnl.library').available()
local hasOpenblas = require('_backend.openblas').available()
local PRESENT = {
   mkl = hasMkl, dnnl = hasDnnl, simd = hasSimd, boxes = hasSimd, axes = hasSimd,
   counting = hasSimd, along = hasSimd, staged = hasSimd, serial = hasSimd, shortlist = hasSimd,
   ['sampling.normal formula'] = hasSimd,
   ['nn.offsets.decode formula'] = hasSimd and target.integers ~= nil,
   ['nn.labels.list formula'] = hasSimd and target.integers ~= nil,
   ['indexed.check formula'] = hasSimd and target.integers ~= nil,
   openblas = hasOpenblas, reference = hasOpenblas,
}
for name in ('gesv trtrs potrs gels getri potri potrf pstrf geqrf orgqr ormqr'):gmatch('%S+') do
   PRESENT['lapack.' .. name .. ' reference'] = not (hasMkl and target.isBlasTuned)
end
for _, name in ipairs{'winograd', 'phases', 'direct', 'frames'} do
   PRESENT[name] = hasSimd and target.hasMultiplyAdd
end
for _, name in ipairs{'gemm', 'batchGemm', 'gemv', 'ger'} do
   PRESENT['blas.' .. name .. ' simd'] = hasSimd and target.hasMultiplyAdd
      and not target.isBlasTuned
end

local function isPresent(name, backEnd)
   return PRESENT[backEnd] ~= false and PRESENT[name .. ' ' .. backEnd] ~= false
end

-- Tensors that shared a storage still do.
local function copyOf(call)
   local copy, storages = {n = call.n}, {}
   for i = 1, call.n do
      local value = call[i]
      if tensor.kindOf(value) and value._layout.count > 0 then
         local storage = value._storage
         storages[storage] = storages[storage] or storage.new(storage:size()):copy(storage)
         value = tensor.wrap(value._kind, storages[storage], value._offset, value._layout)
      elseif call.operation.access[i] == 'draw' then
         value = ffi.new(ffi.typeof(value), value)
      end
      copy[i] = value
   end
   return copy
end

local function outcome(backEnd, call)
   local copy = copyOf(call)
   local ran, result = watch.attempt(backEnd, copy)
   local written = {result = result}
   for i, access in pairs(call.operation.access) do
      if access == 'draw' then written[i] = ffi.string(copy[i], ffi.sizeof(copy[i])) end
      if tensor.kindOf(copy[i]) then written[i] = copy[i] end
   end
   return ran and written
end

local function largest(t) return math.max(1, torch.abs(t:double()):max()) end

local function compare(got, wanted, sample, label)
   local tolerance = sample.tolerance or 1e-5
   local function values(t) return sample.anySign and torch.abs(t:double()) or t:double() end
   for key, value in pairs(wanted) do
      if tensor.kindOf(value) and value._layout ~= layouts.EMPTY then
         local gap = (values(got[key]) - values(value)):abs():max()
         check.near(gap / largest(value), 0, tolerance, label)
      elseif type(value) == 'string' then
         check.truthy(got[key] == value, 'the same state of the generator from ' .. label)
      else
         check.near(got[key], value, tolerance, label)
      end
   end
end

local covered = {}

local function try(sample)
   local name, suited, isComparing = sample[1], nil, false
   local function watcher(call, proceed)
      local backEnds = call.operation.backEnds
      if isComparing or call.operation.name ~= name then return proceed() end
      isComparing, suited = true, {}
      local wanted = outcome(backEnds[#backEnds], call)
      for _, backEnd in ipairs(backEnds) do
         local got = outcome(backEnd, call)
         if got then
            compare(got, wanted, sample, name .. ' on ' .. backEnd.name)
            suited[#suited + 1], covered[name .. ' ' .. backEnd.name] = backEnd.name, true
         end
      end
      local result = proceed()
      isComparing = false
      check.equal(call.backEnd.name, suited[1], 'the back end that ran')
      return result
   end
   watch.add(watcher)
   local ok, problem = xpcall(sample[3], debug.traceback)
   watch.remove(watcher)
   assert(ok, problem)
   local expected = {}
   for backEnd in sample[2]:gmatch('%S+') do
      if isPresent(name, backEnd) then expected[#expected + 1] = backEnd end
   end
   check.equal(table.concat(suited or {}, ' '), table.concat(expected, ' '), 'the back ends')
end

local folder = paths.dirname(paths.thisfile()) .. '/samples/'
for file in paths.iterfiles(folder) do
   for number, sample in ipairs(dofile(folder .. file)) do
      check.case(('%s %d: %s'):format(file, number, sample[1]), function() try(sample) end)
   end
end

local function requireAll(module)
   local path = root .. '/' .. module:gsub('%.', '/')
   for file in paths.iterfiles(path) do
      require(file == 'init.lua' and module or module .. '.' .. paths.basename(file, 'lua'))
   end
   for inner in paths.iterdirs(path) do requireAll(module .. '.' .. inner) end
end

check.case('every back end has a sample', function()
   requireAll('_ops')
   local missing = {}
   for name, operation in pairs(operations.all) do
      for _, backEnd in ipairs(#operation.backEnds > 1 and operation.backEnds or {}) do
         local pair = name .. ' ' .. backEnd.name
         if isPresent(name, backEnd.name) and not covered[pair] then
            missing[#missing + 1] = pair
         end
      end
   end
   check.equal(table.concat(missing, ', '), '')
end)

check.case("an operation's name leads to its module", function()
   for name, operation in pairs(operations.all) do
      check.truthy(operation.formula or package.loaded['_ops.' .. name:match('^(.*)%.')], name)
   end
end)

check.done()
