-- The interface of LuaFileSystem 1.7.
local system = require '_host.system'
local arguments = require '_host.arguments'
local finalisers = require '_host.finalisers'
local fail = require('_host.errors').fail
local attempt = require('_host.python').module('bridges.files').attempt

local lfs = {
   _VERSION = 'LuaFileSystem 1.7.0',
   _DESCRIPTION = 'The interface of LuaFileSystem, as provided by mkltorch-lua',
}

local FIELDS = {'mode', 'permissions', 'ino', 'dev', 'nlink', 'uid', 'gid', 'size', 'access',
   'modification', 'change', 'rdev', 'blocks', 'blksize'}

local function status(name, path, request, follow)
   path = arguments.string(name, 1, path)
   local values = {attempt('status', path, follow)}
   if not values[1] then
      local reason, code = values[2], values[3]
      return nil, ("cannot obtain information from file '%s': %s"):format(path, reason), code
   end
   local found = type(request) == 'table' and request or {}
   for i, field in ipairs(FIELDS) do found[field] = values[i] end
   if values[1] == 'link' then found.target = attempt('readlink', path) end
   if type(request) ~= 'string' then return found end
   return found[request] or fail("invalid attribute name '%s'", request)
end

---The attributes of a file, or one of them.
---@param path string
---@param request? string|table the attribute's name, or a table to fill
---@return any, string?, integer?
function lfs.attributes(path, request)
   return status('attributes', path, request, true)
end

---Like `attributes`, for a link itself; `target` is where it points.
---@param path string
---@param request? string|table
---@return any, string?, integer?
function lfs.symlinkattributes(path, request)
   if request ~= 'target' then return status('symlinkattributes', path, request, false) end
   local target, reason, code = attempt('readlink', arguments.string('symlinkattributes', 1, path))
   if target then return target end
   return nil, 'could not obtain link target: ' .. reason, code
end

---@param path string
---@return boolean?, string?
function lfs.chdir(path)
   local done, reason = attempt('chdir', arguments.string('chdir', 1, path))
   if done then return true end
   return nil, ("Unable to change working directory to '%s'\n%s\n"):format(path, reason)
end

---@return string?, string?, integer?
function lfs.currentdir()
   return attempt('cwd')
end

local Listing = {}
Listing.__index = Listing

function Listing:next()
   if getmetatable(self) ~= Listing then arguments.refuse('next', 1, 'directory', self) end
   if not self.names then fail('the directory is closed') end
   local name = self.names()
   if name then return name end
   self:close()
end

function Listing:close()
   self.names = nil
end

require('_host.userdata').mark(Listing)

---Iterates over the names in a folder: `.` and `..` first, the rest sorted.
---@param path string
---@return function, userdata
function lfs.dir(path)
   local names, reason = attempt('list', arguments.string('dir', 1, path))
   if not names then fail('cannot open %s: %s', path, reason) end
   return Listing.next, setmetatable({names = names:gmatch('[^/]+')}, Listing)
end

---@param path string
---@return boolean?, string?, integer?
function lfs.mkdir(path)
   return attempt('mkdir', arguments.string('mkdir', 1, path))
end

---@param path string
---@return boolean?, string?, integer?
function lfs.rmdir(path)
   return attempt('rmdir', arguments.string('rmdir', 1, path))
end

---@param target string
---@param path string
---@param symbolic? boolean
---@return boolean?, string?, integer?
function lfs.link(target, path, symbolic)
   return attempt(symbolic and 'symlink' or 'link',
      arguments.string('link', 1, target), arguments.string('link', 2, path))
end

---Sets the times of an existing file, by default to the present.
---@param path string
---@param access? number
---@param modification? number by default the same as `access`
---@return boolean?, string?, integer?
function lfs.touch(path, access, modification)
   return attempt('touch', arguments.string('touch', 1, path),
      access and arguments.number('touch', 2, access),
      modification and arguments.number('touch', 3, modification))
end

local function descriptor(name, file)
   if not io.type(file) then arguments.refuse(name, 1, 'FILE*', file) end
   if io.type(file) ~= 'file' then fail('%s: closed file', name) end
   return system.descriptor(file)
end

---Locks a file, or a part of it, without waiting.
---@param file file*
---@param mode 'r'|'w'|'u' shared, exclusive, or unlocked
---@param start? integer
---@param length? integer to the end by default
---@return boolean?, string?
function lfs.lock(file, mode, start, length)
   mode = arguments.string('lock', 2, mode):match('^[rwu]') or fail('lock: invalid mode')
   local done, reason = attempt('lock', descriptor('lock', file), mode,
      arguments.number('lock', 3, start or 0), arguments.number('lock', 4, length or 0))
   if not done then return nil, reason end
   finalisers.watchFile(file)
   return true
end

---@param file file*
---@param start? integer
---@param length? integer
---@return boolean?, string?
function lfs.unlock(file, start, length)
   return lfs.lock(file, 'u', start, length)
end

---Takes a folder's lock, which is held until `free` is called, it is collected, or `th` ends.
---@param path string
---@return userdata?, string?, integer?
function lfs.lock_dir(path)
   local marker = arguments.string('lock_dir', 1, path) .. '/lockfile.lfs'
   local held, reason, code = attempt('mark', marker)
   if not held then return nil, reason, code end
   local function free()
      if held then os.remove(marker) end
      held = false
   end
   local lock = _G.newproxy(true)
   getmetatable(lock).__index, getmetatable(lock).__gc = {free = free}, free
   finalisers.watch(lock, function() return held end)
   return lock
end

---Files are binary on every system.
---@param file file*
---@param mode 'binary'|'text'
---@return boolean, string
function lfs.setmode(file, mode)
   descriptor('setmode', file)
   if mode ~= 'binary' and mode ~= 'text' then
      fail("setmode: the mode must be 'binary' or 'text', got '%s'", mode)
   end
   return true, 'binary'
end

_G.lfs = lfs
return lfs
