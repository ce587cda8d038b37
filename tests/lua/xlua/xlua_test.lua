local check = require 'check'

check.unixCase('sys.execute', function()
   check.equal(sys.execute('echo "  a b "; echo'), 'a b')
   check.equal({sys.execute('true'), sys.fexecute('printf "a\\nb"', '*l')}, {'', 'a'})
end)

check.case('sys', function()
   check.truthy(math.abs(sys.clock() - os.time()) < 60)
   check.raises('call sys.tic() first', sys.toc)
   sys.tic()
   sys.sleep(0.01)
   check.truthy(sys.toc() > 0)
   check.equal({sys.COLORS.Red, sys.COLORS._blue}, {'\27[1;31m', '\27[44m'})
end)

check.case('split drops only an empty first or last piece', function()
   check.equal((',,a,,'):split(','), {'', 'a', ''})
   check.equal(('a, b,c'):split(',%s*'), {'a', 'b', 'c'})
   check.equal({(''):split(','), ('a^b'):split('^')}, {{}, {'a', 'b'}})
   check.raises('matches the empty string', string.split, 'abc', '')
end)

check.case('text', function()
   check.equal({xlua.formatTime(0), xlua.formatTime(1.25), xlua.formatTime(90061)},
      {'0ms', '1s250ms', '1D1h'})
   check.equal(xlua.table2string{1, 'a"b', {2}, k = true, ['a b'] = '\n'},
      [[{1,'a"b',{2},["a b"]="\n",k=true}]])
   check.equal(('math.pi'):tosymbol(), math.pi)
   check.raises('<domain> wrong', xlua.error, 'wrong', 'domain')
end)

check.case('lists', function()
   check.equal({_G.table.splice({1, 2, 3, 4}, 2, 2)}, {{1, 4}, {2, 3}})
   check.equal(_G.table.prune({3, 1, 2, 1}), {1, 2, 3})
   check.equal(_G.table.prune({'b', 'a', 'b'}), {'b', 'a'})
   check.equal(_G.table.prune({1, 2, -1}, math.abs, function(a, b) return a - b end), {-2, 2})
end)

check.case('unpack takes arguments in order or by name', function()
   local function parse(...)
      return select(2, xlua.unpack({...}, 'f', nil, {arg = 'a', req = true},
         {arg = 'b', default = false}, {arg = 'c', defaulta = 'a'}))
   end
   check.equal({parse(1)}, {1, false, 1})
   check.equal({parse{c = 3, a = 2}}, {2, false, 3})
   local object = {}
   xlua.unpack_class(object, {5}, 'f', nil, {arg = 'a'})
   check.equal({object.a, object[1]}, {5})
end)

check.case('OptionParser', function()
   local parser, words = xlua.OptionParser('%prog'), arg
   parser:option{'-n', dest = 'n', default = 1}
   parser:option{'-o', '--out-file', dest = 'out'}
   parser:option{'-v', dest = 'verbose', action = 'store_true'}
   _G.arg = {'--out-file=a/b c', 'rest', '-v'}
   local values, rest = parser:parse()
   _G.arg = words
   check.equal({values, rest}, {{n = 1, out = 'a/b c', verbose = true, __main__ = true}, {'rest'}})
   check.equal(parser:tostring(true), '-n=1,-o=a|b_c,-v=true')
end)

check.case('Profiler', function()
   local profiler = xlua.Profiler()
   profiler:start('a')
   check.equal(profiler:format('a'), '$ real | cpu: -1.000000 | -1.000000 <a>')
   local real = profiler:lap('a')
   check.truthy(profiler:formatAll():find(('$ real %f'):format(real), 1, true))
   check.raises("'b' has not been started", profiler.lap, profiler, 'b')
end)

check.case('environment and modules', function()
   check.equal(xlua.envparams{PATH = 'x', UNSET_HERE = false},
      {PATH = os.getenv('PATH'), UNSET_HERE = false})
   check.raises('PATH must be a number', xlua.envparams, {PATH = 1})
   check.equal({(xlua.installed('lfs')), (xlua.installed('unheard_of'))}, {true, false})
   _G.mine = 1
   xlua.clearall()
   check.equal({rawget(_G, 'mine'), type(sys)}, {nil, 'table'})
end)

check.unixCase('a name given to sys.ls stays text, but wildcards and options work', function()
   local root = os.tmpname()
   os.remove(root)
   for _, name in ipairs{'plain', 'two words', "it's", 'a;b', '$(x)', '[1]', 'caf\233'} do
      local folder = root .. '/' .. name
      paths.mkdir(folder)
      for _, file in ipairs{'/a.png', '/b.txt'} do io.open(folder .. file, 'w'):close() end
      check.equal({sys.ls(folder), sys.ls('-r ' .. folder), sys.la(folder .. ' ')},
                  {'a.png\nb.txt', 'b.txt\na.png', '.\n..\na.png\nb.txt'}, name)
   end
   check.equal(sys.ls(root .. '/two words/*.png'), root .. '/two words/a.png')
   check.equal(sys.ls('"' .. root .. '/two words" -r'), 'b.txt\na.png')
   check.equal(#sys.split(sys.ls(root .. '/plain/a* ' .. root .. '/plain/b*'), '\n'), 2)
   for _, form in ipairs{'; touch %s', ' $(touch %s)', ' `touch %s`', ' > %s', '\ntouch %s'} do
      sys.ll(root .. form:format(root .. '/marker'))
      check.equal(paths.filep(root .. '/marker'), false, form)
   end
   paths.rmall(root, 'yes')
end)

check.done()
