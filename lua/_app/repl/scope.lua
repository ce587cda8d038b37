-- The variables that entries see: the globals, and the top-level locals of earlier entries.
-- Each such local lives in an upvalue, to which every entry that mentions it is joined.
local syntax = require '_app.repl.syntax'
local getupvalue, setupvalue, upvaluejoin = debug.getupvalue, debug.setupvalue, debug.upvaluejoin
local concat, sub, globals = table.concat, string.sub, _G

local scope = {}
local cells = {}

local function newCell(initial)
   -- Assigned after its declaration, or the compiler would take it for a constant.
   local value
   local function cell() return value end
   value = initial
   return cell
end
scope.newCell = newCell

---Makes entries see another set of locals, such as a frame's, and returns the set before.
---@param others table<string, function> from `newCell`
---@return table<string, function>
function scope.use(others)
   local previous = cells
   cells = others
   return previous
end

---A variable's value, found without running any metamethod.
---@param name string
---@return any
function scope.get(name)
   if cells[name] then return cells[name]() end
   return rawget(globals, name)
end

---@param name string
---@param value any
function scope.set(name, value)
   if cells[name] then setupvalue(cells[name], 1, value) else rawset(globals, name, value) end
end

---@param name string
---@return boolean
function scope.isLocal(name)
   return cells[name] ~= nil
end

---Every variable that has a value, by name.
---@return table<string, any>
function scope.variables()
   local found = {}
   for name, value in next, globals do
      if type(name) == 'string' then found[name] = value end
   end
   for name, cell in next, cells do found[name] = cell() end
   return found
end

-- Turns the top-level declarations into assignments, and returns the names declared.
local function withoutDeclarations(code, tokens)
   local pieces, declared, copied = {}, {}, 0
   for i, token in ipairs(tokens) do
      if token.text == 'local' and token.depth == 0 then
         pieces[#pieces + 1], copied = sub(code, copied + 1, token.first - 1), token.last
         local isFunction = tokens[i + 1].text == 'function'
         local at = isFunction and i + 1 or i
         repeat
            declared[tokens[at + 1].text], at = true, at + 2
         until not (tokens[at] and tokens[at].text == ',')
         if not isFunction and not (tokens[at] and tokens[at].text == '=') then
            local last = tokens[at - 1].last
            pieces[#pieces + 1], copied = sub(code, copied + 1, last) .. ' = nil', last
         end
      end
   end
   return concat(pieces) .. sub(code, copied + 1), declared
end

local function enclose(code, name, tokens, declared)
   local names, seen = {}, {}
   for _, token in ipairs(tokens) do
      local word = token.text
      if (cells[word] or declared[word]) and not seen[word] then
         names[#names + 1], seen[word] = word, true
      end
   end
   if not names[1] then return load(' ' .. code, name, 't') end
   local outer, problem =
      load('local ' .. concat(names, ',') .. ' return function(...) ' .. code .. '\nend', name, 't')
   if not outer then return nil, problem end
   -- A new local starts from what the name meant before, for the sake of `local x = x`.
   for word in next, declared do
      local value = scope.get(word)
      if value == nil and not cells[word] then value = require('_app.globals').penlight(word) end
      cells[word] = newCell(value)
   end
   local chunk = outer()
   for i = 1, debug.getinfo(chunk, 'u').nups do
      upvaluejoin(chunk, i, cells[getupvalue(chunk, i)], 1)
   end
   return chunk
end

---Compiles valid Lua so that its top-level locals outlive it.
---@param code string
---@param name string
---@return function? chunk, string? problem with a chunk, a warning
function scope.compile(code, name)
   local tokens = syntax.scan(code)
   local assigning, declared = withoutDeclarations(code, tokens)
   local chunk = enclose(assigning, name, tokens, declared)
   if chunk then return chunk end
   local plain, problem = enclose(code, name, tokens, {})
   return plain, problem or 'warning: this entry has too many locals to keep them for later ones'
end

return scope
