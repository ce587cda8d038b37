local check = require 'check'
local py = require 'fb.python'

check.case('code shares its globals, and sees its variables', function()
   py.exec('import numpy as np\ndef double(x):\n    return 2 * x')
   check.equal(py.eval(' double(a) + 1', {a = 20}), 41)
   check.equal(py.eval('[a * i for i in range(a)]', {a = 3}), {0, 3, 6})
   py.exec('global kept\nkept = a\nlost = a', {a = 'né'})
   check.equal(py.eval('kept.upper()'), 'NÉ')
   check.raises("NameError: name 'lost'", py.eval, 'lost')
end)

check.case('values cross by their shape', function()
   local given = {list = {1, 'a', true}, sparse = {[0] = 1, 2}, empty = {}, none = py.None}
   check.equal(py.eval('repr(x)', {x = given}),
               "{'empty': {}, 'list': [1.0, 'a', True], 'none': None, 'sparse': {0: 1.0, 1: 2.0}}")
   check.equal(py.eval("{1: (np.float32(2), None, b'\\xff'), 'k': {'a': 0}.keys()}"),
               {{2, nil, '\255'}, k = {'a'}})
   check.equal(py.eval('x', {x = '\255'}), '\255')
   check.equal(py.eval('np.array(x)', {x = {1, 2}}):type(), 'torch.DoubleTensor')
   check.equal(py.eval('np.zeros((n, n)).shape', {n = 2}), {2, 2})
   local loop = {}
   loop[1] = loop
   check.equal(py.eval('x[0] is x', {x = loop}), true)
   check.raises('recursion', py.eval, 'x', {x = loop})
end)

check.case('tensors share their memory', function()
   local x = torch.FloatTensor(2, 3):zero()
   py.exec('x[0] = 5', {x = x:t()})
   py.eval('x[1, 1:]', {x = x}):fill(7)
   check.equal(x, {{5, 0, 0}, {5, 7, 7}})
end)

check.case('a reference behaves as its object', function()
   local np = py.import('numpy')
   local grid = np.arange(py.int(6)).reshape(2, 3)
   check.equal({type(grid), #grid, tostring(grid[0])}, {'userdata', 2, '[0 1 2]'})
   grid[1][2] = 8
   check.equal(py.eval(-(2 * grid[1] + 1) / 2), {-3.5, -4.5, -8.5})
   check.equal(py.eval(np.sum(py.args, {grid}, py.kwargs, {axis = py.int(1)})), {3, 15})
   check.equal({py.int(2) < py.float(3), py.str('a') == py.str('a') .. ''}, {true, true})
   local record = py.dict{'first'}
   record.name = 'second'
   check.equal(py.eval(record), {'first', name = 'second'})
   check.equal(py.eval(py.reval('lambda *items: items')(1, nil, 3)), {1, nil, 3})
   check.equal(py.eval('type(x).__name__', {x = py.tuple{1}}), 'tuple')
end)

check.case('errors name their cause', function()
   local message = check.raises('ZeroDivisionError', py.exec, 'x = 1\nx / 0')
   check.truthy(message:find('python_test.lua') or message:find('check.lua'))
   check.truthy(message:find('line 2'))
   check.raises("Missing parentheses in call to 'print'", py.exec, 'print "old"')
   check.raises("No module named 'absent'", py.import, 'absent')
   check.raises('py.reval gives a reference', py.eval, 'np')
   check.raises('cannot pass a function', py.eval, 'f', {f = print})
   check.raises('must be a string', py.exec)
   check.raises("no attribute 'absent'", function() return py.import('os').absent end)
end)

check.done()
