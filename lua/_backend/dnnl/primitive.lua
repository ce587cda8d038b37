-- A oneDNN primitive, the conversions of its operands, and a bounded cache.
local ffi = require 'ffi'
local collector = require '_host.collector'
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local api, gc, address, keep = dnnl.api, ffi.gc, tensor.address, tensor.keep
local setmetatable, ipairs, pairs, tonumber, ceil = setmetatable, ipairs, pairs, tonumber, math.ceil

local primitive = {}

-- oneDNN's numbers for the operands.
local ROLES = {
   input = 1, output = 17, weight = 33, bias = 41, mean = 49, variance = 50, scale = 51, shift = 52,
   workspace = 64, scratchpad = 80, gradInput = 129, gradOutput = 145, gradWeight = 161,
   gradScale = 255, gradShift = 256,
}

local QUERY_NAME, QUERY_OPERAND, FLOAT_BYTES = 8, 255, 4
local Arguments = ffi.typeof('struct { int role; void *memory; }[?]')

-- No primitive has both an array and its gradient, so they share their working memory.
local BUFFERS = {input = scratch(), output = scratch(), weight = scratch(), scratchpad = scratch()}
BUFFERS.gradInput, BUFFERS.gradOutput = BUFFERS.input, BUFFERS.output
BUFFERS.gradWeight = BUFFERS.weight

---@class Port one operand, as the primitive wants it
---@field format ffi.cdata*
---@field layout Layout a vector of as many floats as it takes up
---@field block? integer

---@class Primitive
---@field name string oneDNN's name for the implementation
---@field description ffi.cdata*
---@field ports table<string, Port>
local Primitive = {}
Primitive.__index = Primitive

local function addPort(self, role)
   local format = api.primitive_desc_query_md(self.description, QUERY_OPERAND, ROLES[role])
   local bytes = format == nil and 0 or tonumber(api.memory_desc_get_size(format))
   if bytes == 0 then return end
   local memory = gc(dnnl.create('memory_create', format, dnnl.engine, 0), api.memory_destroy)
   self.arguments[self.count].role, self.arguments[self.count].memory = ROLES[role], memory
   self.count = self.count + 1
   self.ports[role] = {
      format = format, memory = memory, layout = layouts.of(ceil(bytes / FLOAT_BYTES)),
      buffer = BUFFERS[role], inward = {}, outward = {},
   }
end

local function nameOf(description)
   local name = ffi.new('const char *[1]')
   api.primitive_desc_query(description, QUERY_NAME, 0, name)
   return ffi.string(name[0])
end

---@param operation string such as 'pooling_forward'
---@param ... any the arguments of its `primitive_desc_create`, after the first
---@return ffi.cdata*? description nil if oneDNN cannot do it
function primitive.describe(operation, ...)
   local description = dnnl.attempt(operation .. '_primitive_desc_create', ...)
   keep(...)
   return description and gc(description, api.primitive_desc_destroy)
end

