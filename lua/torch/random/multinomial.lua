-- Random category numbers, by weight.
local categorical = require '_ops.categorical'
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch.namespace'
local fail = require('_host.errors').fail
local Double, Long, type = kinds.Double, kinds.Long, type

local function deliver(result, value)
   copy.into(tensor.prepare(result, value._layout), value)
end

local function multinomial(result, generator, weights, count, replace)
   local dim = weights._layout.dim
   if dim ~= 1 and dim ~= 2 then fail('the weights must be a vector or a matrix, got %dD', dim) end
   local rows, categories = dim == 2 and weights._layout.length or 1, weights._layout.size[dim]
   if count < 1 then fail('cannot sample %.14g times: the count must be positive', count) end
   if count > categories and not replace then
      fail('cannot sample %.14g of %.14g categories without replacement', count, categories)
   end
   local drawn = tensor.blank(Long, dim == 2 and layouts.of(rows, count) or layouts.of(count))
   categorical.draw(drawn, generator._state, weights, replace)
   deliver(result, drawn)
end

declare{name = 'multinomial', types = 'floating', method = 'result',
        help = 'count random category numbers for each row of weights.',
        {'[result:outLong] [generator:generator] weights:tensor count:integer'
            .. ' [replace:boolean=false]', multinomial}}

declare{name = 'multinomialAliasSetup_', types = 'floating',
        help = 'The two tables behind torch.multinomialAliasSetup.',
        {'weights:tensor1 [aliases:outLong] [shares:out]', function(weights, aliases, shares)
           local scaled = tensor.blank(Double, weights._layout)
           local partners = tensor.blank(Long, weights._layout)
           categorical.buildAliases(partners, scaled, weights)
           deliver(aliases, partners)
           deliver(shares, scaled)
        end}}

local function drawAliased(result, generator, aliases, shares)
   local count = aliases._layout.count
   if count == 0 or shares._layout.count ~= count then
      fail('expected two tables of one size, got %s and %s',
           aliases._layout.shape, shares._layout.shape)
   end
   local drawn = tensor.blank(Long, result._layout)
   shares = shares._kind == Double and copy.contiguous(shares) or copy.clone(shares, Double)
   categorical.drawAliased(drawn, generator._state, copy.contiguous(aliases), shares)
   copy.into(result, drawn)
end

declare{name = 'multinomialAlias_', types = 'floating',
        help = 'The draws behind torch.multinomialAlias.',
        {'[result:outLong] [generator:generator] aliases:Long shares:tensor', drawAliased}}

---Prepares for many draws, with replacement, from one vector of weights.
---@param weights Tensor
---@param state? Tensor[] an earlier state to reuse
---@return Tensor[] state
function torch.multinomialAliasSetup(weights, state)
   if type(state) ~= 'table' then state = {} end
   state[1], state[2] = torch.multinomialAliasSetup_(weights, state[1], state[2])
   return state
end

---Fills a LongTensor with category numbers.
---@param result Tensor
---@param state Tensor[] from `torch.multinomialAliasSetup`
---@return Tensor result
function torch.multinomialAlias(result, state)
   local kind = type(state) == 'table' and tensor.kindOf(state[2])
   if not (kind and kind.floating) then
      fail('multinomialAlias: expected a LongTensor and a state from torch.multinomialAliasSetup')
   end
   return kind.Tensor.torch.multinomialAlias_(result, state[1], state[2])
end
