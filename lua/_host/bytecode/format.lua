-- The constants of LuaJIT's dump format, and its instruction set.
local ipairs = ipairs

local format = {
   SIGNATURE = '\27LJ',
   -- Flags of a dump.
   BIG_ENDIAN = 1, STRIPPED = 2, USES_FFI = 4, WIDE_FRAMES = 8, USES_BIT_OPERATORS = 16,
   -- Flags of a prototype.
   HAS_CHILDREN = 1, VARARG = 2, HAS_BIT_OPERATORS = 128,
   JUMP_BIAS = 0x8000,
   MAX_SLOTS = 255,
}

-- In opcode order: names, then what the operands A, B and D (C, when there is a B) refer to.
-- An `out` is a slot that is written; a `base` starts a run of slots that may be.
local GROUPS = {
   {'ISLT ISGE ISLE ISGT ISEQV ISNEV', a = 'slot', d = 'slot', test = true},
   {'ISEQS ISNES', a = 'slot', d = 'string', test = true},
   {'ISEQN ISNEN', a = 'slot', d = 'number', test = true},
   {'ISEQP ISNEP', a = 'slot', d = 'primitive', test = true},
   {'ISTC ISFC', a = 'out', d = 'slot', test = true},
   {'IST ISF', d = 'slot', test = true},
   {'ISTYPE ISNUM', a = 'slot', since = 2},
   {'MOV NOT UNM LEN', a = 'out', d = 'slot'},
   {'ADDVN SUBVN MULVN DIVVN MODVN', a = 'out', b = 'slot', d = 'number'},
   {'ADDNV SUBNV MULNV DIVNV MODNV', a = 'out', b = 'slot', d = 'number'},
   {'ADDVV SUBVV MULVV DIVVV MODVV POW CAT', a = 'out', b = 'slot', d = 'slot'},
   {'KSTR', a = 'out', d = 'string'},
   {'KCDATA', a = 'out', d = 'cdata'},
   {'KSHORT', a = 'out'},
   {'KNUM', a = 'out', d = 'number'},
   {'KPRI', a = 'out', d = 'primitive'},
   {'KNIL', a = 'base', d = 'slot'},
   {'UGET', a = 'out', d = 'upvalue'},
   {'USETV', a = 'upvalue', d = 'slot'},
   {'USETS', a = 'upvalue', d = 'string'},
   {'USETN', a = 'upvalue', d = 'number'},
   {'USETP', a = 'upvalue', d = 'primitive'},
   {'UCLO', d = 'jump', final = true},
   {'FNEW', a = 'out', d = 'function'},
   {'TNEW', a = 'out'},
   {'TDUP', a = 'out', d = 'table'},
   {'GGET', a = 'out', d = 'string'},
   {'GSET', a = 'slot', d = 'string'},
   {'TGETV', a = 'out', b = 'slot', d = 'slot'},
   {'TGETS', a = 'out', b = 'slot', d = 'string'},
   {'TGETB', a = 'out', b = 'slot'},
   {'TGETR', a = 'out', b = 'slot', d = 'slot', since = 2},
   {'TSETV', a = 'slot', b = 'slot', d = 'slot'},
   {'TSETS', a = 'slot', b = 'slot', d = 'string'},
   {'TSETB', a = 'slot', b = 'slot'},
   {'TSETM', a = 'base', d = 'number', open = true},
   {'TSETR', a = 'slot', b = 'slot', d = 'slot', since = 2},
   {'CALLM', a = 'base', b = 'results', call = true, open = true},
   {'CALL', a = 'base', b = 'results', call = true},
   {'CALLMT', a = 'base', call = true, open = true, final = true},
   {'CALLT', a = 'base', call = true, final = true},
   {'ITERC ITERN', a = 'base', b = 'results', iterator = true},
   {'VARG', a = 'base', b = 'results'},
   {'ISNEXT', a = 'base', d = 'jump'},
   {'RETM', a = 'base', open = true, final = true},
   {'RET', a = 'slot', final = true},
   {'RET0', final = true},
   {'RET1', a = 'slot', final = true},
   {'FORI', a = 'base', d = 'jump', counter = true},
   {'JFORI', compiled = true},
   {'FORL IFORL', a = 'base', d = 'jump', counter = true},
   {'JFORL', compiled = true},
   {'ITERL IITERL', a = 'base', d = 'jump'},
   {'JITERL', compiled = true},
   {'LOOP ILOOP', d = 'jump'},
   {'JLOOP', compiled = true},
   {'JMP', d = 'jump', final = true},
   {'BNOT', a = 'out', d = 'slot', since = 2, bitwise = true},
   {'BAND BOR BXOR BSHL BSHR BSAR', a = 'out', b = 'slot', d = 'slot', since = 2, bitwise = true},
}

---By name, the operands of each operation and its traits: a `test` is followed by a jump, an
---`open` one takes any number of values, a `final` one never falls through, and a `compiled` one
---refers to machine code, so that no dump holds it. LuaJIT gained the `bitwise` ones in 2026.
format.operations = {}
---By name, the opcodes of LuaJIT 2.1.
format.opcodes = {}
---By dump version (1 is LuaJIT 2.0, 2 is LuaJIT 2.1) and opcode + 1, the names.
format.names = {{}, {}}

for _, group in ipairs(GROUPS) do
   for name in group[1]:gmatch('%S+') do
      format.operations[name], format.opcodes[name] = group, #format.names[2]
      for version = group.since or 1, 2 do table.insert(format.names[version], name) end
   end
end

---The bytes that each instruction's line takes in a function that spans so many lines.
---@param lineCount integer
---@return integer
function format.lineWidth(lineCount)
   return lineCount < 0x100 and 1 or lineCount < 0x10000 and 2 or 4
end

return format
