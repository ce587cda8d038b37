-- An operation is declared once. `torch.f(x)`, `torch.f(result, x)`, `x:f()`, the argument error
-- and the help all come from that entry. Its code is generated on first use, for each type.
local kinds = require '_tensor.kinds'
local lazy = require '_host.lazy'
local torch = require 'torch.namespace'
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, setmetatable, rawget, ipairs = getmetatable, setmetatable, rawget, ipairs
local select, unpack, pairs = select, unpack, pairs

---@class Operation its array part holds the forms: `{signature, kernel, types = ..., only = ...}`.
---With `together = n`, a form's first n optional parameters are all given or all omitted.
---@field name string
---@field help string
---@field types? string the element types, as `kinds.named` reads them; 'all' by default
---@field method? 'same'|'result'|'inplace'|false how `x:f()` reads the forms: as they stand (the
---default); with `self` as the result; as the first operand too, if that is omitted; no method
---@field inTorch? false there is only the method

local kindOfClass = kinds.ofTensorClass
local operations = {}

local kindsNamed = lazy(function(words)
   local found = {}
   for _, kind in ipairs(kinds.named(words)) do found[kind] = true end
   return found
end)

local function compile(operation, kind, isMethod)
   return require('torch.forms').compile(operation, kind, isMethod)
end

-- Scripts read and wrap the methods of a class, so each must be there before it is compiled.
local stubs = lazy(function() return {} end)
local methods = lazy(function(kind)
   return lazy(function(name)
      local method = compile(operations[name], kind, true)
      if kind.Tensor[name] == stubs[kind][name] then kind.Tensor[name] = method end
      return method
   end)
end)

local function installMethod(kind, name)
   local function stub(...) return methods[kind][name](...) end
   kind.Tensor[name], stubs[kind][name] = stub, stub
end

for _, kind in ipairs(kinds.list) do
   kind.Tensor.torch = lazy(function(name)
      local operation = operations[name]
      if operation and operation.inTorch ~= false
         and kindsNamed[operation.types or 'all'][kind] then
         return compile(operation, kind, false)
      end
   end)
end

local function implementation(kind, name)
   return kind.Tensor.torch[name]
      or fail('%s does not implement the torch.%s() function', kind.tensorName, name)
end

-- With no tensor to go by, a type name as the last argument or the default type decides.
local function callWithoutTensor(name, ...)
   local count = select('#', ...)
   local named = count > 0 and kinds.byTensorName[select(count, ...)]
   if named then return implementation(named, name)(unpack({...}, 1, count - 1)) end
   return implementation(kinds.default, name)(...)
end

local function torchFunction(name)
   return function(...)
      local count, first, second, third = select('#', ...), ...
      local kind = kindOfClass[getmetatable(first)] or kindOfClass[getmetatable(second)]
         or rawtype(first) == 'table' and kindOfClass[getmetatable(rawget(first, 1))]
      if not kind then return callWithoutTensor(name, ...) end
      -- A trace that starts in the middle of a function cannot pass `...` on.
      local run = implementation(kind, name)
      if count == 1 then return run(first) end
      if count == 2 then return run(first, second) end
      if count == 3 then return run(first, second, third) end
      return run(...)
   end
end

---@param operation Operation
local function declare(_, operation)
   operations[operation.name] = operation
   if operation.method ~= false then
      for kind in pairs(kindsNamed[operation.types or 'all']) do
         installMethod(kind, operation.name)
      end
   end
   if operation.inTorch ~= false then torch[operation.name] = torchFunction(operation.name) end
end

---Call it with an operation; `operations` holds them all by name.
return setmetatable({operations = operations}, {__call = declare})
