-- Every form of every declared function is recorded and replayed on new input. It may refuse only
-- if it returns a Lua value, or is listed here.
local check = require 'check'
local kinds = require '_tensor.kinds'
local operations = require('torch.declare').operations
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

local REFUSING = {
   bhistc = 'by default the data give the range',
   histc = 'likewise',
   maskedSelect = 'the mask gives the size of the result',
   nonzero = 'the data give the size of the result',
}

-- The first that a form accepts is used.
local RECIPES = {
   {sizes = {3, 3}, number = 2}, {sizes = {3, 3}, number = 1, definite = true},
   {sizes = {3}, number = 1}, {sizes = {3, 3}, number = 0.5}, {sizes = {3}, number = 3},
}

local function sample(kind, sizes, recipe)
   local x = torch.rand(torch.LongStorage(sizes))
   if recipe.definite and #sizes == 2 then x = x * x:t() + torch.eye(sizes[1]) end
   if kind.integer then x:mul(9):add(1) end
   x = x:type(kind.tensorName)
   return recipe.transposed and x:transpose(1, #sizes) or x
end

local function argument(name, text, kind, recipe)
   local base, dim = text:match('^(%a+)(%d?)')
   local sizes = dim ~= '' and {unpack({3, 3, 3, 3, 3}, 1, tonumber(dim))} or recipe.sizes
   if name == 'tau' then sizes = {3} end
   if base == 'tensor' or base == 'out' then return sample(kind, sizes, recipe) end
   if base == 'tensors' then return {sample(kind, sizes, recipe), sample(kind, sizes, recipe)} end
   if base == 'Long' then return sample(kinds.Long, sizes, recipe):random(3) end
   if base == 'Byte' then return sample(kinds.Byte, sizes, recipe):random(0, 1) end
   if kinds[base] then return sample(kinds[base], sizes, recipe) end
   if base:find('^out') then return torch[base:sub(4) .. 'Tensor']() end
   if base == 'generator' then return torch._gen end
   return text:match('|(%w+)') or base == 'boolean' or recipe.number
end

-- Random arguments for a signature such as '[result:out] x:tensor value:real'.
local function argumentsFor(signature, kind, recipe, withOptional)
   local list = {}
   for bracket, name, text in signature:gmatch('(%[?)(%w+):([^%s%]]+)') do
      if bracket == '' or withOptional then list[#list + 1] = argument(name, text, kind, recipe) end
   end
   return list
end

local function seeded(seed)
   torch.manualSeed(seed)
   return torch._gen._state
end

local function isLuaValue(value) return value ~= nil and not torch.isTensor(value) end

-- Returns whether the call takes such arguments, and the message if it refuses to be recorded.
local function try(call, make, label)
   local function given(seed)
      seeded(seed)
      return make()
   end
   local function run(arguments)
      return {results = {call(unpack(arguments))}, arguments = arguments}
   end
   local inputs = given(2)
   seeded(3)
   local accepted, wanted = pcall(run, inputs)
   if not (accepted and pcall(run, given(1))) then return false end

   local ok, recording = pcall(record, run, given(1))
   if not ok then
      assert(recording:find('cannot record this'), recording)
      return true, not isLuaValue(wanted.results[1]) and recording or nil
   end
   inputs = given(2)
   check.near(replay(recording, inputs, seeded(3)), wanted, 1e-12, label)
   return true
end

local function sweep(name, form, kind, withOptional, transposed)
   local operation = operations[name]
   local isMethod = form.only == 'method' or operation.inTorch == false
   local call = isMethod and kind.Tensor[name] or kind.Tensor.torch[name]
   for _, recipe in ipairs(RECIPES) do
      recipe.transposed = transposed
      local accepted, refusal = try(call, function()
         return argumentsFor(form[1], kind, recipe, withOptional)
      end, kind.name .. ' ' .. form[1])
      if accepted then return true, refusal end
   end
   return false
end

for name, operation in pairs(operations) do
   check.case(name, function()
      local refused = false
      for _, form in ipairs(operation) do
         local named, ran = kinds.named(form.types or operation.types or 'all'), false
         for _, kind in ipairs{named[1], named[#named]} do
            for variant = 1, 3 do
               local accepted, refusal = sweep(name, form, kind, variant > 1, variant == 3)
               ran, refused = ran or accepted, refused or refusal
            end
         end
         check.truthy(ran, 'that ' .. form[1] .. ' ran')
      end
      check.equal(refused and true or false, REFUSING[name] ~= nil, refused or 'that it refuses')
   end)
end

check.done()
