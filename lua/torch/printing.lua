-- The text of tensors and storages: Torch7's exactly, or abridged to the edges of each dimension.
local torch = require 'torch'
local notation = require 'torch.printing.notation'

local ipairs, concat, format = ipairs, table.concat, string.format
local floor, min = math.floor, math.min

local printing = {}

local LINE_WIDTH = 80
local EDGE = 3 -- how many items an abridged dimension shows at each end
local ELLIPSIS = '...'

-- An axis is what one dimension shows: `count` items, with `skipped` others left out after the
-- first EDGE. In the list of values, its items are `stride` apart.
local function axesOf(sizes, isAbridged)
   local axes, stride = {}, 1
   for dimension = #sizes, 1, -1 do
      local count = isAbridged and min(sizes[dimension], 2 * EDGE) or sizes[dimension]
      axes[dimension] = {count = count, skipped = sizes[dimension] - count, stride = stride}
      stride = stride * count
   end
   return axes
end

local function indexOf(axis, item)
   return item > EDGE and item + axis.skipped or item
end

local function followsGap(axis, item)
   return item == EDGE + 1 and axis.skipped > 0
end

local function appendEdges(values, source, axes, dimension)
   for item = 1, axes[dimension].count do
      local part = source[indexOf(axes[dimension], item)]
      if dimension == #axes then
         values[#values + 1] = part
      else
         appendEdges(values, part, axes, dimension + 1)
      end
   end
   return values
end

local function scaleLine(style)
   return style.scale and format('%g *\n', style.scale) or ''
end

local function vectorText(values, axis, style)
   local lines, write = {}, style.write
   for item = 1, axis.count do lines[item] = write(values[item]) .. '\n' end
   if axis.skipped > 0 then lines[EDGE] = lines[EDGE] .. ' ' .. ELLIPSIS .. '\n' end
   return scaleLine(style) .. concat(lines)
end

-- Columns `first` to `last` of the matrix that starts after `offset` values.
local function blockText(page, offset, first, last)
   local values, rows, columns, write = page.values, page.rows, page.columns, page.style.write
   local margin = page.style.scale and page.indent .. ' ' or page.indent
   local lines, cells = {}, {}
   for row = 1, rows.count do
      local start = offset + (row - 1) * rows.stride
      for column = first, last do cells[column - first + 1] = write(values[start + column]) end
      if columns.skipped > 0 then cells[EDGE] = cells[EDGE] .. ' ' .. ELLIPSIS end
      if followsGap(rows, row) then lines[#lines + 1] = ' ' .. ELLIPSIS end
      lines[#lines + 1] = concat(cells, ' ')
   end
   local heading = page.style.scale and scaleLine(page.style) .. margin or ''
   return heading .. concat(lines, '\n' .. margin) .. '\n'
end

local function matrixText(page, offset)
   local count, width, indent = page.columns.count, page.style.width, page.indent
   local perBlock = width and floor((LINE_WIDTH - #indent) / (width + 1)) or count
   if perBlock >= count then return indent .. blockText(page, offset, 1, count) end
   local blocks = {}
   for first = 1, count, perBlock do
      local last = min(first + perBlock - 1, count)
      blocks[#blocks + 1] = format('Columns %d to %d\n', first, last) .. indent
         .. blockText(page, offset, first, last)
   end
   return indent .. concat(blocks, '\n')
end

-- Every matrix of a tensor under its indices, of which the first changes fastest.
local function appendMatrices(parts, page, axes, dimension, offset, indices)
   if dimension == 0 then
      parts[#parts + 1] = '(' .. indices .. '.,.) = \n' .. matrixText(page, offset)
      return parts
   end
   local axis = axes[dimension]
   for item = 1, axis.count do
      if followsGap(axis, item) then parts[#parts + 1] = ELLIPSIS .. '\n' end
      appendMatrices(parts, page, axes, dimension - 1, offset + (item - 1) * axis.stride,
         format('%d,', indexOf(axis, item)) .. indices)
   end
   return parts
end

local function bodyText(values, axes)
   local rank, style = #axes, notation.choose(values)
   if rank == 1 then return vectorText(values, axes[1], style) end
   local page = {
      values = values, style = style, rows = axes[rank - 1], columns = axes[rank],
      indent = rank > 2 and ' ' or '',
   }
   if rank == 2 then return matrixText(page, 0) end
   return concat(appendMatrices({}, page, axes, rank - 2, 0, ''), '\n')
end

local function describe(source, sizes, limit, allValues)
   local total, words = 1, {}
   for dimension, size in ipairs(sizes) do
      total, words[dimension] = total * size, format('%d', size)
   end
   local footer = format('[%s of size %s]\n', torch.typename(source), concat(words, 'x'))
   if total == 0 then return footer end
   local isAbridged = limit and total > limit
   local axes = axesOf(sizes, isAbridged)
   local values = isAbridged and appendEdges({}, source, axes, 1) or allValues(source)
   return bodyText(values, axes) .. footer
end

local function tensorValues(tensor)
   return torch.DoubleTensor(tensor:size()):copy(tensor):storage():totable()
end

local function storageValues(storage)
   return torch.DoubleStorage(storage:size()):copy(storage):totable()
end

---@param tensor torch.Tensor
---@param limit? number above so many elements, only the edges of each dimension are shown
---@return string
function printing.tensor(tensor, limit)
   if tensor:dim() == 0 then return format('[%s with no dimension]\n', torch.typename(tensor)) end
   return describe(tensor, tensor:size():totable(), limit, tensorValues)
end

---@param storage torch.Storage
---@param limit? number above so many elements, only those at each end are shown
---@return string
function printing.storage(storage, limit)
   return describe(storage, {storage:size()}, limit, storageValues)
end

return printing
