-- Copies and zeroes long stretches of bytes on all threads. One core cannot fill the memory's
-- bandwidth, and the system zeroes a new page on the core that first touches it.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local parallel = require('_backend.simd.parallel').run
local target = require '_backend.simd.target'
local at, ceil, min = target.at, math.ceil, math.min

local stretches = {}

local PAGE, LEAST_PIECE, MOST_PIECES, WORDS = 4096, 2 ^ 17, 16, 3
local WORK_PER_BYTE = 6

-- A piece is the three arguments of a C function, whose address is the kernel's own argument.
local function compile()
   local code, piece, routine = target.assembler(), unpack(target.saved)
   code:enter{piece, routine}
   code:reserve()(0)
   code:load(piece, target.arguments[1])
   code:load(routine, target.arguments[2])
   for word = 1, WORDS do code:load(target.arguments[word], at(piece, 8 * (word - 1))) end
   code:callC(routine)
   code:leave()
   return code:finish('stretches')
end

local plan = {
   kernel = compile(), words = ffi.new('int64_t[?]', WORDS * MOST_PIECES), pieces = 0,
   pieceBytes = 8 * WORDS, work = 0,
}
local MOVE = ffi.cast('int64_t *', ffi.C.mt_bytes_memmove)
local SET = ffi.cast('int64_t *', ffi.C.mt_bytes_memset)

local function share(routine, to, from, length)
   local wanted, words = min(backend.threads(), MOST_PIECES, length / LEAST_PIECE), plan.words
   local each = ceil(length / wanted / PAGE) * PAGE
   plan.pieces, plan.work = ceil(length / each), length * WORK_PER_BYTE
   for piece = 0, plan.pieces - 1 do
      local start, word = piece * each, piece * WORDS
      words[word], words[word + 1] = to + start, from and from + start or 0
      words[word + 2] = min(each, length - start)
   end
   parallel(plan, routine)
end

---@param to number an address
---@param from number another, of bytes that do not overlap those
---@param length integer
function stretches.copy(to, from, length) share(MOVE, to, from, length) end

---@param to number an address
---@param length integer
function stretches.zero(to, length) share(SET, to, nil, length) end

return stretches
