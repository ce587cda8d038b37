local check = require 'check'
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

local function sameOnNewInput(f, ...)
   local recording, other = record(f, torch.randn(...)), torch.randn(...)
   check.near(replay(recording, other), f(other:clone()), 1e-12)
   return recording
end

check.case('a recording lists each operation with its views, versions and line', function()
   local line = debug.getinfo(1, 'l').currentline + 1
   local recording = record(function(x) x:narrow(2, 2, 2):mul(3) return x end, torch.ones(2, 3))
   local step = recording.steps[1]
   check.equal({#recording.steps, step.operation, step.place:match(':(%d+)$')},
               {1, 'map', tostring(line)})
   check.equal(step.arguments[1], {
      isView = true, type = 'Double', storage = 1, version = 0, access = 'write',
      offset = 1, size = {2, 2}, stride = {3, 1},
   })
   check.equal({step.arguments[3], recording.outputs.version}, {3, 1})
   check.equal(recording.storages, {{type = 'Double', size = 6}})
end)

check.case('views, writes in place, loops and constants replay', function()
   local weight = torch.randn(4, 4)
   sameOnNewInput(function(x)
      local y = x * weight
      for i = 2, y:size(1) do y[i]:add(y[i - 1]):tanh() end
      y[{{}, 2}], y[1][1] = 0, 7
      return {y:t(), sum = y:sum(1)}
   end, 3, 4)
end)

check.case('a recording can be saved', function()
   local function f(x) return torch.exp(x) * torch.eye(2) end
   local x, saved = torch.randn(2, 2), torch.serialize((record(f, torch.ones(2, 2))))
   check.near(replay(torch.deserialize(saved), x), f(x))
end)

check.case('state is replayed from where it stood, and buffers may grow', function()
   local state, buffer = torch.ones(3), torch.zeros(1)
   local recording = record(function(x)
      buffer:fill(2):resize(2, 3)[2]:copy(state:add(x))
      return buffer
   end, torch.ones(3))
   for _ = 1, 2 do
      check.equal(replay(recording, torch.Tensor{1, 2, 3}), {{2, 0, 0}, {2, 3, 4}})
   end
   check.equal(buffer, {{2, 0, 0}, {2, 2, 2}})
end)

check.case('constants may be read and changed by any means', function()
   sameOnNewInput(function(x)
      local scale = torch.ones(3)
      local y = torch.cmul(x, scale)
      scale:apply(function(value) return value + scale:size(1) end)
      return y:cmul(scale):add(scale:sum() + scale[1])
   end, 3)
end)

check.case('taking a value out of a recorded tensor is refused, with the line', function()
   for _, code in ipairs{
      'y[1]', 'y:sum()', 'y:max()', 'y:dot(y)', 'y:apply(math.abs)', 'y:data()', 'y:totable()',
      'tostring(y)', 'y:storage()[1]', 'torch.serialize(y)', 'y[y:gt(0)]', 'y:equal(y)',
      'pcall(y.sum, y)',
   } do
      local x = torch.ones(3)
      local f = assert(load('local y = ... * 2\nlocal _ = ' .. code .. '\nreturn y', '=layer.lua'))
      check.truthy(check.raises('cannot record', record, f, x):find('^layer.lua:2:'), code)
      check.equal(x, {1, 1, 1})
   end
end)

check.case('a replay refuses other inputs', function()
   local recording = record(function(x) return x[1] + x[2] end, {torch.ones(2), 1})
   check.raises('of size 2', replay, recording, {torch.ones(3), 1})
   check.raises('DoubleTensor', replay, recording, {torch.ones(2):float(), 1})
   check.raises('the input 1', replay, recording, {torch.ones(2), 5})
   check.raises('already', record, function(x) return record(torch.exp, x) end, torch.ones(1))
end)

check.done()
