-- Penlight's directory listings and trees. Names always come sorted.
local List = require 'pl.List'
local attempt = require('_host.python').module('bridges.files').attempt
local path = require 'pl.path'
local utils = require 'pl.utils'
local assertString, join, wrap, yield = utils.assert_string, path.join, coroutine.wrap,
   coroutine.yield
local ipairs, os = ipairs, os

local dir = {}

local function assertDirectory(name)
   utils.assert_arg(1, name, 'string', path.isdir, 'not a directory')
end

local function namesIn(folder)
   local names = List()
   for name in path.dir(folder) do
      if name ~= '.' and name ~= '..' then names:append(name) end
   end
   return names:sort()
end

local WILDCARDS = {['*'] = '.*', ['?'] = '.'}

local function matcher(glob)
   assertString(2, glob)
   local pattern = '^' .. glob:gsub('%p', function(c) return WILDCARDS[c] or '%' .. c end) .. '$'
   return function(name) return name:find(pattern) ~= nil end
end

---@param name string
---@param glob string in which `*` and `?` are wild
---@return boolean
function dir.fnmatch(name, glob)
   assertString(1, name)
   return matcher(glob)(name)
end

---@param names string[]
---@param glob string
---@return string[]
function dir.filter(names, glob)
   utils.assert_arg(1, names, 'table')
   return List():extend(names):filter(matcher(glob))
end

local function children(folder, glob, accept)
   assertDirectory(folder)
   return dir.filter(namesIn(folder), glob):map(utils.bind1(join, folder)):filter(accept)
end

function dir.getfiles(folder, glob) return children(folder, glob or '*', path.isfile) end
function dir.getdirectories(folder) return children(folder, '*', path.isdir) end

local function transfer(operation, source, target, overwrite)
   assertString(1, source)
   assertString(2, target)
   if overwrite == false and path.exists(target) then
      return false, 'cannot overwrite destination'
   end
   local ok, reason = attempt(operation, source, target)
   if ok then return true end
   return false, ('cannot %s %s to %s: %s'):format(operation, source, target, reason)
end

function dir.copyfile(source, target, replace) return transfer('copy', source, target, replace) end
function dir.movefile(source, target) return transfer('move', source, target) end

local function identity(folder)
   local attributes = path.attrib(folder)
   return ('%.0f %.0f'):format(attributes.dev, attributes.ino)
end

-- Runs `visit` unless a link has led back to a folder that is still being visited.
local function enter(folder, open, visit)
   local key = identity(folder)
   if open[key] then return end
   open[key] = true
   visit()
   open[key] = nil
end

---Iterates over each folder of a tree, with the names of its folders and of its files.
---@param root string
---@param bottomUp? boolean
---@param followLinks? boolean links to folders are followed unless this is false
---@return fun(): string, string[], string[]
function dir.walk(root, bottomUp, followLinks)
   assertDirectory(root)
   local inspect, open = followLinks == false and path.link_attrib or path.attrib, {}
   local function visit(folder)
      enter(folder, open, function()
         local folders, files = List(), List()
         for _, name in ipairs(namesIn(folder)) do
            local group = inspect(join(folder, name), 'mode') == 'directory' and folders or files
            group:append(name)
         end
         if not bottomUp then yield(folder, folders, files) end
         for _, name in ipairs(folders) do visit(folder .. '/' .. name) end
         if bottomUp then yield(folder, folders, files) end
      end)
   end
   return wrap(function() visit(root) end)
end

---Iterates over everything beneath a folder, telling whether each is a folder too.
---@param root string
---@return fun(): string, boolean
function dir.dirtree(root)
   assertDirectory(root)
   local open = {}
   local function visit(prefix)
      enter(prefix, open, function()
         for _, name in ipairs(namesIn(prefix)) do
            local mode = path.attrib(prefix .. name, 'mode')
            if mode then yield(prefix .. name, mode == 'directory') end
            if mode == 'directory' then visit(prefix .. name .. '/') end
         end
      end)
   end
   return wrap(function() visit(join(root, '')) end)
end

---@param root string
---@param glob? string matched against the whole path
---@return string[]
function dir.getallfiles(root, glob)
   local files, matches = List(), matcher(glob or '*')
   for name, isFolder in dir.dirtree(root) do
      if not isFolder and matches(name) then files:append(name) end
   end
   return files
end

---Deletes a tree. A link in it is removed, and what the link points to is kept.
---@param root string
---@return boolean?, string? problem
function dir.rmtree(root)
   assertDirectory(root)
   if path.islink((root:gsub('/+$', ''))) then return false, 'will not follow symlink' end
   for folder, _, files in dir.walk(root, true, false) do
      for _, name in ipairs(files:map(utils.bind1(join, folder)):append(folder)) do
         local ok, problem = os.remove(name)
         if not ok then return nil, problem end
      end
   end
   return true
end

---Creates a folder and its missing parents.
---@param folder string
---@return true?, string? problem
function dir.makepath(folder)
   folder = path.abspath(folder)
   local built = require('_host.system').root(folder)
   for part in folder:sub(#built + 1):gmatch('[^/]+') do
      built = join(built, part)
      local ok, problem = path.mkdir(built)
      if not ok and not path.isdir(built) then return nil, problem end
   end
   return true
end

---Repeats the folders of `source` under `target`, calling `action(from, to)` on each file.
---@param source string
---@param target string
---@param action? fun(from: string, to: string): any such as `dir.copyfile`
---@param report? boolean|function
---@return true?, string[]|string failedFoldersOrProblem, string[]? failedFiles
function dir.clonetree(source, target, action, report)
   assertString(2, target)
   if not path.isdir(source) then return utils.raise('source is not a valid directory') end
   report = report == true and print or report or function() end
   source, target = path.abspath(source), path.abspath(target)
   report('normalized:', source, target)
   if source == target then return utils.raise('paths are the same') end
   if target:find(join(source, ''), 1, true) == 1 then
      return utils.raise('destination is a subdirectory of the source')
   end
   -- As in Penlight, the copy keeps the part of the source's path that the target does not share.
   local shared = path.common_prefix(source, target):gsub('/$', '')
   local failedFolders, failedFiles = {}, {}
   for folder, _, files in dir.walk(source) do
      local copy = target .. folder:sub(#shared + 1)
      report('paths:', copy, folder)
      if not dir.makepath(copy) then failedFolders[#failedFolders + 1] = copy end
      for _, name in ipairs(action and files or {}) do
         local from, to = join(folder, name), join(copy, name)
         local ok = action(from, to)
         if not ok then failedFiles[#failedFiles + 1] = to end
         report('files:', from, to, ok)
      end
   end
   return true, failedFolders, failedFiles
end

return dir
