-- Calls a container's child so that an error says which child it came from:
--
--    train.lua:12: In 2 module of nn.Sequential:
--    In 1 module of nn.Concat:
--    nn.Linear: size mismatch: ...
--
-- An error that is not a string, such as an interrupt or an exit, passes through as it is.
local errors = require '_host.errors'
local torch = require 'torch'
local error, pcall, select, type, xpcall = error, pcall, select, type, xpcall
local format, getinfo = string.format, debug.getinfo

local guard = {}

local MAX_FRAMES = 20

-- The stack is gone by the time the error is raised again, so the user's part of it is noted now.
local function noteCallers(problem)
   if type(problem) ~= 'string' then return problem end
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

local function raise(container, index, problem)
   if type(problem) ~= 'string' then error(problem, 0) end
   local place = select(2, pcall(errors.fail, ''))
   if problem:sub(1, #place) == place then problem = problem:sub(#place + 1) end
   errors.fail('In %s module of %s:\n%s', index, torch.type(container), problem)
end

---`child[method](child, a, b, c)`. The arguments are fixed, because varargs end compiled traces.
---@param container table
---@param index integer the child's place in `container.modules`
---@param method string
---@param a any
---@param b? any
---@param c? any
---@return any
function guard.call(container, index, method, a, b, c)
   local child = container.modules[index]
   local ok, result = xpcall(child[method], noteCallers, child, a, b, c)
   if not ok then raise(container, index, result) end
   return result
end

---The same for any child and any number of arguments. It is `Container.rethrowErrors`.
---@param container table
---@param child table
---@param index integer
---@param method string
---@param ... any
---@return any
function guard.callAny(container, child, index, method, ...)
   local ok, result = xpcall(child[method], noteCallers, child, ...)
   if not ok then raise(container, index, result) end
   return result
end

return guard
