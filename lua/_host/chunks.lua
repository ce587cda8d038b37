-- `load`, `loadstring`, `loadfile` and `dofile`, reading source as Torch7's LuaJIT does.
local arguments = require '_host.arguments'
local finalisers = require '_host.finalisers'
local isLibrary = require('_host.errors').isLibrary
local library = require '_host.library'
local error, load, pcall, require, type = error, load, pcall, require, type
local byte, find, format, sub = string.byte, string.find, string.format, string.sub
local concat, match, open, stdin = table.concat, string.match, io.open, io.stdin

local chunks = {}

local BYTECODE = 27
local UTF16 = {['\255\254'] = true, ['\254\255'] = true}

local function withLengths(source)
   return find(source, '#', 1, true) and require('_host.rewrite').lengths(source) or source
end

-- Lua skips a first line that starts with `#`, but LuaJIT since 2026 only if a `!` follows.
local function withPlainHeader(source)
   local header = match(source, '^#') or match(source, '^\239\187\191#')
   return header and header .. '!' .. sub(source, #header + 1) or source
end

-- Penlight learns that `os.execute` is 5.2's from `goto` being refused as a local's name.
local function gotoProblem(source, name)
   local isSuspect = find(source, 'goto', 1, true) and find(source, 'local%s+goto')
   local at = isSuspect and require('_host.rewrite').localGoto(source)
   if not at then return nil end
   -- Another keyword in its place gets the compiler's own words, with the chunk and the line.
   local before = require('_host.rewrite').statements(sub(source, 1, at - 1))
   local _, problem = load(before .. 'end', name)
   return (problem:gsub("near 'end'$", "near 'goto'"))
end

---Sees a script's source or bytecode before it is compiled.
---@type fun(chunk: string)
chunks.onScript = function() end

local function compile(source, name, mode, environment)
   if isLibrary(name) then return load(source, name, mode, environment or library.environment) end
   finalisers.scan(source)
   chunks.onScript(source)
   if byte(source) == BYTECODE then return load(source, name, mode, environment) end
   source = withPlainHeader(source)
   local refusal = gotoProblem(source, name)
   if refusal then return nil, refusal end
   local chunk = load(withLengths(source), name, mode, environment)
   if chunk then return chunk end

   -- Few programs use 5.2's statements, so only those that fail pay for the slower pass.
   -- It is compiled with `#` still in place first, so that an error quotes the user's text.
   source = require('_host.rewrite').statements(source)
   local valid, problem = load(source, name, mode)
   if not valid then return nil, problem end
   return load(withLengths(source), name, mode, environment)
end

local function drain(reader)
   local pieces = {}
   while true do
      local piece = reader()
      if piece == nil or piece == '' then return concat(pieces) end
      if type(piece) ~= 'string' and type(piece) ~= 'number' then
         error('reader function must return a string', 0)
      end
      pieces[#pieces + 1] = piece
   end
end

---Lua's `load`.
---@param source string|function
---@param name? string
---@param mode? string
---@param environment? table
---@return function?, string?
function chunks.load(source, name, mode, environment)
   name = name and arguments.string('load', 2, name)
   mode = mode and arguments.string('load', 3, mode)
   if type(source) == 'function' then
      local ok, text = pcall(drain, source)
      if not ok then return nil, text end
      return compile(text, name or '=(load)', mode, environment)
   end
   source = arguments.string('load', 1, source)
   return compile(source, name or source, mode, environment)
end

local function read(path)
   local file, problem = stdin, nil
   if path then file, problem = open(path, 'rb') end
   if not file then return nil, 'cannot open ' .. problem end
   local text, reason = file:read('*a')
   if path then file:close() end
   if text and UTF16[sub(text, 1, 2)] then text, reason = nil, 'it is UTF-16; save it as UTF-8' end
   if not text then return nil, format('cannot read %s: %s', path or 'stdin', reason) end
   return text
end
chunks.read = read

---Lua's `loadfile`.
---@param path? string standard input when absent
---@param mode? string
---@param environment? table
---@return function?, string?
function chunks.loadfile(path, mode, environment)
   path = path and arguments.string('loadfile', 1, path)
   local source, problem = read(path)
   if not source then return nil, problem end
   return chunks.load(source, path and '@' .. path or '=stdin', mode, environment)
end

---Lua's `dofile`.
---@param path? string
---@return any ...
function chunks.dofile(path)
   local chunk, problem = chunks.loadfile(path)
   if not chunk then error(problem, 0) end
   return chunk()
end

_G.load, _G.loadstring = chunks.load, chunks.load
_G.loadfile, _G.dofile = chunks.loadfile, chunks.dofile

return chunks
