local check = require 'check'

local function parser(...)
   local cmd = torch.CmdLine(...)
   cmd:text('Fit a curve')
   cmd:argument('-input', 'data file')
   cmd:option('-rate', 0.5, 'step size')
   cmd:option('-name', 'run')
   cmd:option('-shuffle', true, 'mix rows')
   return cmd
end

-- Returns what `body` prints and writes, what it sends to stderr, and the status it exits with.
local function observe(body)
   local text, complaint, status = '', '', nil
   local real = {print = print, write = io.write, stderr = io.stderr, exit = os.exit}
   -- luacheck: push ignore 122
   _G.print = function(...)
      local words = {...}
      for index, word in ipairs(words) do words[index] = tostring(word) end
      text = text .. table.concat(words, '\t') .. '\n'
   end
   io.write = function(...) text = text .. table.concat{...} end
   io.stderr = {write = function(_, message) complaint = message end}
   os.exit = function(code)
      status = code
      error('exit')
   end
   local ok, problem = pcall(body)
   _G.print, io.write, io.stderr, os.exit = real.print, real.write, real.stderr, real.exit
   -- luacheck: pop
   assert(ok or status, problem)
   return text, complaint, status
end

local HELP = [[
Fit a curve
  <input>  data file
  -rate    step size [0.5]
  -name    [run]
  -shuffle mix rows [true]
]]

check.case('words are converted by the type of the default', function()
   check.equal(parser():default(), {rate = 0.5, name = 'run', shuffle = true})
   check.equal(parser():parse{'-rate', '-1e-3', 'a.csv', '-name', '12', '-shuffle', '-shuffle'},
      {input = 'a.csv', rate = -0.001, name = '12', shuffle = false})
end)

check.case('an argument declared as a number is converted', function()
   local cmd = torch.CmdLine()
   cmd:argument('count', 'how many', 'number')
   check.equal(cmd:parse{'3'}, {count = 3})
   check.equal(select(2, observe(function() cmd:parse{'x'} end)),
      'invalid argument type for argument count (should be number)')
end)

check.case('asking for help exits with 0', function()
   for _, word in ipairs{'-h', '-help', '--help'} do
      check.equal({observe(function() parser():parse{[0] = 'fit.lua', word} end)},
         {'Usage: fit.lua [options] <input>\n' .. HELP, '', 0})
   end
end)

check.case('a wrong command line shows the cause and the help, and exits with 1', function()
   for complaint, words in pairs{
      ['not enough arguments'] = {},
      ['invalid argument: -speed'] = {'a', '-speed'},
      ['missing argument for option -rate'] = {'a', '-rate'},
      ['invalid type for option -rate (should be number)'] = {'a', '-rate', 'fast'},
   } do
      check.equal({observe(function() parser():parse(words) end)},
         {'\n\nUsage: [options] <input>\n' .. HELP, complaint, 1})
   end
end)

check.case('wrong declarations raise', function()
   local cmd = parser()
   check.raises('option -x has no default value', cmd.option, cmd, '-x')
   check.raises('option -x has wrong default type', cmd.option, cmd, '-x', 1, '', 'string')
   check.raises('the line must be a string, got number', cmd.text, cmd, 1)
   check.raises('expected a table of words', cmd.parse, cmd)
   check.raises('cannot open missing/log.txt', cmd.log, cmd, 'missing/log.txt')
end)

check.case('string names a run by what differs from the defaults', function()
   local function name(cmd, words, ignore)
      local result
      local text = observe(function() result = cmd:string('exp', cmd:parse(words), ignore) end)
      return result, text
   end
   check.equal(name(parser(), {'a'}, {}), 'exp,input=a,')
   check.equal({name(parser(), {'a'}, {input = true})}, {'exp', '-- ignore option input\n'})
   check.equal({name(parser('_', ':'), {'a', '-shuffle', '-rate', '2'}, {name = false})},
      {'exp_input:a_name:run_rate:2_shuffle:f', 'name\trun\trun\nrate\t2\t0.5\nshuffle\tf\ttrue\n'})
end)

check.case('log copies what print prints, and silent keeps it off the screen', function()
   local cmd, file = parser(), io.tmpfile()
   local screen = observe(function()
      cmd:log(file, {b = 2, a = 1})
      cmd:addTime('fit', 'now')
      cmd:silent()
      print('loss', nil, 0.5)
   end)
   local rule = '[----------------------]'
   check.equal(screen:match('^%[program started on .-%]\n(.*)'),
      '[command line arguments]\na\t1\nb\t2\n' .. rule .. '\n')
   file:seek('set')
   check.equal(file:read('*a'):match('\n(.*)'),
      '[command line arguments] \na 1 \nb 2 \n' .. rule .. ' \nnow[fit]:  loss nil 0.5 \n')
end)

check.case('a subclass may replace and call the readers of options and arguments', function()
   local scope = {}
   local Lists, parent = torch.class('ListCmdLine', 'torch.CmdLine', scope)
   function Lists:__readOption__(settings, words, position)
      if words[position] ~= '-size' then
         return parent.__readOption__(self, settings, words, position)
      end
      settings.size = {words[position + 1], words[position + 2]}
      return 3
   end
   local cmd = scope.ListCmdLine()
   cmd:option('-size', '')
   cmd:option('-rate', 1)
   cmd:argument('input')
   check.equal(cmd:parse{'-size', '3', '4', 'a', '-rate', '2'},
               {size = {'3', '4'}, rate = 2, input = 'a'})
   local settings = {}
   check.equal({cmd:__readArgument__(settings, {'x', 'b'}, 2, 1), settings}, {1, {input = 'b'}})
end)

check.done()
