-- Lets programs find what `th-rocks` installed.
local ffi = require 'ffi'
local chunks = require '_host.chunks'
local modules = require '_host.require'
local errors = require '_host.errors'
local fail = errors.fail
local tree = require('_host.settings').rocks
local loadLibrary, pcall, searchpath, type = ffi.load, pcall, package.searchpath, type
local declare, getinfo = ffi.cdef, debug.getinfo

local function isLibrary(frame) return frame and errors.isLibrary(frame.source) end

local LUA, NATIVE = tree .. '/share/lua/5.1/', tree .. '/lib/lua/5.1/'
if not tree:find('[;?]') then
   package.path = package.path .. ';' .. LUA .. '?.lua;' .. LUA .. '?/init.lua'
   package.cpath = package.cpath .. ';' .. NATIVE .. '?.so'
end

function modules.substitute(file, name)
   return require('_app.unbuilt').find(file, name or file:match('([^/]-)%.so$') or file)
end

function modules.openExtension(file) return require('_app.native').open(file) end

-- Under Torch7, `LD_LIBRARY_PATH` led to the libraries that rocks install.
local function open(name, global)
   local ok, result = pcall(loadLibrary, name, global)
   if ok then return result end
   if type(name) ~= 'string' then fail(result) end
   local stem = name:gsub('^lib', ''):gsub('%.so$', '')
   if stem == 'TH' or stem == 'luaT' then return loadLibrary(require('_app.native').path) end
   local needy, symbol = require('_host.native').missingSymbol(result)
   local file = needy and symbol:find('^mkltorch_library') and needy
      or name:find('/') and name or searchpath(NATIVE .. 'lib' .. stem, '?.so', '')
   local skipped = file and modules.substitute(file)
   if skipped then return skipped() end
   if not file then fail(result) end
   if require('_host.native').isExtension(file) then require('_app.native').open(file) end
   ok, result = pcall(loadLibrary, file, global)
   return ok and result or fail(result)
end

function ffi.load(name, global)
   if isLibrary(getinfo(2, 'S')) then return (open(name, global)) end
   -- The FFI binds a function at its first call, and a missing one would then end the process.
   if type(name) == 'string' and name:find('/') and require('_host.native').isExtension(name) then
      require('_app.native').open(name)
   end
   local library = open(name, global)
   if package.loaded['_app.native'] then require '_app.native.namespaces' end
   return library
end

function ffi.cdef(text, ...)
   local ok, problem = pcall(declare, text, ...)
   if not ok then fail(problem) end
   if type(text) == 'string' and text:find('TH', 1, true) and not isLibrary(getinfo(2, 'S'))
      and (text:find('%f[%w]TH%u%l[%w_]*%s*%(') or text:find('%f[%w]TH%u%l+Tensor')
           or text:find('%f[%w]TH%u%l+Storage')) then
      require('_app.native.namespaces').pointToStructs()
   end
end

-- TH's types are declared already, so a script may cast a pointer with no declaration of its own.
-- A worker's job comes as bytecode, which shows only the names, each after its length plus 5.
function chunks.onScript(chunk)
   local function has(text) return chunk:find(text, 1, true) end
   if has('\12pointer') and has('\9cast') and not has('THGenerator') then
      require('_app.native.namespaces').pointToStructs()
   end
   if not has('torch.pointer') then return end
   for cast in chunk:gmatch('cast%s*%(([^\n]*)torch%.pointer') do
      if not cast:find('THGenerator') then require('_app.native.namespaces').pointToStructs() end
   end
end
