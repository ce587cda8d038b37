-- Torch7's `string.format` rounds an exact tie away from zero; today's LuaJIT rounds it to even.
-- Moving such a number outwards a little gives Torch7's digits. Today's LuaJIT also prints
-- stray digits for `%f` of a number below about 1e-152, so those are replaced by zero.
local rawtype = require('_host.userdata').rawtype
local format, gmatch, lower = string.format, string.gmatch, string.lower
local abs, floor, ldexp, log10, max = math.abs, math.floor, math.ldexp, math.log10, math.max
local select, tonumber, unpack = select, tonumber, unpack

-- No `%f` shows a digit of a smaller number: the precision is at most 99.
local INVISIBLE = 1e-120
local MOST_PLANS = 1000
local plans, planCount = {}, 0

local function floating(letter, dot, digits)
   if letter ~= 'f' and letter ~= 'e' and letter ~= 'g' then return false end
   local precision = dot == '' and 6 or tonumber(digits) or 0
   if letter == 'g' then precision = max(precision - 1, 0) end
   return {precision = precision, fixed = letter == 'f', scale = 2 ^ (precision + 1)}
end

-- For each argument its floating-point conversion or false; just false if there is none.
local function plan(text)
   local conversions, found = {}, false
   for dot, digits, letter in gmatch(text, '%%[-+ #%d]*(%.?)(%d*)(.)') do
      if letter ~= '%' then
         conversions[#conversions + 1] = floating(lower(letter), dot, digits)
         found = found or conversions[#conversions]
      end
   end
   if planCount == MOST_PLANS then plans, planCount = {}, 0 end
   plans[text], planCount = found and conversions, planCount + 1
   return plans[text]
end

-- For a tie, a quarter of the last digit on show; otherwise false.
local function nudge(conversion, size)
   local decimals = conversion.precision
   if conversion.fixed then
      if size * conversion.scale % 2 ~= 1 then return false end
   else
      -- Most numbers have too many bits after the point to be a tie.
      if size * 2 ^ 32 % 1 ~= 0 or size == 0 then return false end
      decimals = decimals - floor(log10(size))
      local half = decimals < 0 and 10 ^ -decimals / 2 or ldexp(0.5, -decimals)
      if size % (2 * half) ~= half then return false end
   end
   -- With more digits on show, a double has no room for the nudge.
   return size * 10 ^ decimals < 1e15 and 10 ^ -decimals / 4
end

-- The number to format in place of `value`, or false.
local function mend(conversion, value)
   if not conversion then return false end
   if rawtype(value) == 'string' then value = tonumber(value) end
   if rawtype(value) ~= 'number' then return false end
   local size = abs(value)
   if conversion.fixed and size < INVISIBLE and size > 0 then return value * 0 end
   local step = nudge(conversion, size)
   return step and value + (value < 0 and -step or step)
end

local function mendAll(conversions, ...)
   local values = {...}
   for position = 1, #conversions do
      values[position] = mend(conversions[position], values[position]) or values[position]
   end
   return unpack(values, 1, select('#', ...))
end

-- Written without a loop, so that the compiler inlines it in the caller's trace.
local function mayNeedMending(conversions, a, b, c, d, e, f)
   return mend(conversions[1], a) or mend(conversions[2], b) or mend(conversions[3], c)
      or mend(conversions[4], d) or mend(conversions[5], e) or mend(conversions[6], f)
      or conversions[7] ~= nil
end

-- The tail calls make an error name the caller's line.
function _G.string.format(text, ...)
   local conversions = plans[text]
   if conversions == nil and rawtype(text) == 'string' then conversions = plan(text) end
   if conversions and mayNeedMending(conversions, ...) then
      return format(text, mendAll(conversions, ...))
   end
   return format(text, ...)
end
