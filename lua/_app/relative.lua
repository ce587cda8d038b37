-- `require './name'`: loads code or data by its path, afresh each time.
local paths = require 'paths'
local fail = require('_host.errors').fail

local relative = {}

local function loadObject(file)
   return require('torch').load(file)
end

local READERS = {
   th = loadObject,
   net = function(file)
      require 'nn'
      return loadObject(file)
   end,
   json = function(file)
      local handle = assert(io.open(file, 'rb'))
      local text = handle:read('*a')
      handle:close()
      return require('cjson').decode(text)
   end,
   csv = function(file) return require('csv').load(file) end,
   so = function(file)
      return assert(package.loadlib(file, 'luaopen_' .. paths.basename(file, 'so')))()
   end,
}

local ENDINGS = {'.lua', '', '.th', '.net', '.json', '.csv', '.so', '/init.lua'}

---A function that loads what `name` means in a folder, or nothing.
---@param folder string
---@param name string
---@return function?
function relative.search(folder, name)
   local stem = paths.concat(folder, name)
   for _, ending in ipairs(ENDINGS) do
      local file = stem .. ending
      if paths.filep(file) then
         return function() return (READERS[paths.extname(file)] or dofile)(file) end
      end
   end
end

---@param source string the chunk name of the caller
---@param name string
---@return any ...
function relative.load(source, name)
   local folder = source:sub(1, 1) == '@' and paths.dirname(source:sub(2)) or '.'
   local loader = relative.search(folder, name)
   if not loader then
      local stem = paths.concat(folder, name)
      fail("module '%s' not found: there is no %s.lua or %s/init.lua", name, stem, stem)
   end
   return loader()
end

return relative
