-- MKL tensors: a regular tensor underneath, whose memory may be in one of oneDNN's layouts.
-- Such a layout is only another strided view of that memory, with the channels split in two, so
-- the ordinary kernels convert and combine any pair of them.
local arguments = require 'torch.arguments'
local class = require 'torch.class'
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local kinds = require '_tensor.kinds'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local userdata = require '_host.userdata'
local fail = require('_host.errors').fail
local getmetatable, setmetatable, ipairs, pairs = getmetatable, setmetatable, ipairs, pairs
local tonumber, tostring = tonumber, tostring

---@class MklTensor
---@field _under Tensor has the sizes; contiguous whenever there is an `_order`
---@field _order Layout|false walks the memory in row-major order of the sizes; false if `_under`
---does

local mklTensor, methods = {}, {}
local classOf, kindOfClass = {}, {}

local function nameOf(kind) return 'torch.MKL' .. kind.name .. 'Tensor' end

---@param value any
---@return boolean
function mklTensor.is(value)
   return kindOfClass[getmetatable(value)] ~= nil
end

---@param under Tensor
---@param order? Layout
---@return MklTensor
function mklTensor.wrap(under, order)
   local owner = classOf[under._kind]
      or fail('mkl: a %s has no MKL counterpart; only float, double and long tensors do',
              under._kind.tensorName)
   return setmetatable({_under = under, _order = order or false}, owner)
end

---A regular view whose elements, in row-major order, are those of an MKL or a regular tensor.
---@param value MklTensor|Tensor
---@return Tensor
function mklTensor.elements(value)
   if not mklTensor.is(value) then return value end
   return value._order and tensor.view(value._under, value._order) or value._under
end
local elements = mklTensor.elements

local function refuseConversion(caller, from, to)
   fail('%s: cannot convert a %s to a %s, because a conversion never changes the element type',
        caller, from, to)
end

-- The regular tensor with the sizes of an operand of either sort, whose type must be that of
-- `self`.
local function underlying(self, operand, caller)
   local under = mklTensor.is(operand) and operand._under or arguments.tensor(operand, caller)
   if under._kind ~= self._under._kind then
      refuseConversion(caller, class.typename(operand), class.typename(self))
   end
   return under
end

-- The elements of `operand`, safe to read while `destination` is written in any order.
local function readable(operand, destination)
   local source = elements(operand)
   local isSame = source._layout.count == destination._layout.count
      and not overlap.partly(destination, source)
   return not isSame and overlap.any(destination, source) and copy.clone(source) or source
end

function methods:th()
   return copy.into(tensor.blank(self._under._kind, self._under._layout), elements(self))
end

function methods:MKL2TH(destination)
   if arguments.tensor(destination, 'MKL2TH')._kind ~= self._under._kind then
      refuseConversion('MKL2TH', class.typename(self), destination._kind.tensorName)
   end
   local source = elements(self)
   if overlap.threatens(destination, source) then source = copy.clone(source) end
   if destination == self._under then self._order = false end
   return copy.into(tensor.prepare(destination, self._under._layout), source)
end

function methods:TH2MKL(source)
   self._under, self._order = underlying(self, arguments.tensor(source, 'TH2MKL'), 'TH2MKL'), false
   return self
end

function methods:mkl() return self end
function methods:directTH() return self._under end
function methods:isSeamless() return not self._order end

for _, name in ipairs{'size', 'dim', 'nDimension', 'nElement', 'numel', 'cdata', 'elementSize',
                      '__len__'} do
   methods[name] = function(self, dim) return self._under[name](self._under, dim) end
end

function methods:type(name)
   local own = class.typename(self)
   if name == nil then return own end
   if name == own then return self end
   if name == self._under._kind.tensorName then return self:th() end
   refuseConversion('type', own, tostring(name))
end

local function resize(self, layout)
   if layout.shape == self._under._layout.shape then return self end
   if self._order then self._under, self._order = self:th(), false end
   tensor.resize(self._under, layout)
   return self
end

function methods:resize(...) return resize(self, arguments.sizes(...)) end
function methods:resizeAs(template)
   return resize(self, underlying(self, template, 'resizeAs')._layout)
end

function methods:set(source)
   local under = source == nil and tensor.empty(self._under._kind)
      or underlying(self, source, 'set')
   self._order = mklTensor.is(source) and source._order
   self._under = tensor.view(under, under._layout)
   return self
end

function methods:clone()
   return mklTensor.wrap(copy.clone(self._under), self._order)
end

function methods:copy(source)
   underlying(self, source, 'copy')
   copy.into(elements(self), readable(source, elements(self)))
   return self
end

function methods:zero()
   copy.zero(self._under)
   return self
end

local addScaled = map('x, y; scale', 'x + scale * y')

---`m:add(value)`, `m:add(other)` or `m:add(scale, other)`.
function methods:add(scale, other, extra)
   if other == nil and tonumber(scale) then
      self._under:add(scale)
      return self
   end
   if other == nil then scale, other = 1, scale end
   if not tonumber(scale) or extra ~= nil then
      fail('add: an MKL tensor adds a number or a scaled tensor; for more, call th() first')
   end
   underlying(self, other, 'add')
   local own = elements(self)
   addScaled(own, own, readable(other, own), tonumber(scale))
   return self
end

function methods:write(file)
   file:writeObject(self._order and self:th() or self._under)
end

function methods:read(file)
   self:TH2MKL(file:readObject())
end

function methods:__tostring__()
   return (tostring(self:th()):gsub('torch%.(%a+Tensor)', 'torch.MKL%1'))
end

local function refusal(what)
   return function() fail('%s: an MKL tensor may be in another layout; call th() first', what) end
end

for symbol, name in pairs{['+'] = 'add', ['-'] = 'sub', ['*'] = 'mul', ['/'] = 'div', ['%'] = 'mod',
                          ['unary -'] = 'unm'} do
   methods['__' .. name .. '__'] = refusal('operator ' .. symbol)
end

local function define(kind)
   local own = {__hint = 'call th() first'}
   for name, method in pairs(methods) do own[name] = method end
   function own.__index(_, key)
      if userdata.rawtype(key) ~= 'string' then refusal('indexing')() end
      if own[key] ~= nil or key:sub(1, 1) == '_' then return own[key] end
      return (kind.Tensor[key] or declare.operations[key]) and refusal(key)
   end
   own.__newindex = refusal('indexing')

   for _, other in ipairs{kinds.Float, kinds.Double, kinds.Long} do
      local cast = other.name:lower()
      own[cast] = other == kind and methods.th or function()
         refuseConversion(cast, nameOf(kind), other.tensorName)
      end
      own['mkl' .. other.name] = other == kind and methods.mkl
         or function() refuseConversion('mkl' .. other.name, nameOf(kind), nameOf(other)) end
   end

   classOf[kind], kindOfClass[own] = own, kind
   local function new(...) return mklTensor.wrap(kind.Tensor.new(...)) end
   local function factory() return new() end
   userdata.mark(class.define{name = nameOf(kind), table = own, new = new, factory = factory})
end

for _, kind in ipairs{kinds.Float, kinds.Double, kinds.Long} do
   define(kind)
   local name = 'mkl' .. kind.name
   require('torch.methods'){[name] = function(self)
      if self._kind ~= kind then refuseConversion(name, self._kind.tensorName, nameOf(kind)) end
      return mklTensor.wrap(self)
   end}
end
require('torch.methods'){mkl = function(self) return mklTensor.wrap(self) end}

return mklTensor
