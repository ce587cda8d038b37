-- A read-only list of a file's rows that keeps only their places in memory.
local fail = require('_host.errors').fail
local concat, setmetatable, tostring, type = table.concat, setmetatable, tostring, type

local SHOWN = 10

---@param reader table which the list keeps for itself
---@return table
return function(reader)
   local offsets, sizes, count = {}, {}, 0
   for _, _, offset, size in reader.read, reader do
      count = count + 1
      offsets[count], sizes[count] = offset, size
   end

   local function row(index)
      if not offsets[index] then
         fail('index out of bounds: %s (%s has %d rows)', tostring(index), reader.name, count)
      end
      return reader:readAt(offsets[index], sizes[index])
   end

   local function nextRow(_, index)
      if index < count then return index + 1, (row(index + 1)) end
   end

   local meta = {}
   function meta.__len() return count end
   function meta.__ipairs(self) return nextRow, self, 0 end
   meta.__pairs = meta.__ipairs
   function meta.__newindex() fail('attempt to update a read-only table') end
   function meta.__index(_, index) return type(index) == 'number' and row(index) or nil end
   function meta.__tostring()
      local lines = {}
      for i = 1, count do
         if count < 3 * SHOWN or i <= SHOWN or i >= count - SHOWN then
            local _, text = row(i)
            lines[#lines + 1] = text:gsub('[\r\n]+$', '') .. '\n'
         elseif i == SHOWN + 1 then
            lines[#lines + 1] = (('.. '):rep(9) .. '\n'):rep(SHOWN)
         end
      end
      return concat(lines)
   end
   return setmetatable({}, meta)
end
