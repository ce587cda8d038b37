-- Takes a dump apart. LuaJIT's loader trusts every length and tag, so each is checked here.
local Cursor = require '_host.bytecode.cursor'
local format = require '_host.bytecode.format'
local refusal = require '_host.bytecode.refusal'

local damaged, foreign = refusal.damaged, refusal.foreign
local band, floor, max, remove = require('bit').band, math.floor, math.max, table.remove

---@class bytecode.Instruction
---@field op string
---@field a integer
---@field b? integer
---@field d integer operand C when there is a B; for a jump, the index of its target
---@field line? integer counted from the function's first line

---@class bytecode.Prototype
---@field flags integer
---@field parameters integer
---@field slots integer the size of its frame
---@field code bytecode.Instruction[]
---@field upvalues integer[] where each comes from in the enclosing function
---@field objects string[] the kinds of the constants other than numbers, last first
---@field numbers integer how many constants are numbers
---@field constants string both sorts of constants, still encoded
---@field children bytecode.Prototype[]
---@field depth integer how deeply functions nest in it
---@field debug? {firstLine: integer, lineCount: integer, upvalueNames: string, variables: table[]}

local MAX_DEPTH = 200 -- the compiler's own limit
local OBJECT_KINDS = {[0] = 'function', 'table', 'cdata', 'cdata', 'cdata'}
local COMPLEX_TAG, STRING_TAG = 4, 5
local NIL_TAG, INTEGER_TAG, DOUBLE_TAG = 0, 3, 4
local LAST_HIDDEN_VARIABLE = 6 -- the state of `for` loops is named by a single byte

-- LuaJIT keeps pointers inside NaNs, so the collector would follow one. The compiler writes none.
local function checkDouble(low, high)
   if high % 2 ^ 31 + (low > 0 and 1 or 0) > 0x7ff00000 then
      damaged('a constant in the bytecode is not a number')
   end
end

local function skipTableItem(input)
   local tag = input:varying()
   if tag >= STRING_TAG then
      input:bytes(tag - STRING_TAG)
   elseif tag == DOUBLE_TAG then
      checkDouble(input:varying(), input:varying())
   elseif tag == INTEGER_TAG then
      input:varying()
   end
   return tag
end

local function skipTable(input)
   local items, fields = input:varying(), input:varying()
   for _ = 1, items do skipTableItem(input) end
   for _ = 1, fields do
      if skipTableItem(input) == NIL_TAG then damaged('a table in the bytecode has a nil key') end
      skipTableItem(input)
   end
end

