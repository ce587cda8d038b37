-- The `torch` table, for the modules that fill it while `require 'torch'` is still under way.
return {}
