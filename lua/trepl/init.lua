-- `require 'trepl'` gives a function that opens the prompt, and returns when the user leaves it.
local function repl()
   require('_app.repl').open()
end

_G.repl = repl
_G.who = rawget(_G, 'who') or function() require('_app.repl.show').who() end

return repl
