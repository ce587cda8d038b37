-- `th --check-nan`: stops at the first operation whose result is worse than all its operands.
local errors = require '_host.errors'
local layers = require '_app.debug.layers'
local watch = require '_ops.watch'
local kindOf = require('_tensor').kindOf
local rawtype = require('_host.userdata').rawtype
local concat, getinfo, getlocal, huge, max = table.concat, debug.getinfo, debug.getlocal, math.huge,
   math.max

local nan = {}

local FINITE, INFINITE, NOT_A_NUMBER = 0, 1, 2
local NAMES = {[INFINITE] = 'an infinity', [NOT_A_NUMBER] = 'a NaN'}
local LIST_DEPTH, MOST_LEVELS = 2, 1000

local largest = require '_ops.fold'('x', 'abs(x)', 'max')

local function grade(value, depth)
   local kind = kindOf(value)
   if kind then
      if not kind.floating or value._layout.count == 0 then return FINITE end
      value = largest(false, value)
   elseif rawtype(value) == 'table' and depth > 0 and not getmetatable(value) then
      local worst = FINITE
      for _, item in ipairs(value) do worst = max(worst, grade(item, depth - 1)) end
      return worst
   end
   if rawtype(value) ~= 'number' then return FINITE end
   return value ~= value and NOT_A_NUMBER or math.abs(value) == huge and INFINITE or FINITE
end

local function worstOf(call, isCounted)
   local worst = FINITE
   for i = 1, call.n do
      if isCounted[call.operation.access[i] or 'read'] then
         worst = max(worst, grade(call[i], LIST_DEPTH))
      end
   end
   return worst
end
local READ, WRITTEN = {read = true, update = true}, {write = true, update = true}

-- The name by which the user's line called the library, and the layers that are running.
local function context()
   local frames, arguments, called, isFound = {}, {}, nil, false
   for level = 2, MOST_LEVELS do
      local frame = getinfo(level, 'Sfn')
      if not frame then break end
      frame.level, frames[#frames + 1], arguments[level] = level, frame, {}
      for i = 1, 3 do arguments[level][i] = select(2, getlocal(level, i)) end
      isFound = isFound or frame.what ~= 'C' and not errors.isLibrary(frame.source)
      if not isFound then called = frame.name end
   end
   return called, layers.running(frames, function(level, i) return arguments[level][i] end)
end

local function complain(operation, before, after)
   local called, chain = context()
   local formula = operation.formula and operation.formula[2]:gsub('%s+', ' '):match('^ ?(.-) ?$')
   local text = ('%s made %s from %s'):format(formula and "'" .. formula .. "'" or operation.name,
      NAMES[after], before == FINITE and 'finite operands' or NAMES[before])
   if chain[1] then
      local titles = {}
      for i, running in ipairs(chain) do titles[i] = layers.title(running) end
      text = ('%s, in the %s pass of %s'):format(text, chain[1].pass, concat(titles, ' > '))
   elseif called then
      text = ("%s, in '%s'"):format(text, called)
   end
   local place = errors.place()
   error((place ~= '' and place .. ': ' or '') .. '--check-nan: ' .. text, 0)
end

local function inspect(call, proceed)
   local before = worstOf(call, READ)
   local result = proceed()
   if before == NOT_A_NUMBER then return result, before, before end
   return result, before, max(worstOf(call, WRITTEN), grade(result, 0))
end

-- What a back end does on the way is its own affair: Winograd, for one, may overflow and try again.
local isBusy = false

local function watcher(call, proceed)
   if isBusy then return proceed() end
   isBusy = true
   local ok, result, before, after = pcall(inspect, call, proceed)
   isBusy = false
   if not ok then error(result, 0) end
   if after > before then complain(call.operation, before, after) end
   return result
end

function nan.start()
   watch.add(watcher)
end

return nan
