-- What a routine does, however it is called: it runs a method of our own layer on a stand-in,
-- whose fields are the routine's arguments.
local stock = require 'nn.THNN.stock'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, next, setmetatable = ipairs, next, setmetatable

---@class Family the routines of one layer. Each other field is a pass and its lists of arguments.
---@field [1] string the names that they go by
---@field class? string the layer that serves them, if its name is another
---@field settings? string what `$` stands for in a list
---@field defaults? table fields that no argument gives, and methods to replace
---@field around? fun(self: table, run: function, pass: string): any adapts the fields and results
---@field passes? table<string, fun(self: table): any> where no method of the layer fits
---@field isEarly? boolean THNN never had them
---@field early? fun(self: table, module: table) adapts the fields of a module of 2015

---@class Routine
---@field family Family
---@field pass string
---@field forms string[] its lists of arguments, the latest first
---@field begin fun(key: table): table gives a stand-in with no fields; `key` is a result or module
---@field finish fun(self: table, key: table): any runs it

local USUAL = {updateOutput = 'input output $', updateGradInput = 'input gradOutput gradInput $'}

local families = {}
for _, group in ipairs{
   require 'nn.THNN.activations', require 'nn.THNN.criteria', require 'nn.THNN.convolutions',
   require 'nn.THNN.pooling', require 'nn.THNN.parametric',
} do
   for _, family in ipairs(group) do
      for name in family[1]:gmatch('%S+') do families[name] = family end
   end
end

local function runner(pass)
   return function(self)
      self.output = self.output or tensor.empty((self.input or self.weight)._kind)
      return self[pass](self, self.input, self.gradOutput or self.target, self.scale)
   end
end

-- The class of the stand-ins. Its name heads their errors.
local function classFor(name, family)
   local class = torch.getmetatable('THNN.' .. name)
   if class then return class end
   class = {__index = stock(family.class or name)}
   for key, value in next, family.defaults or {} do class.__index[key] = value end
   torch.metatype('THNN.' .. name, class)
   return class
end

local function build(name, family, pass, text)
   local class, around = classFor(name, family), family.around
   local run = family.passes and family.passes[pass] or runner(pass)
   local routine = {family = family, pass = pass, forms = {}}
   for form in text:gsub('%$', family.settings or ''):gmatch('[^|]+') do
      routine.forms[#routine.forms + 1] = form
   end

   -- Layers keep a plan for each module, so a caller gets the same stand-in again. It is stored
   -- empty, or it would keep its own key alive.
   local idle = setmetatable({}, {__mode = 'k'})
   function routine.begin(key)
      local self = idle[key] or setmetatable({}, class)
      idle[key] = nil
      return self
   end
   function routine.finish(self, key)
      local result
      if around then result = around(self, run, pass) else result = run(self) end
      for field in next, self do self[field] = nil end
      idle[key] = self
      return result
   end
   return routine
end

---@param fullName string such as 'Abs_updateOutput'
---@return Routine?
return function(fullName)
   local name, pass = fullName:match('^(%w+)_(%w+)$')
   local family = families[name]
   local text = family and family[pass]
   if family and text == nil then text = USUAL[pass] end
   if type(text) ~= 'string' or pass == 'class' or pass == 'settings' then return nil end
   return build(name, family, pass, text)
end
