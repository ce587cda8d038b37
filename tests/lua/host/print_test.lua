local check = require 'check'
local output = require '_host.output'

local function printed(f, ...)
   local pieces = {}
   output.redirect(function(text) pieces[#pieces + 1] = text end)
   f(...)
   output.redirect(nil)
   return table.concat(pieces)
end

check.case('plain values end in a tab, tables in a new line', function()
   check.equal(printed(print), '')
   check.equal(printed(print, 1, nil, 'a', {}, 1234567890123.25),
      '1\tnil\ta\t{}\n1234567890123.3\t\n')
   check.equal(printed(print, setmetatable({}, {__tostring = function() return 'x' end})), 'x\n')
end)

check.case('keys are sorted', function()
   check.equal(printed(print, {b = {}, a = 'x', [10] = 1, [9] = {2}, [true] = false}),
      '{\n  9 : \n    {\n      1 : 2\n    }\n  10 : 1\n  a : "x"\n  b : {...}\n  true : false\n}\n')
end)

check.case('the level limits depth, and so cycles', function()
   local cycle = {}
   cycle[1] = cycle
   check.equal(select(2, printed(print, cycle):gsub('{\n', '')), 5)
   _G.setprintlevel(1)
   check.equal(printed(print, cycle), '{\n  1 : {...}\n}\n')
   _G.setprintlevel(0)
   check.equal(printed(print, 1, cycle), '1\t' .. tostring(cycle) .. '\n')
   _G.setprintlevel(5)
   check.raises('expected a number', _G.setprintlevel, -1)
end)

check.case('import keeps existing globals unless forced', function()
   package.loaded.imported = {first = 1, second = 2}
   _G.first = 0
   import 'imported'
   check.equal({_G.first, _G.second}, {0, 2})
   import('imported', true)
   check.equal(_G.first, 1)
end)

check.case('Penlight loads on first use', function()
   check.equal(rawget(_G, 'tablex'), nil)
   check.truthy(_G.tablex == require 'pl.tablex')
end)

check.case('strings have a % operator', function()
   check.equal({'%d of %s' % {1, 'x'}, '%.1f' % 2, '$a ${b}c $z' % {a = 1, b = 'x'},
      '$a' % string.upper, '7' % 4}, {'1 of x', '2.0', '1 xc z', 'A', 3})
end)

check.case('the progress bar', function()
   local first = printed(xlua.progress, 1, 2)
   check.truthy(first:find('^ %[=+>%.+%] +\b+ ETA: 0ms | Step: 0ms\b+ 1/2 \r$'), first)
   local last = printed(xlua.progress, 2, 2)
   check.truthy(last:find('^\r %[=+>%] +\b+ Tot: %w+ | Step: %w+\b+ 2/2 \n\r$'), last)
   check.equal(printed(xlua.progress, 2, 2), '\r')
   check.truthy(printed(xlua.progress, 0, 5):find('^ %[%.+%]'))
   check.raises("bad argument #2 to 'progress'", xlua.progress, 1)
end)

check.case('xlua.print and xlua.log', function()
   check.equal(printed(xlua.print, {'a\n', io.stdout}, 2),
      '{[1] = a\\n,\n [2] = <userdata>}    2\t\n')
   local write, show, file = io.write, print, paths.tmpname()
   xlua.log(file)
   check.equal(printed(print, 'logged'), 'logged\n')
   _G.io.write, _G.print = write, show
   check.equal(io.open(file):read('*a'), 'logged\n')
end)

check.case('xlua.unpack shows the usage when an argument is missing', function()
   local usage = printed(check.raises, 'f: missing argument: a', xlua.unpack, {{}}, 'f', 'Does f.',
      {arg = 'a', type = 'number', help = 'the a', req = true})
   check.truthy(usage:find('f{\n    a = number +%-%- the a\n}'), usage)
end)

check.case('OptionParser:help', function()
   local parser = xlua.OptionParser('run')
   parser:option{'-n', '--num', dest = 'n', help = 'how many', default = 1}
   check.equal(printed(parser.help, parser), 'Usage: run\n\nOptions:\n'
      .. '  -h, --help     show this help message and exit\n'
      .. '  -n N, --num=N  how many [default = 1]\n')
end)

check.done()
