-- What `th` adds to `require`: it looks last in the working directory, takes a name that begins
-- with a dot as relative to the calling file, and says why a well-known package is absent.
local arguments = require '_host.arguments'
local library = require '_host.library'
local fail = require('_host.errors').fail
local package, require, type = package, require, type
local loaders, sub, getinfo = package.loaders, string.sub, debug.getinfo

local function searchWorkingDirectory(name)
   return require('_app.relative').search('.', name)
end

loaders[6] = searchWorkingDirectory

-- This is not one of the loaders, because those that a script appends must get their turn first.
local function explainAbsence(name)
   local reason = require('_app.absent').reason(name)
   if not reason then return end
   for i = 1, #loaders do
      if type(loaders[i](name)) == 'function' then return end
   end
   local parent = name:match('^[^.]*')
   if parent ~= 'pl' and package.searchpath(parent, package.path) then return end
   fail("module '%s' not found: %s", name, reason)
end

function _G.require(...)
   local name = arguments.string('require', 1, (...))
   if sub(name, 1, 1) == '.' then
      local caller = getinfo(2, 'S')
      return require('_app.relative').load(caller and caller.source or '', name)
   end
   if not package.loaded[name] and not library.find(name) then explainAbsence(name) end
   return require(name)
end

-- Our packages pass scripts' names on, as `xlua.require` does.
rawset(library.environment, 'require', _G.require)
