-- Expected values are those of Torch7's LuaJIT.
local check = require 'check'

local function sized(length)
   return setmetatable({1}, {__len = function() return length end, __metatable = 'hidden'})
end

check.case('# honours __len, with its usual precedence', function()
   check.equal({#sized(3), -#sized(3), 2 ^ #sized(3), #sized(3) * 2, 'n' .. #'ab', ##sized('abcd')},
      {3, -3, 8, 6, 'n2', 4})
   local total = 0
   for i = 1, 500 do total = total + #(i % 2 == 0 and sized(2) or {1, 2, 3}) end
   check.equal(total, 1250)
end)

check.case('# of a bad value names it', function()
   for code, message in pairs{
      ['return #nothing'] = "global 'nothing' (a nil value)",
      ['local a, b = {}, 5; return #a + #b'] = "local 'b' (a number value)",
      ['local t = {a = {}}; return #t.a, #t.b'] = "field 'b' (a nil value)",
      ['local u = true; return (function() return #u end)()'] = "upvalue 'u' (a boolean value)",
      ['return #(function() end)()'] = 'a nil value',
   } do
      check.raises('chunk:1: attempt to get length of ' .. message, load(code, '=chunk'))
   end
end)

check.case('booleans look untouched', function()
   check.equal({getmetatable(true), getmetatable(false)}, {})
   check.raises('arithmetic on a boolean', function() return 2 ^ true end)
end)

check.case('every way of loading rewrites', function()
   local code, file = 'return #setmetatable({}, {__len = function() return 7 end})', os.tmpname()
   io.open(file, 'w'):write(code):close()
   check.equal({load(code)(), loadstring(code)(), load(code:gmatch('.'))(), loadfile(file)(),
      dofile(file), load(string.dump(load(code)))()}, {7, 7, 7, 7, 7, 7})
   os.remove(file)
   check.equal(load('return #x', 'name', 't', {x = sized(2)})(), 2)
end)

check.case('a first line that starts with # is skipped', function()
   for _, header in ipairs{'#!/usr/bin/env th', '# -*- lua -*-', '#', '# 7', '\239\187\191# x'} do
      check.equal(assert(load(header .. '\nreturn debug.getinfo(1).currentline;;'))(), 2, header)
      check.equal(assert(load(header .. '\r\nreturn #"abc"'))(), 3, header)
   end
end)

check.case("Lua's free names stay free", function()
   local program = [[local const, continue = {1}, 2
      const[1] = continue
      for _ = 1, 2 do goto continue ::continue:: continue = continue + const[1] end
      return continue]]
   check.equal(assert(load(program))(), 6)
end)

check.case('goto names no local, which is how Penlight recognises 5.2', function()
   check.equal({load('local goto = 1', '=c')}, {nil, "c:1: '<name>' expected near 'goto'"})
   check.equal(select(2, load(';;x = #"a"\nlocal\ngoto', '=c')),
      "c:3: '<name>' expected near 'goto'")
   check.equal(load('local gotos = "local goto" -- local goto\nreturn gotos')(), 'local goto')
end)

check.case('syntax errors quote the original text', function()
   local function problem(...) return select(2, load(...)) end
   check.equal(problem('x = 1 #y'), [[[string "x = 1 #y"]:1: unexpected symbol near '#']])
   check.equal(problem(';;\nx = {1;;2}', '=c'), "c:2: unexpected symbol near ';'")
   check.equal(problem('x = #"open', '=c'), "c:1: unfinished string near '<eof>'")
   check.equal(problem(function() error('dry', 0) end), 'dry')
   check.equal(problem('return 1', '=c', 'b'), 'attempt to load chunk with wrong mode')
end)

check.case('pairs and ipairs', function()
   local proxy = setmetatable({}, {
      __pairs = function() return next, {a = 1} end, __ipairs = function() return ipairs{8} end,
   })
   local seen = {}
   for key, value in pairs(proxy) do seen[key] = value end
   for key, value in ipairs(proxy) do seen[key] = value end
   check.equal(seen, {8, a = 1})
   local class = {}
   require('_host.userdata').mark(class)
   check.raises("'pairs' (table expected, got userdata)", pairs, setmetatable({}, class))
   check.raises("'ipairs' (table expected, got nil)", ipairs, nil)
end)

check.case('the library of 5.2', function()
   check.equal(table.pack(nil, 2, nil), {n = 3, [2] = 2})
   check.equal({rawlen(sized(9)), rawlen('ab'), table.unpack({1, 2}, 2)}, {1, 2, 2})
   check.equal({type(coroutine.running()), select(2, coroutine.running())}, {'thread', true})
   check.equal(select(2, coroutine.wrap(function() return coroutine.running() end)()), false)
   check.truthy(package.searchers == package.loaders)
   local object = {}
   check.truthy(debug.setmetatable(object, object) == object and getmetatable(object) == object)
end)

check.case('the main thread has a status, and cannot be resumed', function()
   local main = coroutine.running()
   check.equal({coroutine.status(main), coroutine.wrap(coroutine.status)(main),
      coroutine.status(coroutine.create(print)), (coroutine.resume(main))},
      {'running', 'normal', 'suspended', false})
   check.raises("'status' (coroutine expected, got nil)", coroutine.status)
end)

check.case("module returns its table, which becomes its caller's environment", function()
   local made = load('local M = module(..., package.seeall); x = type(M); return M')('sample52')
   check.equal({made == package.loaded.sample52, made.x, made._NAME, rawget(_G, 'x')},
      {true, 'table', 'sample52'})
end)

check.case('a search from beyond the end finds nothing', function()
   local fields, at = {}, 1
   for _ = 1, 10 do
      local _, last, field = ('a,,b'):find('([^,]*)', at)
      if not last then break end
      fields[#fields + 1], at = field, last + 2
   end
   check.equal(fields, {'a', '', 'b'})
   check.equal({('ab'):find('', 3)}, {3, 2})
   check.equal({('ab'):find('', 4, true), ('ab'):match('.*', 4), ('ab'):match('.*', -9)},
      {[3] = 'ab'})
   check.raises("lua52_test.lua:", function() local _ = ('a'):find({}) end)
end)

check.unixCase('commands report how they ended', function()
   check.equal({os.execute()}, {true})
   check.equal({os.execute('true')}, {true, 'exit', 0})
   check.equal({os.execute('kill -9 $$')}, {nil, 'signal', 9})
   check.equal({io.close(io.popen('true'))}, {true, 'exit', 0})
   local pipe = io.popen('exit 3')
   check.equal({pipe:close()}, {nil, 'exit', 3})
   check.raises('closed file', pipe.close, pipe)
end)

check.case('write returns its file', function()
   local file = io.tmpfile()
   io.output(file)
   local returned = io.write('a')
   io.output(io.stdout)
   check.truthy(returned == file and file:write(1) == file)
   check.raises("bad argument #2 to 'write' (string expected, got nil)", file.write, file, '', nil)
   -- The reason is the C library's, and musl gives none.
   local result, reason, code = io.open('/dev/null'):write('a')
   check.equal({result, type(reason), type(code)}, {nil, 'string', 'number'})
end)

check.case('format rounds ties away from zero', function()
   check.equal(('%.0f %.0f %.0f %d%% %.2f %.1e %.2g %g %.0e %3.f')
      :format(0.5, 1.5, -2.5, 7, 0.125, 1.25, 125, 1234565, 25, '2.5'),
      '1 2 -3 7% 0.13 1.3e+00 1.3e+02 1.23457e+06 3e+01   3')
   check.equal(('%e'):format(2 ^ -11), '4.882813e-04')
   check.equal(('%.1f %.20f %s %f'):format(0.35, 0.5, 0.5, 0 / 0),
      '0.3 0.50000000000000000000 0.5 nan')
   check.raises("lua52_test.lua:", function() local _ = ('%f'):format({}) end)
end)

check.case('format shows a tiny number as zero', function()
   check.equal(('%.4f %f %.1e'):format(1e-200, -1e-300, 1e-200), '0.0000 -0.000000 1.0e-200')
end)

check.done()
