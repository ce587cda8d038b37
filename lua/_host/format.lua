-- Torch7's `string.format` rounds an exact tie away from zero; today's LuaJIT rounds it to even.
-- Moving such a number outwards by its last bit gives Torch7's digits.
local rawtype = require('_host.userdata').rawtype
local format, gmatch, lower = string.format, string.gmatch, string.lower
local abs, floor, log10, max = math.abs, math.floor, math.log10, math.max
local select, tonumber, unpack = select, tonumber, unpack

local MOST_PLANS = 1000
local plans, planCount = {}, 0

-- The floating-point conversions of a format, as a linked list, or false.
local function plan(text)
   local conversions, position = false, 0
   for dot, digits, letter in gmatch(text, '%%[-+ #%d]*(%.?)(%d*)(.)') do
      if letter ~= '%' then position = position + 1 end
      letter = lower(letter)
      if letter == 'f' or letter == 'e' or letter == 'g' then
         local precision = dot == '' and 6 or tonumber(digits) or 0
         if letter == 'g' then precision = max(precision - 1, 0) end
         conversions = {
            position = position, precision = precision, fixed = letter == 'f', rest = conversions,
         }
      end
   end
   if planCount == MOST_PLANS then plans, planCount = {}, 0 end
   plans[text], planCount = conversions, planCount + 1
   return conversions
end

local function isTie(conversion, value)
   value = rawtype(value) ~= 'cdata' and tonumber(value)
   -- Most numbers have too many bits after the point to be one.
   if not value or value * 2 ^ 24 % 1 ~= 0 or value == 0 then return false end
   local size, decimals = abs(value), conversion.precision
   if not conversion.fixed then decimals = decimals - floor(log10(size)) end
   -- With this many digits on show, the last bit would be among them.
   if size * 10 ^ decimals >= 1e15 then return false end
   if decimals < 0 then return size % 10 ^ -decimals * 2 == 10 ^ -decimals end
   return size * 2 ^ (decimals + 1) % 2 == 1
end

local function withoutTies(conversion, ...)
   local values = {...}
   while conversion do
      local position = conversion.position
      if isTie(conversion, values[position]) then
         values[position] = values[position] * (1 + 2 ^ -52)
      end
      conversion = conversion.rest
   end
   return unpack(values, 1, select('#', ...))
end

-- Recursion, unlike a loop, lets the compiler inline all this into the caller's trace.
local function hasTie(conversion, ...)
   if not conversion then return false end
   return isTie(conversion, (select(conversion.position, ...))) or hasTie(conversion.rest, ...)
end

-- The tail calls make an error name the caller's line.
function _G.string.format(text, ...)
   local conversions = plans[text]
   if conversions == nil and rawtype(text) == 'string' then conversions = plan(text) end
   if conversions and hasTie(conversions, ...) then
      return format(text, withoutTies(conversions, ...))
   end
   return format(text, ...)
end
