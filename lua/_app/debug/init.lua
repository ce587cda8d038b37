-- `th --debug`, and the breakpoints of `fb.debugger`.
local chunks = require '_host.chunks'
local errors = require '_host.errors'
local prompt = require '_app.debug.prompt'
local stack = require '_app.debug.stack'
local traceback = require '_host.traceback'

local debugger = {isOn = false}

-- The frames of the latest error, and its value when they were taken.
local failure

-- Containers catch an error and raise it again with a heading, and its frames are gone by then.
local function isRaisedAgain(problem)
   if not failure or not failure.isCaught or type(problem) ~= 'string' then return false end
   local core = failure.problem:gsub('^[^\n]-:%d+: ', '')
   return problem:find(' module of ', 1, true) and problem:find(core, 1, true)
end

local function note(problem, isCaught)
   if isRaisedAgain(problem) then return end
   local ok, frames = pcall(stack.capture)
   failure = {frames = ok and frames or {}, problem = problem, isCaught = isCaught}
end

---Keeps the frames of every error from now on.
function debugger.start()
   debugger.isOn = true
   function errors.onCaught(problem) note(problem, true) end
   -- Compiled code drops a variable after its last use, and would show stale values.
   local load = chunks.load
   function chunks.load(...)
      local chunk, problem = load(...)
      if chunk then jit.off(chunk, true) end
      return chunk, problem
   end
end

---A message handler for `xpcall`, in place of `traceback.report`.
---@param problem any
---@return string
function debugger.report(problem)
   note(problem, false)
   return traceback.report(problem)
end

---Opens the prompt in the frame that failed, if the user's code had begun to run.
function debugger.examine()
   local frames = failure and failure.frames or {}
   failure = nil
   if frames[1] then prompt.open(frames) end
end

---Opens the prompt in the caller's frame. The program goes on afterwards, with any changes.
function debugger.enter()
   local frames = stack.capture()
   if not frames[1] then return require('_app.repl').open() end
   prompt.open(frames)
   stack.restore(frames)
end

---Keeps the variables of the files that are now running true, as `start` does for later ones.
function debugger.interpretCallers()
   for _, frame in ipairs(stack.capture()) do jit.off(frame.func, true) end
end

return debugger
