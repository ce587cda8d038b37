-- The borders between kernels and Windows, which passes arguments in other registers, expects more
-- of them back unchanged, and grows a stack only one page at a time.
local assembler = require '_backend.simd.x86.assembler'
local at, r = assembler.at, assembler.registers

local win64 = {}

local OURS, THEIRS = {r.rdi, r.rsi, r.rdx, r.rcx}, {r.rcx, r.rdx, r.r8, r.r9}
local FIRST_KEPT, LAST_KEPT, VECTOR_BYTES, SHADOW_BYTES, PAGE = 6, 15, 16, 32, 4096
local KEPT_BYTES = (LAST_KEPT - FIRST_KEPT + 1) * VECTOR_BYTES
local LOAD, STORE = {0, 1, 0x10}, {0, 1, 0x11}

local function moveKept(code, opcode)
   for register = FIRST_KEPT, LAST_KEPT do
      code:vex(opcode, false, register, nil, at(r.rsp, (register - FIRST_KEPT) * VECTOR_BYTES))
   end
end

---Leaves the stack as aligned as it found it.
---@param code Assembler
function win64.enter(code)
   code:push(r.rsi)
   code:push(r.rdi)
   code:lea(r.rsp, at(r.rsp, -KEPT_BYTES))
   moveKept(code, STORE)
   for i = 1, #OURS do code:load(OURS[i], THEIRS[i]) end
end

---@param code Assembler
function win64.leave(code)
   moveKept(code, LOAD)
   code:lea(r.rsp, at(r.rsp, KEPT_BYTES))
   code:pop(r.rdi)
   code:pop(r.rsi)
end

---@param code Assembler
---@param target integer|Place
function win64.call(code, target)
   code:load(r.rax, target)
   for i = #OURS, 1, -1 do code:load(THEIRS[i], OURS[i]) end
   code:lea(r.rsp, at(r.rsp, -SHADOW_BYTES))
   code:call(r.rax)
   code:lea(r.rsp, at(r.rsp, SHADOW_BYTES))
end

---Touches each page of a frame that is about to be made. Loses scratch registers.
---@param code Assembler
---@return integer position of the frame's size, negated, which is to be filled in
function win64.probe(code)
   code:lea(r.rax, at(r.rsp))
   local position = code:here() - 4
   code:load(r.r10, r.rsp)
   local top = code:here()
   code:subtractConstant(r.r10, PAGE)
   code:load(r.r11, at(r.r10))
   code:compare(r.r10, r.rax)
   code:jumpIf('notLess', top)
   return position
end

return win64
