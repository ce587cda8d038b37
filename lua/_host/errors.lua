-- Errors that point at the user's line, however deep in the library they arise.
local getinfo, format, error, select = debug.getinfo, string.format, error, select

local LIBRARY = '@' .. require('_host.settings').root .. '/'
local GENERATED, OPERATION = '=[generated] ', '=[operation] '

local errors = {}

---Told of an error that the library will raise again, while its stack stands. `th --debug` sets it.
---@type fun(problem: string)?
errors.onCaught = nil

local function startsWith(text, prefix)
   return text:sub(1, #prefix) == prefix
end

---Whether a chunk name belongs to this library rather than to the user.
---@param source string
---@return boolean
function errors.isLibrary(source)
   return startsWith(source, LIBRARY) or startsWith(source, GENERATED)
      or startsWith(source, OPERATION)
end

---The chunk name for generated code. An operation's name heads the errors raised beneath it.
---@param name string
---@param isOperation? boolean
---@return string
function errors.chunkName(name, isOperation)
   return (isOperation and OPERATION or GENERATED) .. name
end

---The nearest caller outside the library.
---@return table? frame with its source and line
---@return integer level as `debug` counts for whoever asks
---@return string? operation the outermost between here and there
function errors.userFrame()
   local level, operation = 2, nil
   local frame = getinfo(level, 'Sl')
   while frame and (frame.currentline < 0 or errors.isLibrary(frame.source)) do
      if startsWith(frame.source, OPERATION) then operation = frame.source:sub(#OPERATION + 1) end
      level = level + 1
      frame = getinfo(level, 'Sl')
   end
   return frame, level - 1, operation
end

---Where that caller is.
---@return string place 'file:line', or '' if there is no such caller
---@return string? operation the outermost between here and there
function errors.place()
   local frame, _, operation = errors.userFrame()
   return frame and format('%s:%d', frame.short_src, frame.currentline) or '', operation
end

---Raises `file:line: operation: message` for the nearest caller outside the library.
---@param message string a format, when more arguments follow
---@param ... any
function errors.fail(message, ...)
   if select('#', ...) > 0 then message = format(message, ...) end
   local place, operation = errors.place()
   if operation then message = operation .. ': ' .. message end
   error(place ~= '' and place .. ': ' .. message or message, 0)
end

return errors
