-- Penlight's file names, after Python's os.path.
local lfs = require 'lfs'
local system = require '_host.system'
local utils = require 'pl.utils'
local fail = require('_host.errors').fail
local assertString, concat, os, package = utils.assert_string, table.concat, os, package
local select = select

local path = {
   sep = '/', dirsep = system.searchSeparator, is_windows = false, tmpname = os.tmpname,
   attrib = lfs.attributes, link_attrib = lfs.symlinkattributes, currentdir = lfs.currentdir,
   dir = lfs.dir, mkdir = lfs.mkdir, rmdir = lfs.rmdir, chdir = lfs.chdir,
}

local function attribute(name, field)
   assertString(1, name)
   return lfs.attributes(name, field)
end

local function match(name, pattern)
   assertString(1, name)
   return system.slashes(name):match(pattern)
end

function path.isdir(name) return attribute(name, 'mode') == 'directory' end
function path.isfile(name) return attribute(name, 'mode') == 'file' end
function path.exists(name) return attribute(name, 'mode') ~= nil and name end
function path.getsize(name) return attribute(name, 'size') end
function path.getatime(name) return attribute(name, 'access') end
function path.getmtime(name) return attribute(name, 'modification') end
function path.getctime(name) return attribute(name, 'change') end
function path.isabs(name) return system.root(match(name, '.*')) ~= nil end
function path.normcase(name) return match(name, '.*') end
function path.dirname(name) return match(name, '^(.*)/') or '' end
function path.basename(name) return match(name, '^.*/(.*)') or name end
function path.splitpath(name) return path.dirname(name), path.basename(name) end
function path.extension(name) return match(name, '%.[^./]*$') or '' end

---@param name string
---@return boolean
function path.islink(name)
   assertString(1, name)
   return lfs.symlinkattributes(name, 'mode') == 'link'
end

---@param name string
---@return string stem, string extension
function path.splitext(name)
   local extension = path.extension(name)
   return name:sub(1, #name - #extension), extension
end

---Joins names with slashes. An absolute one discards those before it.
---@param ... string
---@return string
function path.join(...)
   local joined = ''
   for i = 1, math.max(2, select('#', ...)) do
      local part = select(i, ...)
      assertString(i, part)
      if joined == '' or path.isabs(part) then
         joined = part
      else
         joined = joined .. (joined:sub(-1) == '/' and '' or '/') .. part
      end
   end
   return joined
end

local function components(name)
   local parts, absolute = {}, path.isabs(name)
   name = system.slashes(name)
   for part in name:sub(#(system.root(name) or '') + 1):gmatch('[^/]+') do
      if part == '..' and (parts[#parts] or '..') ~= '..' then
         parts[#parts] = nil
      elseif part ~= '.' and not (part == '..' and absolute) then
         parts[#parts + 1] = part
      end
   end
   return parts
end

---Removes `.`, `..` and repeated slashes.
---@param name string
---@return string
function path.normpath(name)
   -- POSIX gives exactly two leading slashes a meaning of their own.
   local slashes = match(name, '^/*')
   local root = system.root(system.slashes(name)) or ''
   if #root > 1 then slashes = root:gsub('/?$', '/', 1) elseif #slashes > 2 then slashes = '/' end
   local normal = slashes .. concat(components(name), '/')
   return normal == '' and '.' or normal
end

---@param name string
---@param base? string the current directory by default
---@return string
function path.abspath(name, base)
   assertString(1, name)
   if base then assertString(2, base) end
   return path.normpath(path.join(base or lfs.currentdir(), name))
end

---The way from a directory to a name.
---@param name string
---@param start? string the current directory by default
---@return string
function path.relpath(name, start)
   if start then assertString(2, start) end
   start = path.abspath(start or '.')
   local from, to, shared = components(start), components(path.abspath(name, start)), 0
   while from[shared + 1] and from[shared + 1] == to[shared + 1] do shared = shared + 1 end
   local route = ('../'):rep(#from - shared) .. concat(to, '/', shared + 1)
   return (route:gsub('/$', ''))
end

---@param name string
---@return string name with a leading `~` replaced by the home directory
function path.expanduser(name)
   local rest = match(name, '^~(.*)')
   if not rest then return name end
   return (os.getenv('HOME') or fail('cannot expand %s: HOME is not set', name)) .. rest
end

---@param first string
---@param second string
---@return string directory that both names begin with
function path.common_prefix(first, second)
   assertString(1, first)
   assertString(2, second)
   if #first > #second then first, second = second, first end
   local same = 0
   while same < #first and first:byte(same + 1) == second:byte(same + 1) do same = same + 1 end
   local prefix = first:sub(1, same)
   if same == #first then
      return second:sub(same + 1, same + 1) == '/' and prefix or path.dirname(prefix)
   end
   return prefix:sub(-1) == '/' and prefix or path.dirname(prefix)
end

---@param module string
---@return string? file, boolean|string isLuaOrProblem
function path.package_path(module)
   assertString(1, module)
   local source = package.searchpath(module, package.path)
   local found = source or package.searchpath(module, package.cpath)
   if found then return found, source ~= nil end
   return utils.raise('cannot find module on path')
end

return path
