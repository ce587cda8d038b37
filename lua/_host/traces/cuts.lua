-- Ends a trace before it is too long to compile.
--
-- LuaJIT runs out of room in a trace of a few tensor operations, and then gives up on the whole
-- loop. A trace that calls a C function ends there and goes on as a new one, so a trace that has
-- used up its allowance of operations calls one.
local funcinfo = require('jit.util').funcinfo
local anyCFunction, setupvalue, min = gcinfo, debug.setupvalue, math.min

local cuts = {}

-- By the attempts that have failed at a place. The first often fails only because the loop ends.
local ALLOWANCES = {[0] = 6, 6, 3, 1}
-- A trace that goes on after a cut gets only one attempt.
local AFTER_A_CUT, CONTINUES = 4, -1
-- A trace unrolls a loop that has none of its own, and each cut renews LuaJIT's limit on that.
-- Without a limit on cuts in a row, ever more rounds of such a loop would be compiled.
local CUTS_FROM_A_LOOP, CUTS_FROM_ELSEWHERE = 64, 16
-- Allowances that counting down never brings to 0.
local UNLIMITED, GIVE_UP = -1, math.huge

-- The compiler takes a variable that is never assigned for a constant, so only the interpreter
-- counts, and compiled code tests nothing. The two names are joined into such a variable.
local written, left = 0, 0 -- luacheck: ignore 231

---Call it after an operation, where few new tensors are in use: a cut allocates those.
function cuts.allow()
   written = left - 1
   if left == 0 then anyCFunction() end
   -- LuaJIT abandons a trace that makes a closure.
   if left == GIVE_UP then return function() end end
end

local formulasWritten, formulasLeft = 0, 0 -- luacheck: ignore 231

---The same after a formula, of which a layer may run many with no other operation between them.
---It is written out again because two closures of one function would share their traces.
function cuts.allowAfterFormula()
   formulasWritten = formulasLeft - 1
   if formulasLeft == 0 then anyCFunction() end
   if formulasLeft == GIVE_UP then return function() end end
end

debug.upvaluejoin(cuts.allow, 1, cuts.allow, 2)
debug.upvaluejoin(cuts.allowAfterFormula, 1, cuts.allowAfterFormula, 2)

-- Formulas get one more, so that an operation which is a formula is cut at its end instead.
local function grant(allowance)
   setupvalue(cuts.allow, 1, allowance)
   setupvalue(cuts.allowAfterFormula, 1, allowance > 0 and allowance + 1 or allowance)
end

local failures, place, cutsLeft = {}, nil, {}

---@type TraceHandler
function cuts.onTrace(event, number, action, position, parent, exit)
   if event == 'start' and exit == CONTINUES then
      place, cutsLeft[number] = nil, (cutsLeft[parent] or CUTS_FROM_ELSEWHERE) - 1
      grant(cutsLeft[number] > 0 and AFTER_A_CUT or GIVE_UP)
   elseif event == 'start' then
      cutsLeft[number] = not parent and position > 0 and CUTS_FROM_A_LOOP or CUTS_FROM_ELSEWHERE
      place = parent and parent .. ':' .. exit or funcinfo(action, position).loc
      grant(ALLOWANCES[failures[place] or 0])
   elseif event == 'abort' and place then
      failures[place] = min((failures[place] or 0) + 1, #ALLOWANCES)
   elseif event == 'abort' or event == 'stop' then
      grant(UNLIMITED)
   elseif event == 'flush' then
      failures = {}
   end
end

return cuts
