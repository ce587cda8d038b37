-- JSON with lua-cjson's interface.
return require('cjson.codec').new()
