local check = require 'check'
local csvigo = require 'csvigo'
local file = require 'pl.file'

local PATH = os.tmpname()
local PEOPLE = {name = {'Ann', 'B, "b"\nc'}, age = {'3', ''}}

local function load(text, options)
   assert(file.write(PATH, text))
   options = options or {}
   options.path, options.verbose = PATH, false
   return csvigo.load(options)
end

local function save(data, options)
   options = options or {}
   options.path, options.data, options.verbose = PATH, data, false
   csvigo.save(options)
   return file.read(PATH)
end

check.case('untidy files read like clean ones', function()
   local clean = 'name,age\nAnn,3\n"B, ""b""\nc",\n'
   for _, text in ipairs{
      clean, '\239\187\191' .. clean, clean:gsub('\n', '\r\n'), clean:gsub('\n', '\r'),
      clean:sub(1, -2), '\n' .. clean:gsub('3\n', '3\n\n  \n') .. '\n\n', 'sep=,\n' .. clean,
   } do
      check.equal(load(text), PEOPLE, text)
      local rows = load(text, {mode = 'raw'})
      local large = load(text, {mode = 'large'})
      check.equal({#large, large[1], large[3]}, {3, rows[1], {'B, "b"\nc', ''}})
   end
end)

check.case('a row of missing values keeps its place', function()
   for text, columns in pairs{
      ['x,y\n1,2\n,\n5,6\n'] = {x = {'1', '', '5'}, y = {'2', '', '6'}},
      ['x,y\r\n,\r\n\r\n5,6\r\n,'] = {x = {'', '5', ''}, y = {'', '6', ''}},
      ['\nx\n4\n\n9\n\n\n'] = {x = {'4', '', '9'}},
   } do
      check.equal(load(text), columns, text)
      check.equal({#load(text, {mode = 'raw'}), #load(text, {mode = 'large'})}, {4, 4}, text)
   end
   check.equal(load('x\ty\n\t\n1\t2', {separator = '\t'}), {x = {'', '1'}, y = {'', '2'}})
   check.equal(load(',\n1,2\n'), {var_1 = {'', '1'}, var_2 = {'', '2'}})
   check.equal(load(',\nx,y\n1,2\n'), {x = {'1'}, y = {'2'}})
   check.equal(load('x\n\n1', {mode = 'large'})[2], {''})
   check.equal(#load('x' .. ('\n'):rep(70000) .. '1' .. ('\n'):rep(70000)).x, 70000)
end)

check.case('a padded title is refused, and can be skipped', function()
   for _, text in ipairs{'May,,\n,,\nx,y,z\n1,2,3\n', 'May,\n,\nx,y\n1,2\n'} do
      check.raises('skip = N', load, text)
      check.equal(load(text, {skip = 1}).y, {'2'})
   end
   check.equal(load('x,\n1,2\n')[''], {'2'})
   check.equal(load('x,\n1,a\n', {header = true})[''], {'a'})
end)

check.case('records may straddle the blocks that are read', function()
   for padding = 0, 8 do
      local rows = load(('x'):rep(65528 + padding) .. ',"a""b"\r\n1,2\r\n', {mode = 'raw'})
      check.equal({#rows, rows[1][2], rows[2]}, {2, 'a"b', {'1', '2'}})
   end
end)

check.case('headers, separators and skipped lines', function()
   check.equal(load('1,2\n3\n'), {var_1 = {'1', '3'}, var_2 = {'2', ''}})
   check.equal(load('a\n', {header = false}), {var_1 = {'a'}})
   check.equal({load('title\n\nb.a\n1.2', {skip = 2, separator = '.', column_order = true})},
      {{'b', 'a'}, {a = {'2'}, b = {'1'}}})
   check.equal(load(''), {})
end)

check.case('ambiguous files are refused', function()
   check.raises(':2: unmatched "', load, 'a\n"b\n')
   check.raises(':2: 2 fields, but line 1 has 1', load, 'title\na,b\n')
   check.raises("pass separator = ';'", load, 'a;b\n1;2\n')
   check.raises("two columns are named 'a'", load, 'a,a\n1,2\n')
   check.raises('UTF-16', load, '\255\254a\0')
   check.raises("unknown mode 'x'", load, 'a', {mode = 'x'})
   check.raises('index out of bounds', function() return load('a', {mode = 'large'})[2] end)
end)

check.case('queries', function()
   local query = load('a,b\n1,x\n2,x\n3,y\n', {mode = 'query'})
   check.equal(query('vars'), {'a', 'b'})
   check.equal(query('union', {a = 1, b = 'y'}), {a = {'1', '3'}, b = {'x', 'y'}})
   check.equal(query('inter', {a = {2, 2, 3, 9}, b = 'x'}), {a = {'2'}, b = {'x'}})
   check.equal(save(query), 'a,b\n1,x\n2,x\n3,y\n')
   check.raises("no column 'c'", query, 'union', {c = 1})
end)

check.case('save', function()
   check.equal(load(save(PEOPLE)), PEOPLE)
   check.equal(save({a = {1, 2}, b = {0.5}}, {column_order = {'b', 'a'}}), 'b,a\n0.5,1\n,2\n')
   check.equal(load(save({a = {0 / 0, 1}}, {nan_as_missing = true})), {a = {'', '1'}})
   check.equal(save({{1, 'a;b'}}, {separator = ';'}), '1;"a;b"\n')
   check.raises('value 1 of row 2 is a boolean', save, {{1}, {true}})
   check.equal(file.read(PATH), '1;"a;b"\n')
end)

check.case('File', function()
   local out = csvigo.File(PATH, 'w')
   out:write{'a', 'b'}
   out:writeall{{1, 2}, {3, 4}}
   out:close()
   local input = csvigo.File(PATH, 'r')
   check.equal({input:read(), input:lines()(), input:readall(), input:read()},
      {{'a', 'b'}, '1,2', {{'3', '4'}}})
   input:close()
end)

os.remove(PATH)
check.done()
