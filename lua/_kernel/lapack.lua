-- LAPACK's routines, from MKL or from `kernels/lapack.py`. Each overwrites packed column-major
-- matrices of the right sizes, and returns LAPACK's `info`: 0, or the place where it failed.
local ffi = require 'ffi'
local kinds = require '_kernel.kinds'
local layouts = require '_kernel.layout'
local mkl = require '_kernel.mkl'
local tensor = require '_kernel.tensor'
local rawtype = require('_host.userdata').rawtype
local select, unpack, tonumber, assert = select, unpack, tonumber, assert

if not mkl.available() then return require('_kernel.numpy').module('lapack') end

local lapack = {}

-- Stands for the two arguments that give the workspace and its size.
local WORK = {}
local routines, Cell = {}, ffi.typeof('int64_t[1]')

local function invoke(name, kind, list, work, workSize)
   local pointers, info = {}, Cell()
   for i = 1, #list do
      local value = list[i]
      if value == WORK then
         pointers[#pointers + 1] = tensor.pointer(work)
         value = workSize
      end
      pointers[#pointers + 1] = tensor.kindOf(value) and tensor.pointer(value)
         or rawtype(value) == 'number' and Cell(value) or value
   end
   pointers[#pointers + 1] = info
   routines[name] = routines[name]
      or mkl.routine('?' .. name .. '_64', 'void(' .. ('const void *, '):rep(#pointers - 1) .. 'void *)')
   routines[name][kind](unpack(pointers))
   tensor.keep(list, pointers, work)
   assert(info[0] >= 0, 'LAPACK refused an argument')
   return tonumber(info[0])
end
-- Compiled code would assume that the call leaves the cells as it found them.
jit.off(invoke)

-- Fortran takes every argument by address. A routine with a workspace is first asked for its size.
local function call(name, kind, ...)
   local list = {...}
   if select(-1, ...) ~= WORK then return invoke(name, kind, list) end
   local wanted = tensor.new(kind, layouts.of(1))
   invoke(name, kind, list, wanted, -1)
   -- A float may have rounded the size down.
   local size = math.ceil(tensor.pointer(wanted)[0] * (1 + 2 ^ -22)) + 1
   return invoke(name, kind, list, tensor.blank(kind, layouts.of(size)), size)
end

local function rows(t) return t._layout.length end
local function columns(t) return t._layout.size[2] end
local function vector(kind, length) return tensor.new(kind, layouts.of(length)) end

function lapack.gesv(a, b)
   local n = rows(a)
   return call('gesv', a._kind, n, columns(b), a, n, vector(kinds.Long, n), b, n)
end

function lapack.gels(a, b)
   return call('gels', a._kind, 'N', rows(a), columns(a), columns(b), a, rows(a), b, rows(b), WORK)
end

function lapack.trtrs(a, b, triangle, transpose, diagonal)
   local n = rows(a)
   return call('trtrs', a._kind, triangle, transpose, diagonal, n, columns(b), a, n, b, n)
end

function lapack.syev(a, values, job, triangle)
   return call('syev', a._kind, job, triangle, rows(a), a, rows(a), values, WORK)
end

function lapack.geev(a, real, imaginary, vectors, job)
   local n = rows(a)
   return call('geev', a._kind, 'N', job, n, a, n, real, imaginary, vectors, 1, vectors, rows(vectors), WORK)
end

function lapack.gesvd(a, u, values, vt, job)
   local m = rows(a)
   return call('gesvd', a._kind, job, job, m, columns(a), a, m, values, u, m, vt, rows(vt), WORK)
end

function lapack.getri(a)
   local n = rows(a)
   local pivots = vector(kinds.Long, n)
   local info = call('getrf', a._kind, n, n, a, n, pivots)
   return info ~= 0 and info or call('getri', a._kind, n, a, n, pivots, WORK)
end

function lapack.potrf(a, triangle)
   return call('potrf', a._kind, triangle, rows(a), a, rows(a))
end

function lapack.potrs(a, b, triangle)
   local n = rows(a)
   return call('potrs', a._kind, triangle, n, columns(b), a, n, b, n)
end

function lapack.potri(a, triangle)
   return call('potri', a._kind, triangle, rows(a), a, rows(a))
end

function lapack.pstrf(a, pivots, triangle, tolerance)
   local kind, n = a._kind, rows(a)
   return call('pstrf', kind, triangle, n, a, n, pivots, Cell(), kind.array(1, tolerance), vector(kind, 2 * n))
end

function lapack.geqrf(a, tau)
   return call('geqrf', a._kind, rows(a), columns(a), a, rows(a), tau, WORK)
end

function lapack.orgqr(a, tau)
   return call('orgqr', a._kind, rows(a), rows(tau), rows(tau), a, rows(a), tau, WORK)
end

function lapack.ormqr(a, tau, c, side, transpose)
   return call('ormqr', a._kind, side, transpose, rows(c), columns(c), rows(tau), a, rows(a), tau,
               c, rows(c), WORK)
end

return lapack
