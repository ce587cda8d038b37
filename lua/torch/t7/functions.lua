-- What is saved for a function.
local errors = require '_host.errors'
local root = require('_host.settings').root
local getinfo, getupvalue, upvalueid = debug.getinfo, debug.getupvalue, debug.upvalueid
local next, type, rawequal, loaded = next, type, rawequal, package.loaded

local functions = {}

-- These stand where Torch7 has C code, which cannot be saved either.
local function isBuiltIn(source)
   if not errors.isLibrary(source) then return false end
   local folder = source:sub(1, 1) == '@' and source:sub(#root + 3):match('^[^/.]*')
   return not folder or folder == 'torch' or folder:sub(1, 1) == '_'
end

-- A function that one of our packages exports, such as `optim.sgd`, has our internals for its
-- upvalues. It is saved as a call by name, which Torch7 can run too.
local function callByName(fn)
   local best
   for name, module in next, loaded do
      if type(module) == 'table' and type(name) == 'string' and name:find('^%a%w*$')
         and require('_host.library').find(name) then
         for key, value in next, module do
            if rawequal(value, fn) and type(key) == 'string' then
               local source = ('return require(%q)[%q](...)'):format(name, key)
               if not best or source < best then best = source end
            end
         end
      end
   end
   return best and loadstring(best)
end

---@param fn function
---@return boolean
function functions.isWritable(fn)
   local info = getinfo(fn, 'S')
   if info.what == 'C' then return false end
   return not isBuiltIn(info.source) or require('_host.bytecode').original(fn) ~= nil
end

---@param fn function a writable one
---@return FunctionRecord
function functions.describe(fn)
   local bytecode = require '_host.bytecode'
   local dump, upvalues = bytecode.original(fn)
   if dump then return {dump = dump, upvalues = upvalues} end
   if errors.isLibrary(getinfo(fn, 'S').source) then fn = callByName(fn) or fn end
   upvalues = {}
   for i = 1, getinfo(fn, 'u').nups do
      local name, value = getupvalue(fn, i)
      upvalues[i] = {name = name, value = value, cell = upvalueid(fn, i)}
   end
   return {dump = bytecode.export(fn), upvalues = upvalues}
end

return functions
