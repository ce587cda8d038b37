-- The `tds` package. Its containers were made to escape LuaJIT's old memory limit; this LuaJIT
-- has none, so here they are Lua tables until threads share them.
local Hash, Vec, AtomicCounter = require 'tds.hash', require 'tds.vec', require 'tds.atomic'

return {
   Hash = Hash, Vec = Vec, AtomicCounter = AtomicCounter,
   hash = Hash, vec = Vec, atomic_counter = AtomicCounter,
}
