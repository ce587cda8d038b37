-- `require 'pl'` offers Penlight's modules as globals, each loaded on first use.
require('pl.import_into')(_G)
