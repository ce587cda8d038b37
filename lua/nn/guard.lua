-- Calls a container's child so that an error says which child it came from:
--
--    train.lua:12: In 2 module of nn.Sequential:
--    In 1 module of nn.Concat:
--    nn.Linear: size mismatch: ...
--
-- An error that is not a string, such as an interrupt or an exit, passes through as it is.
-- Layers may count their arguments, as argcheck does, so a trailing nil matters.
local common = require 'nn.common'
local enter = require 'nn.enter'
local errors = require '_host.errors'
local torch = require 'torch'
local error, ipairs, pcall, select, type, xpcall = error, ipairs, pcall, select, type, xpcall
local format, getinfo, unpack = string.format, debug.getinfo, unpack

local guard = {}

local MAX_FRAMES = 22
-- Of a longer chain of containers, a message shows this many at each end.
local SHOWN_AT_EACH_END = 10
local OWN_SOURCE = getinfo(1, 'S').source

-- The stack is gone by the time the error is raised again, so the user's part of it is noted now.
local function noteCallers(problem)
   if type(problem) ~= 'string' then return problem end
   problem = enter.withoutPlace(problem)
   if errors.onCaught then errors.onCaught(problem) end
   for level = 2, MAX_FRAMES do
      local frame = getinfo(level, 'Slf')
      if not frame or frame.func == xpcall then break end
      if frame.currentline > 0 and not errors.isLibrary(frame.source) then
         local place = format('%s:%d', frame.short_src, frame.currentline)
         if not problem:find(place, 1, true) then
            problem = problem .. '\n\tcalled from ' .. place
         end
      end
   end
   return problem
end

-- Whether another guard will catch the error before it reaches a line of the user's. Leaving the
-- search for that line to the outermost guard keeps the cost of each level constant.
local function isNested()
   for level = 3, MAX_FRAMES do
      local frame = getinfo(level, 'Slf')
      if not frame or frame.currentline >= 0 and not errors.isLibrary(frame.source) then break end
      if frame.func == xpcall then
         local caller = getinfo(level + 1, 'S')
         return caller and caller.source == OWN_SOURCE
      end
   end
   return false
end

local function shortened(text)
   local ends = {[0] = 0}
   while true do
      local from = ends[#ends] + 1
      local _, last = text:find('^[^\n]* module of [^\n]*:\n', from)
      ends[#ends + 1] = last or select(2, text:find('^%.%.%.\n', from))
      if ends[#ends] < from then break end
   end
   if #ends <= 2 * SHOWN_AT_EACH_END + 1 then return text end
   return text:sub(1, ends[SHOWN_AT_EACH_END]) .. '...\n'
      .. text:sub(ends[#ends - SHOWN_AT_EACH_END] + 1)
end

local function containsItself(container)
   for _, module in ipairs(common.descendants(container)) do
      for _, child in ipairs(torch.type(module.modules) == 'table' and module.modules or {}) do
         if child == container then return true end
      end
   end
   return false
end

local function raise(container, index, problem)
   if type(problem) ~= 'string' then error(problem, 0) end
   -- An overflow may leave no room even for the handler.
   local overflowed = problem:find('^[^\n]*stack overflow') or problem == 'error in error handling'
   if overflowed and containsItself(container) then
      problem = format('stack overflow: this %s contains itself', torch.type(container))
   end
   local text = format('In %s module of %s:\n', index, torch.type(container)) .. problem
   if isNested() then error(shortened(text), 0) end
   local place = select(2, pcall(errors.fail, ''))
   local first, last = text:find('\n' .. place, 1, true)
   if first then text = text:sub(1, first) .. text:sub(last + 1) end
   error(place .. shortened(text), 0)
end

---`child[method](child, ...)`, guarded. It is `Container.rethrowErrors`.
---@param container table
---@param child table
---@param index integer the child's place in `container.modules`
---@param method string
---@param ... any
---@return any
local function callAny(container, child, index, method, ...)
   local ok, result = xpcall(child[method], noteCallers, child, ...)
   if not ok then raise(container, index, result) end
   return result
end
guard.callAny = callAny

---The same with the first `count` of `a`, `b` and `c`, because varargs end compiled traces.
---@param container table
---@param index integer
---@param method string
---@param count 1|2|3
---@param a any
---@param b? any
---@param c? any
---@return any
local function callDirectly(container, index, method, count, a, b, c)
   local child = container.modules[index]
   local ok, result
   -- Containers have little to do after their children, and deep ones need the stack.
   if not child.modules then
      ok, result = xpcall(enter.call, noteCallers, child[method], count, child, a, b, c)
   elseif count == 1 then
      ok, result = xpcall(child[method], noteCallers, child, a)
   elseif count == 2 then
      ok, result = xpcall(child[method], noteCallers, child, a, b)
   else
      ok, result = xpcall(child[method], noteCallers, child, a, b, c)
   end
   if not ok then raise(container, index, result) end
   return result
end
guard.callDirectly = callDirectly

---`callDirectly`, unless a program has replaced the container's `rethrowErrors`.
---@param container table
---@param index integer
---@param method string
---@param count 1|2|3
---@param a any
---@param b? any
---@param c? any
---@return any
function guard.call(container, index, method, count, a, b, c)
   local replaced = container.rethrowErrors
   if replaced == callAny or not replaced then
      return callDirectly(container, index, method, count, a, b, c)
   end
   return (replaced(container, container.modules[index], index, method,
                    unpack({a, b, c}, 1, count)))
end

return guard
