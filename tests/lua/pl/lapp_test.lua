local check = require 'check'
local lapp = require 'pl.lapp'

lapp.show_usage_error = 'throw'

local USAGE = [[
Trains a model.
  -r, --learning-rate (default 0.5)  the step
  -n (1..9 default 2)
  -v,--verbose
  -q
  --mode (fast|slow default fast)
  --name (optional string)
  <files...> (string)]]

local function parse(...) return lapp(USAGE, {...}) end

check.case('defaults', function()
   check.equal(parse('a'),
      {learning_rate = 0.5, n = 2, verbose = false, q = false, mode = 'fast', files = {'a'}})
end)

check.case('every spelling', function()
   check.equal(parse('-vq', '--learning-rate=2', 'a', '-n3', '--name', '-x', 'b', '--', '-h'), {
      '-h', learning_rate = 2, n = 3, verbose = true, q = true, mode = 'fast', name = '-x',
      files = {'a', 'b'},
   })
   check.equal(parse('-r', '-1e-3', 'a').learning_rate, -1e-3)
end)

check.case('mistakes are named', function()
   check.raises('missing required parameter: files', parse)
   check.raises('unrecognized parameter: x', parse, '-x')
   check.raises('n out of range', parse, '-n', '10')
   check.raises('unable to convert to number: z', parse, '-r', 'z')
   check.raises("value 'f.st' not in fast|slow", parse, '--mode', 'f.st')
   check.raises('name was expecting a value', parse, '--name')
end)

check.case('types of our own, and files', function()
   lapp.add_type('words', require('pl.utils').split)
   check.equal(lapp('--w (words default a b)', {}).w, {'a', 'b'})
   check.truthy(lapp('-o (default stdout)', {}).o == io.stdout)
   check.equal(lapp('-i (file-in)', {'-i', arg[0]}).i_name, arg[0])
end)

check.done()
