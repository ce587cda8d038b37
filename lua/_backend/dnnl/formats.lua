-- oneDNN's descriptions of float arrays. A batch in memory is described by its block: how many
-- channels lie side by side at each position. 1 is the usual layout; all of them is channels-last.
local ffi = require 'ffi'
local dnnl = require '_backend.dnnl.library'
local api, ipairs, tonumber = dnnl.api, ipairs, tonumber

local formats = {}

local FLOAT, ANY, MAX_DIM, QUERY_DIM, QUERY_SIZES = 3, 1, 12, 256, 257
-- The tags of nChw8c and nChw16c.
local TAGS = {[8] = 102, [16] = 78}

---@param values integer[]
---@return ffi.cdata*
local function list(values)
   local array = ffi.new('int64_t[?]', MAX_DIM)
   for i, value in ipairs(values) do array[i - 1] = value end
   return array
end
formats.list = list

local function describe(how, sizes, detail)
   local handle = dnnl.create('memory_desc_create_with_' .. how, #sizes, list(sizes), FLOAT, detail)
   return ffi.gc(handle, api.memory_desc_destroy)
end

---Lets a primitive choose the layout.
---@param sizes integer[]
---@return ffi.cdata*
function formats.any(sizes)
   return describe('tag', sizes, ANY)
end

---@param sizes integer[]
---@param block integer 1, the second size, or for four dimensions 8 or 16
---@return ffi.cdata*
function formats.blocked(sizes, block)
   if block == 1 then return describe('strides', sizes, nil) end
   if #sizes == 4 and TAGS[block] then return describe('tag', sizes, TAGS[block]) end
   local strides, stride = {0, 1}, block
   for d = #sizes, 3, -1 do strides[d], stride = stride, stride * sizes[d] end
   strides[1] = stride
   return describe('strides', sizes, list(strides))
end

---@param format ffi.cdata*
---@return integer[]
function formats.sizes(format)
   local dim, array, sizes = ffi.new('int[1]'), ffi.new('const int64_t *[1]'), {}
   api.memory_desc_query(format, QUERY_DIM, dim)
   api.memory_desc_query(format, QUERY_SIZES, array)
   for d = 1, dim[0] do sizes[d] = tonumber(array[0][d - 1]) end
   return sizes
end

---@param a ffi.cdata*
---@param b ffi.cdata*
---@return boolean
function formats.equal(a, b)
   return api.memory_desc_equal(a, b) ~= 0
end

---@param format ffi.cdata*
---@return integer? block nil if it has padding, or is no batch of images
function formats.blockOf(format)
   local sizes = formats.sizes(format)
   for _, block in ipairs(#sizes == 4 and {1, 8, 16, sizes[2]} or {1}) do
      if (sizes[2] or 1) % block == 0 and formats.equal(format, formats.blocked(sizes, block)) then
         return block
      end
   end
end

return formats
