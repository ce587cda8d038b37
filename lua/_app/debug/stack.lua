-- The user's frames with their variables, kept so that they outlast the stack itself.
local isLibrary = require('_host.errors').isLibrary
local newCell = require('_app.repl.scope').newCell
local getinfo, getlocal, getupvalue = debug.getinfo, debug.getlocal, debug.getupvalue

local stack = {}

local MOST_FRAMES, MOST_LEVELS = 100, 2000

---@class Frame from `debug.getinfo`, and
---@field level integer as the caller of `capture` counts
---@field locals {name: string, value: any, slot: integer}[]
---@field cells? table<string, function> for `scope`, once the frame has been visited

---Innermost first.
---@return Frame[]
function stack.capture()
   local frames = {}
   for level = 2, MOST_LEVELS do
      local frame = getinfo(level, 'Slfn')
      if not frame or #frames == MOST_FRAMES then break end
      if frame.what ~= 'C' and not isLibrary(frame.source) then
         frame.level, frame.locals, frames[#frames + 1] = level - 1, {}, frame
         for slot = 1, math.huge do
            local name, value = getlocal(level, slot)
            if not name then break end
            if name:find('^[%a_]') then
               frame.locals[#frame.locals + 1] = {name = name, value = value, slot = slot}
            end
         end
      end
   end
   return frames
end

---The variables that a frame sees. Upvalues are the function's own; locals are copies.
---@param frame Frame
---@return table<string, function>
function stack.cells(frame)
   if frame.cells then return frame.cells end
   frame.cells = {}
   for i = 1, getinfo(frame.func, 'u').nups do
      local name, cell = getupvalue(frame.func, i), newCell()
      debug.upvaluejoin(cell, 1, frame.func, i)
      if name ~= '' then frame.cells[name] = cell end
   end
   for _, variable in ipairs(frame.locals) do
      variable.cell = newCell(variable.value)
      frame.cells[variable.name] = variable.cell
   end
   return frame.cells
end

---Writes changed locals back. Call it from the function that called `capture`.
---@param frames Frame[]
function stack.restore(frames)
   for _, frame in ipairs(frames) do
      for _, variable in ipairs(frame.cells and frame.locals or {}) do
         if not rawequal(variable.cell(), variable.value) then
            debug.setlocal(frame.level + 1, variable.slot, (variable.cell()))
         end
      end
   end
end

return stack
