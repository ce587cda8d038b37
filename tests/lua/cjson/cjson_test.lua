local check = require 'check'
local cjson = require 'cjson'

check.case('encode', function()
   check.equal(cjson.encode{b = {1, nil, true}, a = {}, [2] = cjson.null},
      '{"2":null,"a":{},"b":[1,null,true]}')
   check.equal(cjson.encode{1 / 3, 1e15, -2, 1e-7}, '[0.33333333333333,1e+15,-2,1e-07]')
   check.equal(cjson.encode('é/"\\\n\0\127'), [["é\/\"\\\n\u0000\u007f"]])
end)

check.case('decode', function()
   check.equal(cjson.decode(' {"a" : [1, -2.5e1, false, {}], "b": "x"}\n'),
      {a = {1, -25, false, {}}, b = 'x'})
   check.truthy(cjson.decode('[null]')[1] == cjson.null)
   check.equal(cjson.decode([["a\u00e9\n\ud83d\ude00\/"]]), 'aé\n😀/')
   check.equal(cjson.decode('[+1,0x1F,007,-Infinity,NaN]'), {1, 31, 7, -math.huge, 0 / 0})
   check.equal(cjson.decode('\239\187\191[1]'), {1})
   check.equal(type(cjson.null), 'userdata')
end)

check.case('every byte survives a round trip', function()
   for code = 0, 255 do
      check.equal(cjson.decode(cjson.encode(string.char(code))), string.char(code))
   end
end)

check.case('bad text is located', function()
   for _, case in ipairs{
      {'', 'Expected value but found T_END at character 1'},
      {'[1,]', 'Expected value but found T_ARR_END at character 4'},
      {'[1 2]', 'Expected comma or array end but found T_NUMBER at character 4'},
      {'{"a" 1}', 'Expected colon'}, {'{1:2}', 'Expected object key string'},
      {'1 x', 'Expected the end but found invalid token'}, {'-', 'invalid number'},
      {'"a', 'unexpected end of string'}, {'"\\q"', 'invalid escape code'},
      {'"\\ud83d"', 'invalid unicode escape code'}, {'[\0]\0', 'UTF-16'},
      {('['):rep(1e5), 'too many nested data structures (1001)'},
   } do
      check.raises(case[2], cjson.decode, case[1])
   end
end)

check.case('numbers are read as C reads them', function()
   check.equal(cjson.decode('[0.1234567890123456789, -25e-1,1e99999999999]'),
               {0.12345678901234568, -2.5, math.huge})
end)

check.case('values without a JSON form are refused', function()
   local ring = {}
   ring[1] = ring
   check.raises('excessive nesting (1001)', cjson.encode, ring)
   check.raises('must not be NaN or Inf', cjson.encode, 0 / 0)
   check.raises('excessively sparse array', cjson.encode, {[20] = 1})
   check.raises('table key must be a number or string', cjson.encode, {[true] = 1})
   check.raises('userdata: type not supported', cjson.encode, torch.Tensor(1))
end)

check.case('settings belong to an instance', function()
   local json = cjson.new()
   check.equal({json.encode_sparse_array(true)}, {true, 2, 10})
   json.encode_number_precision(3)
   json.encode_invalid_numbers('null')
   json.decode_invalid_numbers(false)
   check.equal(json.encode{[20] = {math.pi, math.huge}}, '{"20":[3.14,null]}')
   check.raises('invalid number', json.decode, '01')
   check.raises('expected integer between', json.encode_max_depth, 0)
   check.equal(cjson.encode_number_precision(), 14)
end)

check.case('cjson.safe returns its errors', function()
   local safe = require 'cjson.safe'
   local value, problem = safe.new().decode('{')
   check.truthy(value == nil and problem:find('T_END'))
   check.truthy(safe.decode('null') == cjson.null)
end)

check.done()
