-- Whether a script could tell that a collection has run, by a finaliser or a weak table.
local find, ioType, ipairs, next = string.find, io.type, ipairs, next

local finalisers = {}

local areExpected = false
local watched = setmetatable({}, {__mode = 'k'})

---From now on, any collection may show.
function finalisers.expect() areExpected = true end

-- The last is `gc` as a constant of bytecode.
local SIGNS = {'__mode', 'gcinfo', '%f[%w]gc%f[%W]', '\7gc'}

---Looks at a script's source or bytecode for `__mode`, `gcinfo`, `__gc` and `ffi.gc`.
---@param chunk string
function finalisers.scan(chunk)
   if areExpected or not (find(chunk, 'gc', 1, true) or find(chunk, '__mode', 1, true)) then
      return
   end
   for _, sign in ipairs(SIGNS) do areExpected = areExpected or find(chunk, sign) ~= nil end
end

---Notes something of ours, such as a file, that a script may drop and expect to be closed.
---@param object any
---@param isOpen? fun(object: any): boolean without it, the object is no longer watched
function finalisers.watch(object, isOpen) watched[object] = isOpen end

local function isOpenFile(file) return ioType(file) == 'file' end

---@param file file*
function finalisers.watchFile(file) watched[file] = isOpenFile end

---@return boolean
function finalisers.mayShow()
   if areExpected then return true end
   for object, isOpen in next, watched do
      if isOpen(object) then return true end
      watched[object] = nil
   end
   return false
end

return finalisers
