-- File names and folders.
local arguments = require '_host.arguments'
local fail = require('_host.errors').fail
local host = require '_host.system'
local python = require '_host.python'
local files, system = python.module 'bridges.files', python.module 'bridges.system'
local getinfo, concat = debug.getinfo, table.concat

local paths = {home = os.getenv('HOME') or '.'}

local function path(name, value)
   return host.slashes(arguments.string(name, 1, value))
end

---Whether something other than a folder has this name.
---@param name string
---@return boolean
function paths.filep(name)
   local kind = files.kind(path('filep', name), true)
   return kind ~= nil and kind ~= 'directory'
end

---@param name string
---@return boolean
function paths.dirp(name)
   return files.kind(path('dirp', name), true) == 'directory'
end

---The last part of a name, without the extension `suffix` if it has that one.
---@param name string
---@param suffix? string with or without its dot
---@return string
function paths.basename(name, suffix)
   name = path('basename', name)
   local base = name:match('^.*/([^/]+)/*$') or name:match('^[^/]*')
   local ending = suffix and arguments.string('basename', 2, suffix):gsub('^%.?', '.') or '.'
   if ending ~= '.' and base:sub(-#ending) == ending then return base:sub(1, -#ending - 1) end
   return base
end

---@param name string
---@return string
function paths.dirname(name)
   name = path('dirname', name)
   local root = host.root(name)
   local folder = name:match('^(.*)/[^/]')
   if folder and #folder >= #(root or '') then return folder end
   return root and (folder and root or name) or '.'
end

---What follows the last dot, or nothing.
---@param name string
---@return string?
function paths.extname(name)
   local extension = path('extname', name):match('%.([^.]*)$')
   if extension then return extension end
end

---@return string
function paths.cwd()
   return files.attempt('cwd') or '.'
end

---The absolute name reached by following each name in turn from the working directory.
---@param ... string
---@return string
function paths.concat(...)
   local root, parts = '/', {}
   for position = 0, select('#', ...) do
      local name = position == 0 and paths.cwd()
         or host.slashes(arguments.string('concat', position, (select(position, ...))))
      local start = host.root(name)
      if start then
         -- A lone slash stays on the same drive.
         if start ~= '/' then root = start:gsub('/?$', '/', 1) end
         parts, name = {}, name:sub(#start + 1)
      end
      for part in name:gmatch('[^/]+') do
         if part == '..' then
            parts[#parts] = nil
         elseif part ~= '.' then
            parts[#parts + 1] = part
         end
      end
   end
   return root .. concat(parts, '/')
end

---The folder of the `th` program.
---@return string
function paths.execdir()
   return system.programs()
end

---The names in a folder, `.` and `..` first and the rest sorted; nil if it cannot be read.
---@param folder string
---@return string[]?
function paths.dir(folder)
   local listing = files.attempt('list', path('dir', folder))
   if not listing then return nil end
   local names = {}
   for name in listing:gmatch('[^/]+') do names[#names + 1] = name end
   return names
end

---Iterates over the names in a folder that match a pattern or pass a test.
---@param folder string
---@param filter? string|fun(name: string): any
---@return fun(): string?
function paths.files(folder, filter)
   if filter and type(filter) ~= 'string' and type(filter) ~= 'function' then
      arguments.refuse('files', 2, 'string or function', filter)
   end
   local names, position = paths.dir(folder) or {}, 0
   local function wanted(name)
      if type(filter) == 'string' then return name:find(filter) end
      return not filter or filter(name)
   end
   return function()
      repeat position = position + 1 until not names[position] or wanted(names[position])
      return names[position]
   end
end

local function children(folder, test)
   return paths.files(folder, function(name)
      return name ~= '.' and name ~= '..' and test(folder .. '/' .. name)
   end)
end

---@param folder string
---@return fun(): string?
function paths.iterdirs(folder)
   return children(folder, paths.dirp)
end

---@param folder string
---@return fun(): string?
function paths.iterfiles(folder)
   return children(folder, paths.filep)
end

local function change(operation, name)
   local done, reason, code = files.attempt(operation, name)
   if done then return true end
   return nil, name .. ': ' .. reason, code
end

---Makes a folder, and those above it that are missing.
---@param folder string
---@return boolean?, string?, integer?
function paths.mkdir(folder)
   folder = path('mkdir', folder)
   local parent = paths.dirname(folder)
   if parent ~= folder and not paths.dirp(parent) then paths.mkdir(parent) end
   return change('mkdir', folder)
end

---@param folder string
---@return boolean?, string?, integer?
function paths.rmdir(folder)
   return change('rmdir', path('rmdir', folder))
end

---Removes a file, or a folder with all in it. Links are removed, never followed.
---@param name string
---@param confirmation 'yes'
---@return boolean?, string?, string|integer|nil
function paths.rmall(name, confirmation)
   if confirmation ~= 'yes' then return nil, "missing second argument ('yes')" end
   name = path('rmall', name):gsub('([^/])/+$', '%1')
   local kind = files.kind(name, false)
   if not kind then return nil, 'not a file or directory', name end
   if kind ~= 'directory' then return os.remove(name) end
   for child in children(name, tostring) do
      local done, reason = paths.rmall(name .. '/' .. child, confirmation)
      if not done then return nil, reason, paths.concat(name, child) end
   end
   return paths.rmdir(name)
end

---An unused name for a file that is removed when the program ends.
---@return string
function paths.tmpname()
   local name = files.temporary_name()
   require('_host.exit').register(function() os.remove(name) end)
   return name
end

local function beside(frame, name)
   local source = frame and frame.source or ''
   if source:sub(1, 1) ~= '@' then return name end
   return paths.concat(source:sub(2), name and '..' or '.', name or '.')
end

---The absolute name of the calling file, or of the file `name` beside it.
---@param name? string
---@param depth? integer the stack level of the caller, 2 by default
---@return string?
function paths.thisfile(name, depth)
   return beside(getinfo(depth or 2, 'S'), type(name) == 'string' and name or nil)
end

---Runs a file, looking for it beside the calling one.
---@param name string
---@param depth? integer
---@return any ...
function paths.dofile(name, depth)
   return dofile(beside(getinfo(depth or 2, 'S'), path('dofile', name)))
end

---The first of these programs that is on PATH.
---@param ... string
---@return string?
function paths.findprogram(...)
   for _, program in ipairs{...} do
      for folder in (os.getenv('PATH') or '.'):gmatch('[^' .. host.searchSeparator .. ']+') do
         local file = paths.concat(folder, program)
         if not paths.filep(file) then file = file .. host.programEnding end
         if paths.filep(file) then return file end
      end
   end
   return nil
end

---Loads a C module, making its symbols available to those loaded later.
---@param name string
---@return any
function paths.require(name)
   local file = package.searchpath(path('require', name), package.cpath)
   if file and not package.loaded[name] then package.loadlib(file, '*') end
   return require(name)
end

---@type fun(): system: string, host: string, processor: string
paths.uname = system.uname

---@return string?
function paths.is_win()
   return paths.uname():match('Windows')
end

---@return string?
function paths.is_mac()
   return paths.uname():match('Darwin')
end

function paths.getregistryvalue()
   fail('paths.getregistryvalue is not supported')
end

_G.paths = paths
return paths
