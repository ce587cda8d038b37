local check = require 'check'
local bytecode = require '_host.bytecode'
local decode = require '_host.bytecode.decode'

local FOLDER = arg[0]:gsub('_test%.lua$', '/')
local DUMPS = {
   'luajit20', 'luajit20_stripped', 'luajit21', 'luajit21_gc64', 'luajit21_gc64_stripped',
}
-- What Torch7 computes for program.lua.
local RESULTS = {
   nested = 'a,b,nil,nil,c,1,2,3', truncated = '1,1,nil', varargs = '5,6,7,4,9,6,7,8',
   chosen = '2,3', tail = 'end,1,2,3,4', methods = 36, closures = 122, hot = 10540,
   lengths = '7,4,7,128,49,-2', coroutine = '0,1,2,3',
   constants = '1.5,-2,1,5LL,0+2i,1099511627776,-70000',
}
local sized = setmetatable({}, {__len = function() return 7 end})

local function fixture(name)
   local file = assert(io.open(FOLDER .. name .. '.ljbc', 'rb'))
   local dump = file:read('*a')
   file:close()
   return dump
end

local function copy(fn)
   return assert(bytecode.import(bytecode.export(fn)))
end

local function occurrences(dump, op)
   local count = 0
   for _, prototype in ipairs(decode(dump).prototypes) do
      for _, instruction in ipairs(prototype.code) do
         if instruction.op == op then count = count + 1 end
      end
   end
   return count
end

local function refused(dump, kind, phrase)
   local fn, reason, actualKind = bytecode.import(dump)
   check.equal({fn, actualKind}, {nil, kind})
   check.truthy(reason:find(phrase, 1, true), reason)
end

-- The function as a LuaJIT without GC64 compiles it.
local function narrowDump(source)
   return string.dump(assert(loadstring(source, '=source', 'tW')), 'W')
end

for _, name in ipairs(DUMPS) do
   check.case('a dump of ' .. name .. ' runs, before and after it is saved again', function()
      local program = assert(bytecode.import(fixture(name)))
      check.equal(program(), RESULTS)
      check.equal(copy(program)(), RESULTS)
   end)
end

check.case('lines and names survive translation', function()
   for _, name in ipairs{'luajit20', 'luajit21', 'luajit21_gc64'} do
      local _, failing = assert(bytecode.import(fixture(name)))()
      check.raises("program.lua:70: attempt to index local 'missing'", failing, 'x')
      check.raises('program.lua:69: attempt to get length of', failing, nil)
      check.equal(debug.getupvalue(failing, 1), 'pass')
      check.equal(debug.getinfo(failing).linedefined, 68)
   end
end)

check.case("Torch7's own instructions are saved again unchanged", function()
   local dump = '\27LJ\2\10\15\0\1\2\0\0\0\2\21\1\0\0\76\1\2\0\0' -- function(x) return #x end
   local length = assert(bytecode.import(dump))
   check.equal(length(sized), 7)
   check.equal(bytecode.export(length):sub(-9), dump:sub(-9))
end)

check.case('every # of a script is saved as LEN, and no other power is', function()
   local program = assert(loadfile(FOLDER .. 'program.lua'))
   local dump, reference = bytecode.export(program), fixture('luajit21_gc64')
   check.equal(occurrences(dump, 'LEN'), occurrences(reference, 'LEN'))
   check.equal(occurrences(dump, 'POW'), occurrences(reference, 'POW'))
   check.equal(copy(program)(), RESULTS)
end)

check.case('a base that is only sometimes true stays a power', function()
   for _, source in ipairs{
      'local x = ... return (x or true) ^ 3',
      'local x = ... if not x then x = true end return x ^ 3',
      'local x local function set(y) x = y end x = true set(...) return x ^ 3',
      'local x = true for _ = 1, 2 do if x ~= true then return x ^ 3 end x = ... end',
   } do
      local fn = assert(loadstring(source))
      check.equal(copy(fn)(2), 8, source)
      check.equal(copy(assert(loadstring(string.dump(fn, true))))(2), 8, source)
   end
end)

check.case('copies of copies do not grow', function()
   local second = copy(copy(assert(bytecode.import(fixture('luajit20')))))
   check.equal(bytecode.export(copy(second)), bytecode.export(second))
end)

