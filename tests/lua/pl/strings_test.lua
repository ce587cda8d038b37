local check = require 'check'
local pretty, stringx, text = require 'pl.pretty', require 'pl.stringx', require 'pl.text'
local utils = require 'pl.utils'

check.case('splitting', function()
   check.equal(stringx.split('  a b\tc '), {'a', 'b', 'c'})
   check.equal(stringx.split('a..b.', '.'), {'a', '', 'b', ''})
   check.equal(stringx.split('a,b,c', ',', 2), {'a', 'b,c'})
   check.equal(stringx.split(''), {})
   check.equal(stringx.splitlines('a\r\nb\r\rc\n'), {'a', 'b', '', 'c'})
   check.equal({stringx.rpartition('a::b::c', '::')}, {'a::b', '::', 'c'})
   check.equal(utils.split('a1b22c', '%d+'), {'a', 'b', 'c'})
   check.raises('matches the empty string', utils.split, 'ab', '%s*')
end)

check.case('searching and reshaping', function()
   check.equal(stringx.replace('a.b.c', '.', '%', 1), 'a%b.c')
   check.equal({stringx.count('aaaaa', 'aa'), stringx.rfind('abab', 'ab')}, {2, 3})
   check.equal({stringx.startswith('abc', {'x', 'ab'}), stringx.endswith('c', 'bc')}, {true, false})
   check.equal({stringx.strip(' a b\n'), stringx.rstrip('-a]-', ']-'), stringx.strip('  ')},
      {'a b', '-a', ''})
   check.equal({stringx.center('a', 4, '*'), stringx.rjust('a', 3)}, {'*a**', '  a'})
   check.equal({stringx.title('aB cD'), stringx.shorten('abcdefg', 5, true)}, {'Ab Cd', '...fg'})
   check.equal(stringx.expandtabs('a\tb', 4), 'a   b')
end)

check.case('quoted strings read back', function()
   for _, sample in ipairs{'', 'a"b', '\nx', 'a]]b]=]', 'x\r\n', 'a\n]'} do
      check.equal(loadstring('return ' .. stringx.quote_string(sample))(), sample)
   end
end)

check.case('pretty writes sorted keys and reads them back', function()
   local value = {1.5, 'x', b = {}, a = {true}, ['end'] = 2 ^ 40, [9] = 0}
   check.equal(pretty.write(value, ''), '{1.5,"x",[9]=0,a={true},b={},["end"]=1099511627776}')
   check.equal(pretty.write{a = {1}}, '{\n  a = {\n    1\n  }\n}')
   check.equal(pretty.read('-- note\n' .. pretty.write(value)), value)
   value = {}
   value.again = value
   check.equal(pretty.write(value, ''), '{again=<cycle>}')
   check.equal({pretty.number(1002003, 'T'), pretty.number(1536, 'M'), pretty.number(12)},
      {'1,002,003', '1.5KiB', '12'})
end)

check.case('pretty refuses code', function()
   check.equal(pretty.read('{"a function"}'), {'a function'})
   check.equal(pretty.read('{(function() end)()}'), nil)
   check.equal(pretty.read('{("x"):rep(3)}'), nil)
   check.equal({pretty.load('while true do end', nil, true)}, {nil, 'looping not allowed'})
   check.equal(pretty.load('a = 1'), {a = 1})
end)

check.case('templates and the % operator', function()
   check.equal({'%d%%' % 3, '%s=%s' % {'a', true}, '$a ${b}c' % {a = 1, b = 2}},
      {'3%', 'a=true', '1 2c'})
   check.equal(text.Template('do\n  $body\nend'):indent_substitute{body = 'a\nb'},
      'do\n  a\n  b\nend\n')
   check.raises('not present in table x', text.Template.substitute, text.Template('$x'), {})
   check.equal(text.dedent(text.indent('a\n b', 2)), 'a\n b\n')
   check.equal(text.wrap('one two three four', 6), {'one two', 'three four'})
end)

check.done()
