local ESCAPED = {['"'] = '\\"', ['\n'] = '\\n', ['\\'] = '\\\\', ['\\\n'] = '\\\\\\n'}

---Text in double quotes, for gnuplot or Graphviz. Its own escapes stay, since they lay out labels,
---but nothing in it can end the string.
---@param text string
---@return string
return function(text)
   return '"' .. text:gsub('\\?.?', ESCAPED) .. '"'
end