-- A function comes after those nested in it, and claims them from the end of `unclaimed`.
local function readObject(input, prototype, unclaimed)
   local tag = input:varying()
   local kind = OBJECT_KINDS[tag] or 'string'
   if kind == 'string' then
      input:bytes(tag - STRING_TAG)
   elseif kind == 'table' then
      skipTable(input)
   elseif kind == 'cdata' then
      for _ = 1, tag == COMPLEX_TAG and 4 or 2 do input:varying() end
   else
      local child = remove(unclaimed) or damaged('the bytecode lacks a nested function')
      prototype.children[#prototype.children + 1] = child
      prototype.depth = max(prototype.depth, child.depth + 1)
      if prototype.depth > MAX_DEPTH then damaged('functions in the bytecode nest too deeply') end
   end
   return kind
end

local function skipNumber(input)
   local tagged = input:varying(33)
   if tagged % 2 == 1 then checkDouble(floor(tagged / 2), input:varying()) end
end

local function readInstruction(input, names, index)
   local opcode = input:fixed(1)
   local name = names[opcode + 1]
   local operation = format.operations[name]
   if not operation or operation.compiled then
      damaged('the bytecode holds the unknown opcode %d', opcode)
   end
   local instruction = {op = name, a = input:fixed(1), d = input:fixed(operation.b and 1 or 2)}
   if operation.b then instruction.b = input:fixed(1) end
   if operation.d == 'jump' then instruction.d = index + 1 + instruction.d - format.JUMP_BIAS end
   return instruction
end

-- A variable lives from instruction `first` up to, but not including, `last`.
local function readVariables(input, codeSize)
   local variables, first = {}, 0
   while true do
      local start = input.position
      local initial = input:fixed(1)
      if initial == 0 then return variables end
      if initial > LAST_HIDDEN_VARIABLE then input:terminated() end
      local name = input:since(start)
      first = first + input:varying()
      local last = first + input:varying()
      if last > codeSize + 1 then damaged('a variable in the bytecode outlives its function') end
      variables[#variables + 1] = {name = name, first = first, last = last}
   end
end

local function readDebug(input, prototype)
   local info, code = prototype.debug, prototype.code
   local width = format.lineWidth(info.lineCount)
   for index = 1, #code do code[index].line = input:fixed(width) end
   local start = input.position
   for _ = 1, #prototype.upvalues do input:terminated() end
   info.upvalueNames = input:since(start)
   info.variables = readVariables(input, #code)
end

local function readPrototype(input, chunk, unclaimed)
   local prototype = {code = {}, upvalues = {}, objects = {}, children = {}, depth = 1}
   -- LuaJIT counts closures in the bit that stands for bit operators, so only the code can tell.
   prototype.flags = input:fixed(1) % format.HAS_BIT_OPERATORS
   prototype.parameters, prototype.slots = input:fixed(1), input:fixed(1)
   local upvalueCount, objectCount = input:fixed(1), input:varying()
   prototype.numbers = input:varying()
   local codeSize, debugSize = input:varying(), chunk.name and input:varying() or 0
   if debugSize > 0 then
      prototype.debug = {firstLine = input:varying(), lineCount = input:varying()}
      if max(prototype.debug.firstLine, prototype.debug.lineCount) >= 2 ^ 31 then
         damaged('the bytecode holds a negative line number')
      end
   end

   local names = format.names[chunk.version]
   for index = 1, codeSize do
      local instruction = readInstruction(input, names, index)
      prototype.code[index] = instruction
      if format.operations[instruction.op].bitwise then chunk.usesBitOperators = true end
   end
   for index = 1, upvalueCount do prototype.upvalues[index] = input:fixed(2) end
   local start = input.position
   for index = 1, objectCount do
      prototype.objects[index] = readObject(input, prototype, unclaimed)
   end
   for _ = 1, prototype.numbers do skipNumber(input) end
   prototype.constants = input:since(start)

   start = input.position
   if prototype.debug then readDebug(input, prototype) end
   if input.position - start ~= debugSize or not input:atEnd() then
      damaged('a function in the bytecode does not have its stated length')
   end
   return prototype
end

local function readHeader(input)
   local pucVersion = input.text:match('^\27Lua(.)')
   if pucVersion then
      local digits = pucVersion:byte()
      foreign('it is bytecode of PUC Lua %d.%d, not of LuaJIT', floor(digits / 16), digits % 16)
   end
   if input:bytes(#format.SIGNATURE) ~= format.SIGNATURE then
      damaged('the bytecode does not start with the signature of Lua or LuaJIT')
   end
   local version = input:fixed(1)
   if not format.names[version] then
      foreign('it is LuaJIT bytecode of the unknown version %d', version)
   end
   local flags = input:varying()
   if flags >= 2 * (version == 1 and format.USES_FFI or format.USES_BIT_OPERATORS) then
      foreign('it is LuaJIT bytecode with the unknown flags 0x%x', flags)
   elseif band(flags, format.BIG_ENDIAN) ~= 0 then
      foreign('it is LuaJIT bytecode from a big-endian machine')
   end
   return {
      version = version,
      usesFfi = band(flags, format.USES_FFI) ~= 0,
      linkSlots = band(flags, format.WIDE_FRAMES) ~= 0 and 1 or 0,
      name = band(flags, format.STRIPPED) == 0 and input:bytes(input:varying()) or nil,
      prototypes = {},
   }
end

---Returns a chunk: its `name` unless stripped, its `prototypes` with the outermost last, the
---`linkSlots` that lie between a called function and its arguments, and if it `usesBitOperators`.
---@param dump string
---@return table chunk
local function decode(dump)
   local input = Cursor.new(dump)
   local chunk, unclaimed = readHeader(input), {}
   local size = input:varying()
   while size > 0 do
      local prototype = readPrototype(Cursor.new(input:bytes(size)), chunk, unclaimed)
      chunk.prototypes[#chunk.prototypes + 1] = prototype
      unclaimed[#unclaimed + 1] = prototype
      size = input:varying()
   end
   if #unclaimed ~= 1 or not input:atEnd() then
      damaged('the bytecode does not hold exactly one function')
   end
   return chunk
end

return decode
