-- Reductions and scans along a dimension, in double: `across` several lanes, or `along` one.
local Sweep = require '_backend.simd.lanes.sweep'
local lazy = require '_host.lazy'
local offset = require('_tensor.layout').offset
local runs = require '_backend.simd.runs'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, ipairs, abs = target.at, tensor.address, ipairs, math.abs
local r, field, job = Sweep.registers, Sweep.field, Sweep.job

local WAYS = lazy(function(way) return require('_backend.simd.lanes.' .. way) end)

local function loadGaps(code, name, lanes, gap, triple)
   code:set(gap, lanes)
   code:multiply(gap, field(name))
   code:lea(triple, at(gap, 0, gap, 2))
end

-- Takes groups of lanes for as long as enough are left.
local function emitSweep(task, sweep)
   local code, lanes, copies = sweep.code, sweep.v.lanes, sweep.copies
   local function compareLeft()
      code:set(r.SPARE, lanes * copies)
      code:compare(r.LEFT, r.SPARE)
   end
   compareLeft()
   local skip = code:jumpIf('less')
   loadGaps(code, 'xGap', lanes, r.X_GAP, r.X_GAP3)
   loadGaps(code, 'resultGap', lanes, r.RESULT_GAP, r.RESULT_GAP3)
   code:set(r.TO, sweep.v.bytes)
   sweep:constant(r.CONSTANT, task.constant)
   if task.prepare then task.prepare(sweep) end
   local top = code:here()
   task.emit(sweep, sweep.v, code)
   code:lea(r.X, words.row(r.X, r.X_GAP, r.X_GAP3, copies))
   code:lea(r.RESULT, words.row(r.RESULT, r.RESULT_GAP, r.RESULT_GAP3, copies))
   code:lea(r.LEFT, at(r.LEFT, -lanes * copies))
   compareLeft()
   code:jumpIf('notLess', top)
   skip()
end

local function compile(way, name, kind, resultKind)
   local code, task = target.assembler(), WAYS[way][name]
   local function sweeps(lanes)
      local v = target.vectors(code, 'Double', lanes)
      for copies = way == 'along' and 1 or 4, 1, -1 do
         emitSweep(task, setmetatable({
            code = code, v = v, own = v:of(kind.name, lanes), stored = v:of(resultKind.name, lanes),
            wide = target.vectors(code, 'Double'), copies = copies,
         }, Sweep))
      end
   end
   code:enter(target.saved)
   for _, pair in ipairs{{r.X, 'x'}, {r.RESULT, 'result'}, {r.INDICES, 'indices'},
                         {r.LEFT, 'lanes'}, {r.STEP, 'xStep'}} do
      code:load(pair[1], field(pair[2]))
   end
   if way == 'across' then
      code:clear(r.SPARE)
      code:compare(r.SPARE, field('spread'))
      local apart = code:jumpIf('notZero')
      sweeps(target.vectorBytes / 8)
      apart()
   end
   sweeps(1)
   code:leave()
   return code:finish(('lanes-%s-%s-%s'):format(way, name, kind.name), 'void (*)(void *)')
end

local function launcher(way, name)
   local kernels = lazy(function(kind)
      return lazy(function(resultKind) return compile(way, name, kind, resultKind) end)
   end)
   local direction = WAYS[way][name].isBackwards and -1 or 1
   return function(dim, x, result, indices, divisor)
      indices = indices or result
      local kernel, bytes = kernels[x._kind][result._kind], x._kind.bytes
      local resultBytes, size = result._kind.bytes, x._layout.size[dim]
      local lanes, from, to, places =
         runs.find(dim, x._layout, result._layout, indices._layout, 'asFirstLies')
      local step = x._layout.stride[dim] * bytes
      local start = address(x) + (1 - direction) / 2 * (size - 1) * step
      job.xGap, job.resultGap = from.runStep * bytes, to.runStep * resultBytes
      job.xStep, job.resultStep = direction * step, result._layout.stride[dim] * resultBytes
      job.spread = abs(from.runStep - 1) + abs(to.runStep - 1) + abs(places.runStep - 1)
      job.indicesGap, job.lanes, job.size = 8 * places.runStep, lanes, size
      job.length, job.divisor = size, divisor or 1
      -- Most calls are one run of lanes, and a loop would cut the caller's compiled trace short.
      local resultStart, indicesStart = address(result), address(indices)
      job.x, job.result, job.indices = start, resultStart, indicesStart
      kernel(job)
      for first = lanes, from.count - 1, lanes do
         job.x = start + offset(from, first) * bytes
         job.result = resultStart + offset(to, first) * resultBytes
         job.indices = indicesStart + offset(places, first) * 8
         kernel(job)
      end
      tensor.keep(x, result, indices)
   end
end

---`[way][task](dim, x, result, indices, divisor)` on floats and doubles. Only 'max' and 'min' write
---indices, and only 'variance' and 'deviation' have a divisor.
return lazy(function(way)
   return lazy(function(name) return launcher(way, name) end)
end)
