local written = {}

---Writes a line to stderr, unless it has been written before.
---@param line string
return function(line)
   if written[line] then return end
   written[line] = true
   io.stderr:write(line, '\n')
end
