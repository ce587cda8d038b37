-- A compiled part that `th-rocks` had to skip. It loads, so that its rock's Lua half does, and
-- using it says what is missing. `mkltorch_lua/rocks/unbuilt.py` writes the file.
local fail = require('_host.errors').fail
local TREE = '@' .. require('_host.settings').rocks .. '/'

local unbuilt = {}

local MARK = 'mkltorch-lua: not built\n'
local USES = 'add sub mul div mod pow unm concat len lt le'

-- A Lua half may call its C as it loads, only to keep the result for later.
local function isLoading(frame)
   return frame and frame.what == 'main' and frame.source:sub(1, #TREE) == TREE
end

-- Stands for a module, and for anything that is taken from one.
local function placeholder(name, explanation)
   local meta = {}
   local function refuse() fail('%s %s', name, explanation) end
   for use in USES:gmatch('%a+') do meta['__' .. use] = refuse end
   meta.__tostring = refuse
   function meta.__index(_, key)
      -- Loops over a list end at nil, and class systems look for their own fields.
      if type(key) ~= 'string' or key:find('^__') then return nil end
      -- A constant such as O_RDONLY would reach builtins, whose errors explain nothing.
      if key:find('^%u+_[%u%d_]+$') then fail('%s.%s %s', name, key, explanation) end
      return placeholder(name .. '.' .. key, explanation)
   end
   function meta.__call()
      if not isLoading(debug.getinfo(2, 'S')) then refuse() end
      return placeholder(name, explanation)
   end
   return setmetatable({}, meta)
end

-- C on TH adds its routines to a table in each tensor class, as in `input.nn.Foo_updateOutput`.
local function addRoutine(field, name, explanation)
   local torch = package.loaded.torch
   for kind in (torch and 'Byte Char Short Int Long Float Double' or ''):gmatch('%a+') do
      local class = torch.getmetatable('torch.' .. kind .. 'Tensor')
      local routines = rawget(class, field) or {}
      routines[name] = routines[name] or function() fail('%s %s', name, explanation) end
      class[field] = routines
   end
end

---What stands for the library at `path`, or nothing if that is a real one.
---@param path string
---@param name string what the program calls it
---@return (fun(): table)? open
function unbuilt.find(path, name)
   local file = io.open(path, 'rb')
   if not file then return end
   local text = file:read(#MARK) == MARK and file:read('*a')
   file:close()
   if not text then return end
   local rock, reason, definitions = text:match('^(.-)\n(.-)(\n.*)')
   local explanation = 'is in a compiled part of ' .. rock .. ' that th-rocks skipped: ' .. reason
   return function()
      local module = placeholder(name, explanation)
      for field, routine in definitions:gmatch('\nroutine (%S+) (%S+)') do
         addRoutine(field, routine, explanation)
      end
      for global in definitions:gmatch('\nglobal (%S+)') do
         local value = global == name and module or placeholder(global, explanation)
         if rawget(_G, global) == nil then rawset(_G, global, value) end
      end
      return module
   end
end

return unbuilt
