-- The kernel of `_ops/image/lines.lua`. Products and sums are rounded apart, as Torch7's are.
-- `pooling/sums.lua` takes such sums too, but from a plan. Pictures change size too often to keep
-- plans, and making one for each call doubles the time of a small picture.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address = target.at, tensor.address

-- `pitch` is the bytes of a line, and `last` where its last vector starts.
local job = ffi.new 'struct { int64_t to, from, terms, weights, lines, pitch, last; }'
local LONG = 8

local JOB, TO, TERMS, WEIGHTS = unpack(target.arguments)
local HEAD, END, TERM, OFFSET, FROM = unpack(target.scratch)
local SUM, PRODUCT, WEIGHT = 0, 1, 2

local field = words.places(job, JOB)

-- One vector of the line whose terms lie between HEAD and END.
local function emitVector(code, v, isMean)
   local size = v.bytes / v.lanes
   local function weigh(register)
      code:load(FROM, at(TERMS, 0, TERM, LONG))
      code:multiply(FROM, field('pitch'))
      code:add(FROM, field('from'))
      v:broadcast(WEIGHT, at(WEIGHTS, 0, TERM, size))
      v:mul(register, WEIGHT, at(FROM, 0, OFFSET))
   end
   local function round()
      if isMean and v.type == 'Double' then
         v:convert(SUM, SUM, 'Float')
         v:of('Float', v.lanes):convert(SUM, SUM, 'Double')
      end
   end
   code:lea(TERM, at(HEAD, 1))
   weigh(SUM)
   local top = code:here()
   round()
   code:compare(TERM, END)
   local done = code:jumpIf('notLess')
   code:lea(TERM, at(TERM, 1))
   weigh(PRODUCT)
   v:add(SUM, SUM, PRODUCT)
   code:jumpIf('always', top)
   done()
   if isMean then
      v:broadcast(WEIGHT, at(WEIGHTS, 0, HEAD, size))
      v:div(SUM, SUM, WEIGHT)
      round()
   end
   v:store(at(TO, 0, OFFSET), SUM)
end

-- The last vector of a line overlaps the one before it, so a kernel serves any longer line.
local function compile(kind, lanes, isMean)
   local code = target.assembler()
   local v = target.vectors(code, kind.name, lanes)
   code:enter{}
   code:load(TO, field('to'))
   code:load(TERMS, field('terms'))
   code:load(WEIGHTS, field('weights'))
   code:clear(HEAD)
   code:repeating(field('lines'), function()
      code:load(END, at(TERMS, 0, HEAD, LONG))
      code:clear(OFFSET)
      local top = code:here()
      emitVector(code, v, isMean)
      code:subtractConstant(OFFSET, -v.bytes)
      code:compare(OFFSET, field('last'))
      code:jumpIf('less', top)
      code:load(OFFSET, field('last'))
      emitVector(code, v, isMean)
      code:add(TO, field('pitch'))
      code:lea(HEAD, at(END, 1))
   end)
   code:leave()
   return code:finish(('%s-%s-%d'):format(isMean and 'means' or 'blends', kind.name, lanes),
                      'void (*)(void *)')
end

local kernels = lazy(function(kind)
   return lazy(function(lanes)
      return lazy(function(isMean) return compile(kind, lanes, isMean) end)
   end)
end)

---@param result Tensor
---@param source Tensor
---@param terms Tensor
---@param weights Tensor
---@param isMean boolean
return function(result, source, terms, weights, isMean)
   local kind, to, from = result._kind, result._layout, source._layout
   local lanes = simd.wholeLanesWithin(kind, to.size[3])
   job.terms, job.weights = address(terms), address(weights)
   job.pitch, job.last = to.size[3] * kind.bytes, (to.size[3] - lanes) * kind.bytes
   for plane = 0, to.length - 1 do
      job.to = address(result) + plane * to.tail.count * kind.bytes
      job.from = address(source) + plane * from.tail.count * kind.bytes
      job.lines = to.size[2]
      kernels[kind][lanes][isMean](job)
   end
   tensor.keep(result, source, terms, weights)
end
