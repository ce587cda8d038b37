-- Puts a decoded chunk together again, as a dump of LuaJIT 2.1 with GC64.
local format = require '_host.bytecode.format'
local foreign = require('_host.bytecode.refusal').foreign

local ipairs, char, concat, floor = ipairs, string.char, table.concat, math.floor

local VERSION = 2

local function varying(value)
   if value < 128 then return char(value) end
   return char(value % 128 + 128) .. varying(floor(value / 128))
end

local function fixed(value, width)
   if width == 1 then return char(value) end
   return char(value % 256) .. fixed(floor(value / 256), width - 1)
end

local function encodeInstruction(instruction, index)
   local d = instruction.d
   if instruction.b then
      d = d + instruction.b * 256
   elseif format.operations[instruction.op].d == 'jump' then
      d = d - index - 1 + format.JUMP_BIAS
      if d < 0 or d > 0xffff then foreign('once translated, a jump in it is too long') end
   end
   return char(format.opcodes[instruction.op], instruction.a, d % 256, floor(d / 256))
end

local function encodeDebug(prototype)
   local info, parts = prototype.debug, {}
   local width, previous = format.lineWidth(info.lineCount), 0
   for index, instruction in ipairs(prototype.code) do
      parts[index] = fixed(instruction.line, width)
   end
   parts[#parts + 1] = info.upvalueNames
   for _, variable in ipairs(info.variables) do
      parts[#parts + 1] = variable.name .. varying(variable.first - previous)
         .. varying(variable.last - variable.first)
      previous = variable.first
   end
   return concat(parts) .. '\0'
end

local function encodePrototype(prototype, chunk)
   if prototype.slots > format.MAX_SLOTS then
      foreign('once translated, it needs more than %d registers', format.MAX_SLOTS)
   end
   local info = prototype.debug
   local debugBytes = info and encodeDebug(prototype) or ''
   local flags = prototype.flags + (chunk.usesBitOperators and format.HAS_BIT_OPERATORS or 0)
   local parts = {
      char(flags, prototype.parameters, prototype.slots, #prototype.upvalues),
      varying(#prototype.objects), varying(prototype.numbers), varying(#prototype.code),
      chunk.name and varying(#debugBytes) or '',
      info and varying(info.firstLine) .. varying(info.lineCount) or '',
   }
   for index, instruction in ipairs(prototype.code) do
      parts[#parts + 1] = encodeInstruction(instruction, index)
   end
   for _, source in ipairs(prototype.upvalues) do parts[#parts + 1] = fixed(source, 2) end
   return concat(parts) .. prototype.constants .. debugBytes
end

---@param chunk table from `decode`, with its calls laid out for GC64
---@return string dump
local function encode(chunk)
   local name = chunk.name
   local flags = format.WIDE_FRAMES + (chunk.usesFfi and format.USES_FFI or 0)
      + (chunk.usesBitOperators and format.USES_BIT_OPERATORS or 0)
      + (name and 0 or format.STRIPPED)
   local parts = {format.SIGNATURE, char(VERSION, flags), name and varying(#name) .. name or ''}
   for _, prototype in ipairs(chunk.prototypes) do
      local bytes = encodePrototype(prototype, chunk)
      parts[#parts + 1] = varying(#bytes) .. bytes
   end
   return concat(parts) .. '\0'
end

return encode
