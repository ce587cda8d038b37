-- Slow work of which only the latest matters, such as redrawing a plot. It waits for the next
-- moment that someone could look: the end of the program, of an entry at the prompt or of a call
-- from Python, or the start of a shell command.
local pcall, remove, stderr, tostring = pcall, table.remove, io.stderr, tostring

local deferred = {}
local keys, tasks = {}, {}

---@param key any a later task replaces one that waits under the same key
---@param task function|false false cancels
function deferred.set(key, task)
   if tasks[key] == nil then keys[#keys + 1] = key end
   tasks[key] = task
end

---Runs what waits. Its caller has moved on, so a failure is only reported.
function deferred.run()
   while keys[1] do
      local key = remove(keys, 1)
      local task = tasks[key]
      tasks[key] = nil
      if task then
         local ok, problem = pcall(task)
         if not ok then stderr:write('warning: ', tostring(problem), '\n') end
      end
   end
end

return deferred
