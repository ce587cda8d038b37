-- Tensors made from a rule rather than from other tensors.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local layouts = require '_tensor.layout'
local patterns = require '_ops.patterns'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local floor, min = math.floor, math.min

local fills = {}

function fills.zeros(result, layout)
   -- A tensor's first storage is already zero, and untouched pages cost no memory.
   local isNew = result._storage == result._kind.nothing
   tensor.resize(result, layout)
   if not isNew then copy.zero(result) end
end

declare{name = 'zeros', method = 'result', help = 'A tensor of zeros.',
        {'[result:out] size:sizes', fills.zeros}}

declare{name = 'ones', method = 'result', help = 'A tensor of ones.',
        {'[result:out] size:sizes', function(result, layout)
           copy.fill(tensor.prepare(result, layout), 1)
        end}}

declare{name = 'eye', method = 'result', help = 'A matrix with ones on its diagonal.',
        {'[result:out] rows:integer [columns:integer=0]', function(result, rows, columns)
           if rows < 1 then fail('the number of rows must be at least 1, got %.14g', rows) end
           if columns < 1 then columns = rows end
           fills.zeros(result, layouts.of(rows, columns))
           local stride = result._layout.stride
           copy.fill(tensor.view(result,
                                 layouts.new({min(rows, columns)}, {stride[1] + stride[2]})), 1)
        end}}

-- A result that has the right number of elements keeps its shape.
local function sequence(result, count)
   if result._layout.count ~= count then tensor.prepare(result, layouts.of(count)) end
   return result
end

declare{name = 'range', method = 'result', help = 'The numbers from first to last, step apart.',
        {'[result:out] first:number last:number [step:number=1]',
         function(result, first, last, step)
           if result._kind.integer then
              first, last, step = math.modf(first), math.modf(last), (math.modf(step))
           end
           if step == 0 then fail('step must be a non-null number') end
           local steps = (last - first) / step
           if steps < 0 or steps ~= steps then
              fail('cannot get from %.14g to %.14g in steps of %.14g', first, last, step)
           end
           patterns.range(sequence(result, floor(steps + 1)), first, step)
        end}}

local function spaced(result, first, last, count)
   if count < 1 or count == 1 and first ~= last then
      fail('invalid number of points: %.14g from %.14g to %.14g', count, first, last)
   end
   patterns.linspace(sequence(result, count), first, last)
end

local SPACED = '[result:out] first:real last:real [count:integer=100]'
declare{name = 'linspace', types = 'floating', method = 'result',
        help = 'count equally spaced numbers from first to last.', {SPACED, spaced}}
declare{name = 'logspace', types = 'floating', method = 'result',
        help = 'count numbers from 10^first to 10^last, in equal ratios.',
        {SPACED, function(result, first, last, count)
           spaced(result, first, last, count)
           result:pow(10, result)
        end}}

declare{name = 'reshape', help = 'A copy of x with other sizes.',
        {'[result:out] x:tensor size:sizes', function(result, x, layout)
           if layout.count ~= x._layout.count then
              fail('inconsistent tensor size: cannot reshape %s to %s', x._layout.shape,
                   layout.shape)
           end
           tensor.check(x)
           if result._storage == x._storage then x = copy.clone(x) end
           copy.into(tensor.prepare(result, layout), x)
        end}}

return fills
