-- What `th` adds to `require`: it looks in the working directory and last among our stand-ins,
-- takes a name that begins with a dot as relative to the calling file, and says how to get a
-- package that is absent.
local arguments = require '_host.arguments'
local library = require '_host.library'
local modules = require '_host.require'
local fail = require('_host.errors').fail
local package, require, type = package, require, type
local loaders, sub, getinfo = package.loaders, string.sub, debug.getinfo

local function searchWorkingDirectory(name)
   return require('_app.relative').search('.', name)
end

local function advice(name)
   local parent = name:match('^[%w_-]+%f[.%z]')
   if parent and not modules.exists(parent) then
      return ('\n\tif a rock of that name has it, run `th-rocks install %s`'):format(parent)
   end
end

-- Loaders that a script appends come after this one, and yet must get their turn first.
local function searchStandIns(name)
   local standIn = library.search('_standins.' .. name)
   if not standIn then return advice(name) end
   for i = #loaders, 1, -1 do
      if loaders[i] == searchStandIns then return standIn end
      if type(loaders[i](name)) == 'function' then return end
   end
   return standIn
end

loaders[6], loaders[7] = searchWorkingDirectory, searchStandIns

-- This is not one of the loaders, because programs call those to ask whether a package exists.
local function explainAbsence(name)
   local reason, parent = require('_app.absent').reason(name)
   if not reason or modules.isReplaced(name) then return end
   for i = 1, #loaders do
      if type(loaders[i](name)) == 'function' then return end
   end
   -- Any other package that is present does not have this module, and no install will bring it.
   if library.find(parent) or not modules.exists(parent) then
      fail("module '%s' not found: %s", name, reason)
   end
end

function _G.require(...)
   local name = arguments.string('require', 1, (...))
   if sub(name, 1, 1) == '.' then
      local caller = getinfo(2, 'S')
      return require('_app.relative').load(caller and caller.source or '', name)
   end
   if not package.loaded[name] and not modules.locate(name) then explainAbsence(name) end
   return require(name)
end

-- Our packages pass scripts' names on, as `xlua.require` does.
rawset(library.environment, 'require', _G.require)
