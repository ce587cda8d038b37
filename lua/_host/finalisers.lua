-- Whether a script could tell that a collection has run, by a finaliser or a weak table.
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local find, gsub, ioType, ipairs, next = string.find, string.gsub, io.type, ipairs, next
local pcall, rawget, setmetatable = pcall, rawget, setmetatable

local finalisers = {}

local areExpected = false
local watched = setmetatable({}, {__mode = 'k'})
-- By plain file: whether it has outlived a collection, as a log does.
local isLasting = setmetatable({}, {__mode = 'k'})

---From now on, any collection may show.
function finalisers.expect() areExpected = true end

local SIGNS = {'__mode', '__gc', 'gcinfo'}
-- `gc` as a field, as a string, and as a constant of bytecode.
local FFI_SIGNS = {'%.%s*gc%f[^%w_]', '["\'[]gc["\'%]]', '\7gc'}
-- Scripts name their own things `gc` too, and one file may hand `ffi` to another.
local namesFfi, namesGc = false, false

local function hasAny(chunk, patterns, arePlain)
   for _, pattern in ipairs(patterns) do
      if find(chunk, pattern, 1, arePlain) then return true end
   end
   return false
end

-- Libraries spell out weak tables in functions that few programs call, so those count once made.
local WEAK_ARGUMENT = ',%s*{%s*__mode%s*=%s*["\']%a+["\']%s*}%s*%)'

local function setWatchedMetatable(object, metatable)
   if rawtype(metatable) == 'table' and rawget(metatable, '__mode') then areExpected = true end
   local ok, problem = pcall(setmetatable, object, metatable)
   if not ok then fail((gsub(problem, "'%?'", "'setmetatable'"))) end
   return object
end

local function withoutWeakArguments(chunk)
   local rest, count = gsub(chunk, WEAK_ARGUMENT, ')')
   if count == 0 then return chunk end
   if rawget(_G, 'setmetatable') == setmetatable then _G.setmetatable = setWatchedMetatable end
   return rawget(_G, 'setmetatable') == setWatchedMetatable and rest or chunk
end

---Looks at a script's source or bytecode for `__mode`, `gcinfo`, `__gc` and `ffi.gc`.
---@param chunk string
function finalisers.scan(chunk)
   if areExpected then return end
   local mayName = find(chunk, 'gc', 1, true) or find(chunk, '__mode', 1, true)
   namesGc = namesGc or mayName and hasAny(chunk, FFI_SIGNS)
   namesFfi = namesFfi or find(chunk, 'ffi', 1, true) and find(chunk, '%f[%a]ffi%f[%A]')
   areExpected = namesGc and namesFfi or mayName and hasAny(withoutWeakArguments(chunk), SIGNS)
end

-- What C names to make a finaliser, a weak table, a file, a class of luaT's or a storage that is
-- not plain memory.
local C_SIGNS = {'__gc', '__mode', 'FILE*', 'luaT_new', 'Allocator', 'Mapping'}

---@param library string all the bytes of a module that was written in C
function finalisers.scanLibrary(library)
   areExpected = areExpected or hasAny(library, C_SIGNS, true)
end

---Notes something of ours, such as a file, that a script may drop and expect to be closed.
---@param object any
---@param isOpen? fun(object: any): boolean without it, the object is no longer watched
function finalisers.watch(object, isOpen) watched[object], isLasting[object] = isOpen, nil end

local function isOpenFile(file) return ioType(file) == 'file' end

---@param file file*
function finalisers.watchFile(file) finalisers.watch(file, isOpenFile) end

---Notes a file that has only to be written out, if the script has kept it for a while.
---@param file file*
function finalisers.watchPlainFile(file) isLasting[file] = false end

---Call it after a full collection.
function finalisers.noteCollection()
   for file in next, isLasting do isLasting[file] = true end
end

---Unless it returns true, plain files have been written out.
---@return boolean
function finalisers.mayShow()
   if areExpected then return true end
   for file, lasts in next, isLasting do
      if not isOpenFile(file) then
         isLasting[file] = nil
      -- Seeking writes out the buffer, and fails on a pipe, whose other end would see it close.
      elseif not (lasts and file:seek()) then
         return true
      end
   end
   for object, isOpen in next, watched do
      if isOpen(object) then return true end
      watched[object] = nil
   end
   return false
end

return finalisers
