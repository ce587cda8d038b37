-- `require 'trepl'` gives a function that opens the prompt, and returns when the user leaves it.
local function repl()
   require('_repl').open()
end

_G.repl = repl
_G.who = rawget(_G, 'who') or function() require('_repl.show').who() end

return repl
