-- The harness of the Lua suites. A suite declares cases and ends with `check.done()`:
--
--    local check = require 'check'
--    check.case('add accumulates', function() check.equal(torch.ones(2):add(1), {2, 2}) end)
--    check.done()
--
-- Run one with: LUA_PATH='tests/lua/?.lua;;' th tests/lua/torch/views_test.lua [PATTERN]
local check = {}
local checks, failures = 0, 0

-- For each new trace, qemu translates a whole area of LuaJIT's machine code again.
if os.getenv('QEMU_CPU') then jit.opt.start('sizemcode=48') end

local function plain(value)
   if type(value) == 'userdata' and value.totable then return value:totable() end
   return value
end

-- Returns where and how two values differ, or nothing.
local function difference(got, wanted, tolerance)
   got, wanted = plain(got), plain(wanted)
   if rawequal(got, wanted) then return end
   if type(got) == 'table' and type(wanted) == 'table' then
      for _, side in ipairs{wanted, got} do
         for key in pairs(side) do
            local found = difference(got[key], wanted[key], tolerance)
            if found then return '[' .. tostring(key) .. ']' .. found end
         end
      end
      return
   end
   if type(got) == 'number' and type(wanted) == 'number' then
      if got ~= got and wanted ~= wanted then return end
      if math.abs(got - wanted) / math.max(1, math.abs(wanted)) <= tolerance then return end
      got, wanted = ('%.17g'):format(got), ('%.17g'):format(wanted)
   end
   return (' is %s, expected %s'):format(tostring(got), tostring(wanted))
end

local function record(problem)
   checks = checks + 1
   if problem then error(problem, 3) end
end

-- Numbers, strings, nested tables, tensors and storages; NaN equals NaN.
function check.equal(got, wanted, label)
   local found = difference(got, wanted, 0)
   record(found and (label or 'value') .. found)
end

-- The tolerance is absolute below 1 and relative above.
function check.near(got, wanted, tolerance, label)
   local found = difference(got, wanted, tolerance or 1e-9)
   record(found and (label or 'value') .. found)
end

function check.truthy(value, label)
   record(not value and (label or 'value') .. ' is ' .. tostring(value))
end

-- The call must raise an error that contains `phrase`. Returns the message.
function check.raises(phrase, f, ...)
   local ok, message = pcall(f, ...)
   message = tostring(message)
   record(ok and 'no error, expected: ' .. phrase
      or not message:find(phrase, 1, true) and ('error lacks "%s": %s'):format(phrase, message))
   return message
end

-- What the call writes to stderr.
function check.stderr(f)
   local stderr, notes = io.stderr, {}
   rawset(io, 'stderr', {write = function(_, ...) notes[#notes + 1] = table.concat{...} end})
   f()
   rawset(io, 'stderr', stderr)
   return table.concat(notes)
end

function check.case(name, body)
   if arg[1] and not name:find(arg[1]) then return end
   torch.manualSeed(1)
   math.randomseed(1)
   local before = checks
   local ok, message = xpcall(body, debug.traceback)
   if ok and checks == before then ok, message = false, 'the case checks nothing' end
   if not ok then
      failures = failures + 1
      io.write('FAIL ', name, ': ', tostring(message), '\n')
   end
end

-- Ends a suite that has nothing to test on this machine or back end.
function check.skip(reason)
   io.write('skipped: ', reason, '\n')
end

-- A case that needs Unix's shell, links or devices.
function check.unixCase(name, body)
   if jit.os ~= 'Windows' then return check.case(name, body) end
   io.write('SKIP ', name, ': it needs Unix\n')
end

function check.done()
   if failures > 0 then os.exit(1) end
   io.write(checks, ' checks pass\n')
end

return check