check.case('upvalues keep their order and names, and start nil', function()
   local scale, items = 2, {}
   local fn = copy(function() return scale * #items end)
   check.equal({{debug.getupvalue(fn, 1)}, {debug.getupvalue(fn, 2)}}, {{'scale'}, {'items'}})
   debug.setupvalue(fn, 1, 3)
   debug.setupvalue(fn, 2, sized)
   check.equal(fn(), 21)
end)

check.case('a function saves alike however many closures were made of it', function()
   local function make(n) return function() return n end end
   local first = bytecode.export(make(0))
   for n = 1, 10 do check.equal(bytecode.export(make(n)), first) end
end)

-- function(x) return ~x end, and function(x) return -x end as dumped after four closures.
local COMPLEMENT = '\27LJ\2\26\15\128\1\2\0\0\0\2\89\1\0\0\76\1\2\0\0'
local FLAGGED_NEGATION = COMPLEMENT:gsub('\89', '\20')

check.case('only a function that has bit operators is saved as needing them', function()
   local negate = assert(bytecode.import(FLAGGED_NEGATION))
   check.equal({negate(5), bytecode.export(negate):byte(5)}, {-5, 0x08})
   if not loadstring('return ~0') then return refused(COMPLEMENT, 'foreign', 'bit operators') end
   local complement = assert(bytecode.import(COMPLEMENT))
   check.equal({complement(5), bytecode.export(complement):byte(5)}, {-6, 0x18})
   local all = copy(loadstring 'local a, b = ... return a & b, a | b, a ~ b, a << #"x", a >> 2')
   check.equal({all(12, 10)}, {8, 14, 6, 24, 3})
end)

check.case('long jumps and long functions are translated', function()
   local call = 'n = math.max(n + 1, 0)\n'
   local loop = 'local n = 0 for _ = 1, 3 do if n >= 0 then\n%s end end return n'
   check.equal(bytecode.import(narrowDump(loop:format(call:rep(3000))))(), 9000)
   refused(narrowDump(loop:format(call:rep(5000))), 'foreign', 'too long')
   local tall = bytecode.import(narrowDump(('\n'):rep(70000) .. 'error(tostring(1))'))
   check.raises('source:70001: 1', tall)
end)

check.case('a method named by a late constant is called', function()
   local fields = {}
   for index = 1, 300 do fields[index] = ('t.field%d = 1'):format(index) end
   local source = 'local t = {} ' .. table.concat(fields, ' ') .. ' return ("ab"):rep(...)'
   check.equal(bytecode.import(narrowDump(source))(2), 'abab')
end)

check.case('foreign bytecode is told from damaged', function()
   local dump = fixture('luajit21')
   refused('\27Lua\x51\0\1\4\8\4\8\0', 'foreign', 'PUC Lua 5.1')
   refused('\27Lua\x53\0\x19\x93', 'foreign', 'PUC Lua 5.3')
   refused('\27LJ\x80' .. dump:sub(5), 'foreign', 'unknown version 128')
   refused('\27LJ\2\5' .. dump:sub(6), 'foreign', 'big-endian')
   refused('\27LJ\2\x40' .. dump:sub(6), 'foreign', 'unknown flags')
   refused('return 1', 'damaged', 'signature')
   refused(dump .. 'x', 'damaged', 'exactly one function')
   refused(nil, 'damaged', 'not a string')
   for size = 0, #dump - 1, 37 do refused(dump:sub(1, size), 'damaged', 'ends in the middle') end
end)

check.case('a constant cannot pose as a pointer', function()
   local dump = bytecode.export(function() return 0.5 end)
   local forged, count = dump:gsub('\x80\x80\x80\xff\3', '\x80\x80\xe8\xff\15')
   check.equal(count, 1)
   refused(forged, 'damaged', 'not a number')
end)

check.case('changed bytes give a refusal, or a function that is safe to inspect', function()
   -- The fixtures are whole files, so these add small functions and ones with upvalues.
   local samples = {string.dump(copy), string.dump(refused, true), string.dump(check.near)}
   for _, name in ipairs(DUMPS) do samples[#samples + 1] = fixture(name) end
   local loaded = 0
   for round = 1, tonumber(os.getenv('BYTECODE_ROUNDS')) or 2000 do
      local dump = samples[round % #samples + 1]
      for _ = 1, math.random(3) do
         local at = math.random(#dump)
         dump = dump:sub(1, at - 1) .. string.char(math.random(0, 255)) .. dump:sub(at + 1)
      end
      local fn, reason, kind = bytecode.import(dump)
      if fn then
         loaded = loaded + 1
         for index = 1, debug.getinfo(fn, 'SuL').nups do
            check.equal(debug.setupvalue(fn, index, {}), (debug.getupvalue(fn, index)))
         end
         check.truthy(bytecode.export(fn))
         if loaded % 20 == 0 then collectgarbage() end
      else
         check.truthy(reason and (kind == 'damaged' or kind == 'foreign'))
      end
   end
   check.truthy(loaded > 0)
end)

check.case('a placeholder raises, keeps what it stands for, and can be collected', function()
   local alive = setmetatable({}, {__mode = 'k'})
   do
      local upvalues = {}
      local fn = bytecode.placeholder('\27LuaQ', 'it is bytecode of PUC Lua 5.1', upvalues)
      upvalues[1], alive[fn] = fn, true
      collectgarbage()
      check.raises('cannot call this saved function: it is bytecode of PUC Lua 5.1', fn)
      check.equal({bytecode.original(fn)}, {'\27LuaQ', upvalues})
      check.equal(bytecode.export(fn), '\27LuaQ')
   end
   jit.flush() -- a trace that happened to meet the function would hold it
   collectgarbage()
   collectgarbage()
   check.equal(next(alive), nil)
   check.equal(bytecode.original(copy), nil)
end)

check.case('a builtin has no bytecode', function()
   check.raises('only functions written in Lua', bytecode.export, math.sin)
end)

check.case('conversions are remembered within a bound, and give separate functions', function()
   local function constant(i) return load(('return %d, %q'):format(i, ('x'):rep(20000))) end
   collectgarbage()
   local before = collectgarbage('count')
   for i = 1, 1000 do
      local first, second = copy(constant(i)), copy(constant(i))
      check.equal({(first()), (second()), first == second}, {i, i, false})
   end
   collectgarbage()
   check.truthy(collectgarbage('count') - before < 8000)
end)

check.done()
