-- Gives a fresh Lua state the language and the standard library that Torch7 had.

-- LuaJIT's limits suit small programs: on reaching one it throws all compiled code away, or
-- leaves a shared function, such as a tensor method that sees many types, to the interpreter.
jit.opt.start('maxtrace=20000', 'maxrecord=16000', 'maxirconst=2000', 'maxside=400',
   'maxsnap=2000', 'sizemcode=256', 'maxmcode=131072')
-- Tail calls count against `loopunroll`, and a tensor operation makes several. Side traces cost
-- more to compile than a short program gains from them, so they wait longer than a loop,
-- which could otherwise end up as a side trace of a function that it calls, with nothing hoisted.
jit.opt.start('loopunroll=60', 'hotexit=200')

_G.python, package.loaded.python = nil, nil
_G.type = require('_host.userdata').type

require '_host.system'
require '_host.compiler'
require '_host.traces'
require '_host.lua52'
require '_host.length'
require '_host.format'
require '_host.matching'
require '_host.sorting'
require '_host.recursion'
require '_host.output'
require '_host.process'
require '_host.exit'
require '_host.chunks'
require '_host.require'
require '_host.print'

require('_host.library').keepBuiltins()

-- Our own code keeps the builtins that these replace.
require '_host.traversal'
require '_host.shifts'
require '_host.collector'
