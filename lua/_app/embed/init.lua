-- Prepares a state for life inside a Python program. `api/session.py` drives it.
local ffi = require 'ffi'
local arguments = require '_host.arguments'
local deferred = require '_host.deferred'
local modules = require '_host.require'
local output = require '_host.output'
local python = require '_host.python'
local traceback = require '_host.traceback'
local concat, pcall, select, xpcall = table.concat, pcall, select, xpcall

require('_app.globals').preload()

local exchange = require '_app.embed.exchange'
local handles = require '_app.embed.handles'
local operations = require '_app.embed.operations'

local embed = {}

-- A stream that fails ends the call, as a closed pipe ends `th`.
local function use(stream, method, ...)
   local ok, exception = pcall(stream[method], ...)
   if not ok then python.unwind(exception) end
end

local function redirect(stdout, stderr)
   local streams = {[io.stdout] = stdout, [io.stderr] = stderr}
   local methods, current = getmetatable(io.stdout).__index, io.output
   local write, flush, writeCurrent = methods.write, methods.flush, io.write
   output.redirect(function(text) use(stdout, 'write', text) end)

   function methods.write(file, ...)
      if streams[file] ~= stderr then return write(file, ...) end
      local pieces = {...}
      for i = 1, select('#', ...) do pieces[i] = arguments.string('write', i, pieces[i]) end
      use(stderr, 'write', concat(pieces))
      return file
   end

   function methods.flush(file)
      if streams[file] then use(streams[file], 'flush') end
      return flush(file)
   end

   function _G.io.write(...)
      if streams[current()] == stderr then return current():write(...) end
      return writeCurrent(...)
   end

   function _G.io.flush() return current():flush() end
end

local function report(problem)
   if exchange.isException(problem) then return problem end
   return {value = problem, text = traceback.report(problem)}
end

-- What Python hands over takes two cycles to die, so the collector mistakes it for live data and
-- waits a little longer each time. A full collection whenever the heap doubles stops that creep.
local collectAbove = 2 * collectgarbage('count')

local function limitGarbage()
   if collectgarbage('count') < collectAbove or not collectgarbage('isrunning') then return end
   collectgarbage()
   collectgarbage()
   collectAbove = 2 * collectgarbage('count')
end

local function perform(operation, ...)
   limitGarbage()
   return exchange.pack(operations[operation](handles.open(...)))
end

local function conclude(ok, ...)
   deferred.run()
   if ok then return true, ... end
   local failure = ...
   if exchange.isException(failure) then return false, exchange.pack(failure) end
   -- Lua calls no handler when it runs out of memory.
   if type(failure) ~= 'table' then failure = {value = failure, text = tostring(failure)} end
   local message, stack = failure.text:match('^(.*)\n(stack traceback:\n.*)$')
   return false, exchange.pack(message or failure.text, stack or '', failure.value)
end

---Runs one of `_app.embed.operations`.
---@param operation string
---@param ... any
---@return boolean ok
---@return any ... a parcel of the results; else of an exception, or a message, stack and value
function embed.call(operation, ...)
   return conclude(xpcall(perform, report, operation, ...))
end

---To call after an outermost call has failed.
embed.recover = modules.forgetFailures

---@param dispatch function see `exchange.dispatch`
---@param stdout {write: function, flush: function}
---@param stderr {write: function, flush: function}
function embed.start(dispatch, stdout, stderr)
   exchange.dispatch = dispatch
   require('_host.settings').embedded = true
   redirect(stdout, stderr)
   _G.arg = {[-1] = 'th', [0] = 'python'}
   -- MKL's threads outlive a state, so closing one must not unload the libraries that it opened.
   debug.getmetatable(ffi.C).__gc = nil
end

return embed
