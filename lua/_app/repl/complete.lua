-- Decides what Tab offers. Files and modules are listed by `mkltorch_lua/repl/completion.py`.
local names = require '_app.repl.names'
local scope = require '_app.repl.scope'
local syntax = require '_app.repl.syntax'
local find, match, sub = string.find, string.match, string.sub

local function candidates(before)
   if names.endsInAccess(before) then return names.fields((names.resolve(sub(before, 1, -2)))) end
   local found = scope.variables()
   for keyword in next, syntax.keywords do found[keyword] = true end
   return found
end

---@param text string everything before the cursor
---@return 'name'|'file'|'module' kind, string typed, string choices separated by spaces; for a
---module, the search path
return function(text)
   if find(text, '^%s*%$') then return 'file', match(text, '([^%s$]*)$'), '' end
   local open, first = syntax.unclosed(text)
   if open == 'comment' then return 'name', '', '' end
   if open then
      local typed = match(text, '^%[=*%[(.*)', first) or sub(text, first + 1)
      local isModule = find(sub(text, 1, first - 1), '%f[%w_]require%s*[(,]?%s*$')
      return isModule and sub(typed, 1, 1) ~= '.' and 'module' or 'file', typed,
         package.path .. ';' .. package.cpath
   end
   local before, typed = names.lastWord(text)
   local wantsMethod = sub(before, -1) == ':'
   return 'name', typed, table.concat(names.sorted(candidates(before), function(name, value)
      return sub(name, 1, #typed) == typed and (typed ~= '' or sub(name, 1, 1) ~= '_')
         and (not wantsMethod or type(value) == 'function')
   end), ' ')
end
