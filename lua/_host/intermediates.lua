-- Recognises the value of `b * c` inside `a + b * c`, which nothing can refer to afterwards, by
-- reading the bytecode that called a metamethod. Any doubt gives no answer.
local bytecode = require '_host.bytecode.format'
local util = require 'jit.util'
local band, rshift, getinfo, getlocal = bit.band, bit.rshift, debug.getinfo, debug.getlocal
local ipairs, pairs, rawequal, setmetatable, type = ipairs, pairs, rawequal, setmetatable, type

local intermediates = {}

---@class Step an arithmetic instruction
---@field left integer|false the slot of an operand, unless that is a constant
---@field right integer|false
---@field sources {left: Step?, right: Step?} the steps that leave their values in those slots

local NAMES = {}
for name, opcode in pairs(bytecode.opcodes) do NAMES[opcode] = name end
local METAMETHODS = {ADD = '__add', SUB = '__sub', MUL = '__mul', DIV = '__div', UNM = '__unm'}

local function stepOf(name, word)
   local b, c, form = rshift(word, 24), band(rshift(word, 16), 255), name:sub(4)
   if name == 'UNM' then return {left = c, right = c, sources = {}} end
   local right = form == 'NV' and b or form == 'VV' and c
   return {left = form ~= 'NV' and b, right = right, sources = {}}
end

-- The steps of a function, by line and metamethod.
local function analyse(f)
   local steps, writers = {}, {}
   local length, isTarget = util.funcinfo(f).bytecodes, {}
   for position = 1, length - 1 do
      local word = util.funcbc(f, position)
      local name, a = NAMES[band(word, 255)], band(rshift(word, 8), 255)
      local operation, metamethod = bytecode.operations[name], METAMETHODS[name:sub(1, 3)]
      -- Where paths meet, a slot may hold another path's value. Temporaries never span a loop.
      if isTarget[position] then writers = {} end
      if operation.d == 'jump' then
         isTarget[position + 1 + rshift(word, 16) - bytecode.JUMP_BIAS] = true
      end
      if metamethod then
         local step = stepOf(name, word)
         local key = util.funcinfo(f, position).currentline .. metamethod
         steps[key] = steps[key] or {}
         table.insert(steps[key], step)
         step.sources.left, step.sources.right = writers[step.left], writers[step.right]
         writers[a] = step
      elseif operation.a == 'out' then
         writers[a] = nil
      else
         for slot in pairs(writers) do
            if slot >= a or not operation.call then writers[slot] = nil end
         end
      end
   end
   return steps
end

local known = setmetatable({}, {__mode = 'k'})

-- Whether an operand of the metamethod's caller could be `value`, and if it is no variable.
local function holds(slot, value)
   if not slot then return type(value) == 'number', false end
   local name, held = getlocal(4, slot + 1)
   return rawequal(held, value), name == '(*temporary)'
end

---The step that is running the metamethod that calls this.
---@param a any its operands
---@param b any
---@return Step? step
---@return Step? sourceOfA the step that gave `a` to this one alone, by way of no variable
---@return Step? sourceOfB
function intermediates.running(a, b)
   local callee, caller = getinfo(2, 'n'), getinfo(3, 'fl')
   if callee.namewhat ~= 'metamethod' or not caller or caller.currentline <= 0 then return nil end
   local prototype = util.funcinfo(caller.func).proto
   known[prototype] = known[prototype] or analyse(caller.func)
   local found, sourceOfA, sourceOfB
   for _, step in ipairs(known[prototype][caller.currentline .. callee.name] or {}) do
      local holdsA, isUnnamedA = holds(step.left, a)
      local holdsB, isUnnamedB = holds(step.right, b)
      if holdsA and holdsB then
         if found then return nil end
         found = step
         sourceOfA, sourceOfB = isUnnamedA and step.sources.left, isUnnamedB and step.sources.right
      end
   end
   return found, sourceOfA, sourceOfB
end

return intermediates
