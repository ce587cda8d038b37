-- Ranks the keys of many short columns at once, by counting for each key those that are less.
-- Nothing branches on a key, so that is quicker than sorting, though it compares every pair.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local address, at, ceil = tensor.address, target.at, math.ceil

local counting = {}

-- So many keys or ranks are held in registers while a column passes.
local TILE = 4
---Each key of a rank adds this to its place, so a rank with two keys or none is this far from 0.
counting.TIED = 1024

local job = ffi.new[[struct {
   int64_t keys, ranks, pitch, length, groups, keyTiles, wantedTiles;
   union { float Float; double Double; } one, mark, first, step;
}]]

local JOB, KEYS, RANKS, PITCH = unpack(target.arguments)
local FROM, TO, HELD_AT, TILES, LEFT = unpack(target.scratch)
local HELD, TOTALS, PASSING, MASK, WEIGHT, ONE, RANK, START = 0, 4, 8, 9, 10, 11, 12, 13

local field = words.places(job, JOB)

-- Each row of `to` gets START plus the weights of the rows of `from` that compare so with its own.
local function emitSums(code, v, from, to, tiles, how, emitHold, isWeighed)
   code:load(TO, to)
   code:load(TILES, field(tiles))
   code:repeating(TILES, function()
      for i = 0, TILE - 1 do
         emitHold(HELD + i)
         v:load(TOTALS + i, START)
      end
      v:broadcast(WEIGHT, field(isWeighed and 'mark' or 'one'))
      code:load(FROM, from)
      code:load(LEFT, field('length'))
      code:repeating(LEFT, function()
         v:load(PASSING, at(FROM))
         for i = 0, TILE - 1 do
            v:compare(MASK, PASSING, HELD + i, how)
            v:keep(MASK, MASK, WEIGHT)
            v:add(TOTALS + i, TOTALS + i, MASK)
         end
         if isWeighed then v:add(WEIGHT, WEIGHT, ONE) end
         code:add(FROM, PITCH)
      end)
      for i = 0, TILE - 1 do
         v:store(at(TO), TOTALS + i)
         code:add(TO, PITCH)
      end
   end)
end

local kernels = lazy(function(kind)
   local code = target.assembler()
   local v = target.vectors(code, kind.name)
   code:enter{}
   code:load(KEYS, field('keys'))
   code:load(RANKS, field('ranks'))
   code:load(PITCH, field('pitch'))
   v:broadcast(ONE, field('one'))
   code:repeating(field('groups'), function()
      v:zero(START)
      code:load(HELD_AT, KEYS)
      emitSums(code, v, KEYS, RANKS, 'keyTiles', 'lt', function(register)
         v:load(register, at(HELD_AT))
         code:add(HELD_AT, PITCH)
      end)
      v:broadcast(WEIGHT, field('mark'))
      v:sub(START, START, WEIGHT)
      v:broadcast(RANK, field('first'))
      emitSums(code, v, RANKS, KEYS, 'wantedTiles', 'eq', function(register)
         v:load(register, RANK)
         v:broadcast(WEIGHT, field('step'))
         v:add(RANK, RANK, WEIGHT)
      end, true)
      code:lea(KEYS, at(KEYS, v.bytes))
      code:lea(RANKS, at(RANKS, v.bytes))
   end)
   code:leave()
   return code:finish('counting-' .. kind.name, 'void (*)(void *)')
end)

local function lanesOf(kind) return target.vectorBytes / kind.bytes end

---Whether counting beats a quicksort.
---@param kind Kind
---@param length integer of a column
---@param columns integer
---@return boolean
function counting.suits(kind, length, columns)
   return kind.floating and length <= 8 * lanesOf(kind) and 2 * columns >= lanesOf(kind)
end

---The sizes of a matrix with room for so many keys.
---@param kind Kind
---@param length integer
---@param columns integer
---@return integer rows
---@return integer columns
function counting.room(kind, length, columns)
   return ceil(length / TILE) * TILE, ceil(columns / lanesOf(kind)) * lanesOf(kind)
end

---Replaces the first `wanted` keys of each column by the places, from 0, of those whose ranks are
---`first`, `first + step` and so on. See `TIED`.
---@param keys Tensor contiguous, with the sizes from `room`, and without NaN
---@param spare Tensor the same
---@param length integer
---@param wanted integer
---@param first integer from 0
---@param step 1|-1
function counting.find(keys, spare, length, wanted, first, step)
   local kind, columns = keys._kind, keys._layout.size[2]
   job.keys, job.ranks, job.pitch = address(keys), address(spare), columns * kind.bytes
   job.length, job.groups = length, columns / lanesOf(kind)
   job.keyTiles, job.wantedTiles = ceil(length / TILE), ceil(wanted / TILE)
   job.one[kind.name], job.mark[kind.name] = 1, counting.TIED
   job.first[kind.name], job.step[kind.name] = first, step
   kernels[kind](job)
   tensor.keep(keys, spare)
end

return counting