local function instantiate(description, roles)
   local self = setmetatable({
      description = description, name = nameOf(description), ports = {}, count = 0,
      arguments = Arguments(#roles + 1),
      handle = gc(dnnl.create('primitive_create', description), api.primitive_destroy),
   }, Primitive)
   for _, role in ipairs(roles) do addPort(self, role) end
   addPort(self, 'scratchpad')
   return self
end

---@param description? ffi.cdata*
---@param roles string[] its operands
---@return Primitive|false false unless it has generated code: the rest is slower than ours
function primitive.new(description, roles)
   local name = description and nameOf(description) or ''
   if not (name:find('jit') or name:find('^brg')) or name:find('gemm:') then return false end
   local self = instantiate(description, roles)
   for _, role in ipairs(roles) do
      local port = self.ports[role]
      if port and role ~= 'workspace' then port.block = formats.blockOf(port.format) end
   end
   return self
end

---Gives it an operand that is in its own format. The caller keeps that alive until after `run`.
---@param role string
---@param t Tensor
function Primitive:bind(role, t)
   api.memory_set_data_handle(self.ports[role].memory, address(t))
end

---Shared memory for an operand in its own format, valid until the next primitive needs it.
---@param role string
---@return Tensor
function Primitive:room(role)
   local port = self.ports[role]
   return port.buffer(kinds.Float, port.layout)
end

function Primitive:run()
   local scratchpad = self.ports.scratchpad and self:room('scratchpad')
   if scratchpad then self:bind('scratchpad', scratchpad) end
   local status = api.primitive_execute(self.handle, dnnl.stream, self.count, self.arguments)
   dnnl.check(status, self.name)
   keep(self, scratchpad)
end

---Runs on operands that are all in its own formats.
---@param operands table<string, Tensor> by role; it ignores those that it does not take
function Primitive:call(operands)
   for role, t in pairs(operands) do
      if self.ports[role] then self:bind(role, t) end
   end
   self:run()
   keep(operands)
end

---A primitive whose `convert` copies between two formats.
---@param to ffi.cdata*
---@param from ffi.cdata*
---@return Primitive
function primitive.reorder(to, from)
   local description = dnnl.create('reorder_primitive_desc_create', from, dnnl.engine, to,
                                   dnnl.engine, dnnl.attributes)
   keep(to, from)
   return instantiate(gc(description, api.primitive_desc_destroy), {'input', 'output'})
end

---@param destination Tensor
---@param source Tensor
---@return Tensor destination
function Primitive:convert(destination, source)
   self:bind('output', destination)
   self:bind('input', source)
   self:run()
   keep(source)
   return destination
end

local function formatWith(port, block)
   return formats.blocked(formats.sizes(port.format), block)
end

---Gives it an operand, converting it if need be.
---@param role string
---@param t Tensor
---@param block integer that of `t`
---@param room? Tensor for the conversion, in place of shared memory
---@return Tensor bound to be kept alive until after `run`
function Primitive:feed(role, t, block, room)
   local port = self.ports[role]
   if port.block ~= block then
      port.inward[block] = port.inward[block]
         or primitive.reorder(port.format, formatWith(port, block))
      t = port.inward[block]:convert(room or self:room(role), t)
   end
   self:bind(role, t)
   return t
end

---Converts a result from the primitive's own format.
---@param role string
---@param t Tensor overwritten
---@param block integer that of `t`
---@param result Tensor
function Primitive:deliver(role, t, block, result)
   local port = self.ports[role]
   port.outward[block] = port.outward[block]
      or primitive.reorder(formatWith(port, block), port.format)
   port.outward[block]:convert(t, result)
end

---Runs, and leaves the result in `t`.
---@param role string
---@param t Tensor overwritten
---@param block integer that of `t`
function Primitive:produce(role, t, block)
   local result = self.ports[role].block == block and t or self:room(role)
   self:bind(role, result)
   self:run()
   if result ~= t then self:deliver(role, t, block, result) end
   keep(t)
end

-- Two generations: an entry that goes unused for a whole one is dropped.
local GENERATION = 256
local recent, older, entries, cachedThreads = {}, {}, 0, nil

---`build(a, b)`, remembered under a key for the present number of threads. Call it before each
---use of what it returns.
---@generic T
---@param key string
---@param build fun(a: any, b: any): T never nil
---@param a any
---@param b any
---@return T
function primitive.cached(key, build, a, b)
   local threads = dnnl.claimThreads()
   if threads ~= cachedThreads then recent, older, entries, cachedThreads = {}, {}, 0, threads end
   local value = recent[key]
   if value ~= nil then return value end
   value = older[key]
   if value == nil then value = build(a, b) end
   if entries == GENERATION then
      recent, older, entries = {}, recent, 0
      -- The collector cannot see how much generated code the dropped entries hold.
      collector.collect()
   end
   recent[key], entries = value, entries + 1
   return value
end

return primitive
