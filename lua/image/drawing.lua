-- Text and rectangles. Whatever falls outside the picture is left out.
local calls = require 'image.calls'
local font = require 'image.font'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local tensor = require '_tensor'
local floor, max, min = math.floor, math.max, math.min

local RED = {255, 0, 0}

local function begin(src, options)
   if calls.pixels(calls.tensor('the picture', src, 3, 3)):size(1) ~= 3 then
      calls.refuse('the picture', '3 x height x width', src)
   end
   options = options or {}
   if type(options) ~= 'table' then calls.refuse('the options', 'a table', options) end
   return options.inplace and src or src:clone(), options
end

-- The elements of a picture for a colour of 0 to 255.
local function levelsOf(picture, what, colour)
   if type(colour) ~= 'table' and type(colour) ~= 'userdata' then
      calls.refuse(what, 'a list of three numbers', colour)
   end
   local levels = {}
   for i = 1, 3 do
      local level = calls.integer(what .. '[' .. i .. ']', colour[i])
      levels[i] = picture._kind.floating and kinds.Float.cast(level / 255) or level
   end
   return levels
end

-- The box's corner counts from 0.
local function fillBox(picture, levels, x, y, width, height)
   local left, right = max(x, 0) + 1, min(x + width, picture:size(3))
   local top, bottom = max(y, 0) + 1, min(y + height, picture:size(2))
   if left > right or top > bottom then return end
   for i = 1, 3 do picture:sub(i, i, top, bottom, left, right):fill(levels[i]) end
end

local function drawDots(picture, ink, code, left, top, size)
   for y = 0, font.HEIGHT - 1 do
      for x = 0, font.WIDTH - 1 do
         if font.covers(code, x, y) then
            fillBox(picture, ink, left + x * size, top + y * size, size, size)
         end
      end
   end
end

-- By type and code: the number of each plane where the character covers it, and 0 elsewhere.
local stencils = lazy(function(kind)
   return lazy(function(code)
      local stencil = tensor.new(kind, layouts.of(3, font.HEIGHT, font.WIDTH))
      drawDots(stencil, {1, 2, 3}, code, 0, 0, 1)
      return stencil
   end)
end)

local stamp = map('x, plane; red, green, blue',
   'where(eq(plane, 0), x, where(eq(plane, 1), red, where(eq(plane, 2), green, blue)))')

local function drawCharacter(picture, ink, code, left, top, size)
   local right, bottom = left + font.WIDTH, top + font.HEIGHT
   if size == 1 and min(left, top, picture:size(3) - right, picture:size(2) - bottom) >= 0 then
      local cell = picture:sub(1, 3, top + 1, bottom, left + 1, right)
      return stamp(cell, cell, stencils[picture._kind][code], ink[1], ink[2], ink[3])
   end
   drawDots(picture, ink, code, left, top, size)
end

calls.define('drawText', function(src, text, x, y, given)
   local picture, options = begin(src, given)
   text = type(text) == 'number' and tostring(text) or text or ''
   if type(text) ~= 'string' then calls.refuse('the text', 'a string', text) end
   if not text:find('%S') then return picture end
   local ink, background = levelsOf(picture, 'color', options.color or RED), options.bg
   local paper = background and levelsOf(picture, 'bg', background)
   if paper and min(background[1], background[2], background[3]) < 0 then paper = nil end
   local size, margin = calls.count('size', options.size, 1), calls.integer('x', x, 1)
   local advance, leading = font.WIDTH * size, font.HEIGHT * size
   x, y = margin, calls.integer('y', y, 1)
   -- A UTF-8 character takes one cell, that of its first byte.
   for character in text:gmatch('[^\r\128-\191]') do
      if character == '\n' then
         x, y = margin, y + leading
      else
         if options.wrap ~= false and x + advance >= picture:size(3) then x, y = 0, y + leading end
         if paper then fillBox(picture, paper, x, y, advance, leading) end
         drawCharacter(picture, ink, character:byte(), x, y, size)
         x = x + advance
      end
   end
   return picture
end)

calls.define('drawRect', function(src, x1, y1, x2, y2, given)
   local picture, options = begin(src, given)
   if not (x1 and y1 and x2 and y2) then return picture end
   local ink = levelsOf(picture, 'color', options.color or RED)
   local thickness = calls.integer('lineWidth', options.lineWidth, 1)
   local function edge(what, value) return calls.integer(what, value) - floor(thickness / 2) - 1 end
   x1, y1, x2, y2 = edge('x1', x1), edge('y1', y1), edge('x2', x2), edge('y2', y2)
   for _, x in ipairs{x1, x2} do fillBox(picture, ink, x, y1, thickness, y2 - y1 + thickness) end
   for _, y in ipairs{y1, y2} do fillBox(picture, ink, x1, y, x2 - x1 + thickness, thickness) end
   return picture
end)
