-- Finds the files of a repository that define given classes. They are read, and never run: one may
-- be a training script.
local paths = require 'paths'
local ipairs = ipairs

local sources = {}

local DEEPEST = 4

local function defines(file, names)
   local handle = io.open(file, 'rb')
   if not handle then return false end
   local text = handle:read('*a') or ''
   handle:close()
   for name in text:gmatch('torch%.class%s*%(?%s*["\']([%w_.]+)') do
      if names[name] then return true end
   end
   return false
end

local function search(folder, prefix, depth, names, found)
   local entries = paths.dir(folder) or {}
   table.sort(entries)
   for _, entry in ipairs(entries) do
      local file, stem = folder .. '/' .. entry, entry:match('^([^.]+)%.lua$')
      if stem then
         if defines(file, names) then found[#found + 1] = prefix .. stem end
      elseif depth > 1 and not entry:find('.', 1, true) and paths.dirp(file) then
         search(file, prefix .. entry .. '.', depth - 1, names, found)
      end
   end
end

---@param names table<string, true> of classes
---@param folders string[]
---@return string[] modules as `require` names them
function sources.defining(names, folders)
   local found = {}
   for _, folder in ipairs(folders) do search(folder, '', DEEPEST, names, found) end
   return found
end

return sources
