-- Routines of a library with the C interface of LAPACK and 64-bit sizes. They take the arguments of
-- those in `kernels/lapack.py`, and return LAPACK's `info`: 0, or the place where it failed.
local ffi = require 'ffi'
local generate = require '_host.generate'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local concat, tonumber = table.concat, tonumber

-- For each routine: its parameters, and its calls to LAPACKE. In a call, a parameter that is a
-- tensor is passed as its pointer, and `m` and `n` are the sizes of `a`.
local ROUTINES = {
   gesv = {'a, b', 'gesv(n, columns(b), a, n, scratch, b, n)'},
   gels = {'a, b', 'gels(NO, m, n, columns(b), a, m, b, rows(b))'},
   trtrs = {'a, b, triangle, transpose, diagonal',
            'trtrs(triangle, transpose, diagonal, n, columns(b), a, n, b, n)'},
   getri = {'a', 'getrf(n, n, a, n, scratch)', 'getri(n, a, n, scratch)'},
   syev = {'a, values, job, triangle', 'syev(job, triangle, n, a, n, values)'},
   sytrd = {'a, values, joins, tau, triangle', 'sytrd(triangle, n, a, n, values, joins, tau)'},
   stedc = {'a, values, joins', 'stedc(AFRESH, n, values, joins, a, n)'},
   ormtr = {'a, tau, b, triangle', 'ormtr(LEFT, triangle, NO, n, n, a, n, tau, b, n)'},
   geev = {'a, values, imaginary, u, job',
           'geev(NO, job, n, a, n, values, imaginary, u, 1, u, rows(u))'},
   gesvd = {'a, u, values, vt, job',
            'gesvd(job, job, m, n, a, m, values, u, m, vt, rows(vt), scratch)'},
   potrf = {'a, triangle', 'potrf(triangle, n, a, n)'},
   potrs = {'a, b, triangle', 'potrs(triangle, n, columns(b), a, n, b, n)'},
   potri = {'a, triangle', 'potri(triangle, n, a, n)'},
   pstrf = {'a, pivots, triangle, tolerance',
            'pstrf(triangle, n, a, n, pivots, scratch, tolerance)'},
   geqrf = {'a, tau', 'geqrf(m, n, a, m, tau)'},
   orgqr = {'a, tau', 'orgqr(m, rows(tau), rows(tau), a, m, tau)'},
   ormqr = {'a, tau, b, side, transpose',
            'ormqr(side, transpose, rows(b), columns(b), rows(tau), a, m, tau, b, rows(b))'},
}

-- An argument's C type, and the code that passes it. Any other argument is an integer.
local PASSING = {scratch = {'void *', '%s'}, tolerance = {'real', '%s'}}
for name in ('a b u vt values imaginary joins pivots tau'):gmatch('%S+') do
   PASSING[name] = {'void *', 'pointer(%s)'}
end
for name in ('NO LEFT AFRESH job triangle transpose diagonal side'):gmatch('%S+') do
   PASSING[name] = {'char', '%s:byte()'}
end
local INTEGER, COLUMN_MAJOR = {'int64_t', '%s'}, 102

local WRAPPER = [[
return function($parameters)
   local m, n, info = rows(a), columns(a), 0
   local scratch = Scratch(n)
   $calls
   keep(scratch, $parameters)
   return info
end]]

local Scratch = ffi.typeof('int64_t[?]')
local function rows(t) return t._layout.length end
local function columns(t) return t._layout.size[2] end

local function wrap(name, bindRoutine)
   local routine, calls = ROUTINES[name], {}
   local values = {
      rows = rows, columns = columns, pointer = tensor.pointer, keep = tensor.keep,
      Scratch = Scratch, tonumber = tonumber, NO = 'N', LEFT = 'L', AFRESH = 'I',
   }
   for i = 2, #routine do
      local symbol, list = routine[i]:match('^(%a+)%((.*)%)$')
      local types, arguments = {'int'}, {COLUMN_MAJOR}
      for argument in list:gmatch('[^, ]+') do
         local passing = PASSING[argument] or INTEGER
         types[#types + 1], arguments[#arguments + 1] = passing[1], passing[2]:format(argument)
      end
      values[symbol] = bindRoutine(symbol, 'int64_t(' .. concat(types, ', ') .. ')')
      calls[i - 1] = ('if info == 0 then info = tonumber(%s[a._kind](%s)) end')
         :format(symbol, concat(arguments, ', '))
   end
   return generate.run(name, WRAPPER, values, {parameters = routine[1], calls = concat(calls, ' ')})
end

---@param bind fun(name: string, signature: string): ffi.cdata* by its name after `LAPACKE_`
---@param bindRoutine fun(name: string, signature: string): table<Kind, ffi.cdata*> likewise, but
---without the letter of the type
---@return table<string, function> routines to call once the library is available
return function(bind, bindRoutine)
   local setNanCheck
   return lazy(function(name)
      -- NaN should flow through a solve, as it does through the rest of the maths.
      setNanCheck = setNanCheck or bind('set_nancheck', 'void(int)')
      setNanCheck(0)
      return wrap(name, bindRoutine)
   end)
end
