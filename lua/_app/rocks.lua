-- Lets programs find what `th-rocks` installed.
local ffi = require 'ffi'
local modules = require '_host.require'
local fail = require('_host.errors').fail
local tree = require('_host.settings').rocks
local loadLibrary, pcall, searchpath, type = ffi.load, pcall, package.searchpath, type

local LUA, NATIVE = tree .. '/share/lua/5.1/', tree .. '/lib/lua/5.1/'
if not tree:find('[;?]') then
   package.path = package.path .. ';' .. LUA .. '?.lua;' .. LUA .. '?/init.lua'
   package.cpath = package.cpath .. ';' .. NATIVE .. '?.so'
end

function modules.substitute(file, name)
   return require('_app.unbuilt').find(file, name or file:match('([^/]-)%.so$') or file)
end

-- Under Torch7, `LD_LIBRARY_PATH` led to the libraries that rocks install.
function ffi.load(name, global)
   local ok, result = pcall(loadLibrary, name, global)
   if ok then return result end
   if type(name) ~= 'string' then fail(result) end
   local stem = name:gsub('^lib', ''):gsub('%.so$', '')
   local file = name:find('/') and name or searchpath(NATIVE .. 'lib' .. stem, '?.so', '')
   local skipped = file and modules.substitute(file)
   if skipped then return skipped() end
   if not file or file == name then fail(result) end
   return loadLibrary(file, global)
end
