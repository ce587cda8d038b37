-- Requiring this prints, as the program ends, the documentation of all the rules declared since.
local doc = require 'argcheck.doc'

doc.record()
require('_host.exit').register(function() print(doc.stop()) end)
