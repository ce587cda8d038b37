-- Whole numbers among arguments. Each package words its own refusal.
local ceil, floor, tonumber, type = math.ceil, math.floor, tonumber, type

local whole = {}

---Reads a number, or numeric text, as Torch7's C functions do: the fraction is dropped.
---@param value any
---@return integer? number nil for NaN, and for what is no number
function whole.read(value)
   local number = tonumber(value)
   if not number or number ~= number then return nil end
   return number < 0 and ceil(number) or floor(number)
end

---@param value any
---@param least? number
---@param most? number
---@return boolean
function whole.is(value, least, most)
   return type(value) == 'number' and value % 1 == 0
      and value >= (least or value) and value <= (most or value)
end

return whole
