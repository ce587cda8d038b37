-- Penlight's command-line parser, which learns the options from the usage text:
--
--    -r, --rate (default 0.1)   learning rate
--    -v                         a flag
--    <files...> (string)        positional arguments
local fail = require('_host.errors').fail
local io, os, insert, remove = io, os, table.insert, table.remove
local ipairs, rawget, tonumber, type, unpack = ipairs, rawget, tonumber, type, unpack

local lapp = {show_usage_error = true, callback = false}

local FILE_MODES = {['file-in'] = 'r', ['file-out'] = 'w'}
local STREAMS = {stdin = 'file-in', stdout = 'file-out', stderr = 'file-out'}
local types = {string = {}, number = {}, boolean = {}, ['file-in'] = {}, ['file-out'] = {}}
local usage = ''

---Prints a message and the usage text, and exits.
---@param message? string
---@param withoutUsage? boolean|'throw' 'throw' raises an error instead
function lapp.quit(message, withoutUsage)
   if withoutUsage == 'throw' then fail(message) end
   io.stderr:write(message and message .. '\n\n' or '', withoutUsage and '' or usage)
   os.exit(1)
end

---As `quit`, naming the script and heeding `lapp.show_usage_error`.
function lapp.error(message, withoutUsage)
   local arguments, mode = rawget(_G, 'arg') or {}, lapp.show_usage_error
   local script = arguments[0] or rawget(_G, 'LAPP_SCRIPT') or 'unknown'
   lapp.quit(script:match('[^/\\]*$'):gsub('%.%a+$', '') .. ': ' .. message,
      mode == 'throw' and mode or not mode or withoutUsage)
end

function lapp.assert(condition, message)
   if not condition then lapp.error(message) end
end

---@return file*
function lapp.open(name, mode)
   local file, problem = io.open(name, mode)
   return file or lapp.error(problem, true)
end

---@param name string
---@param converter string|fun(text: string): any a built-in type, or a conversion
---@param constraint? fun(value: any)
function lapp.add_type(name, converter, constraint)
   local isBase = type(converter) == 'string'
   types[name] = {
      base = isBase and converter, convert = not isBase and converter, constraint = constraint,
   }
end

local function convert(option, value)
   if option.convert then value = option.convert(value) end
   if option.kind == 'number' then
      value = tonumber(value) or lapp.error('unable to convert to number: ' .. value)
   elseif FILE_MODES[option.kind] then
      value = lapp.open(value, FILE_MODES[option.kind])
   end
   if option.constraint then option.constraint(value) end
   return value
end

-- `word` is a type's name, a range such as 1..10, or choices such as slow|fast.
local function setType(option, word)
   local low, high = word:match('^(.-)%.%.(.+)$')
   low, high = tonumber(low or ''), tonumber(high or '')
   if low and high then
      option.kind = 'number'
      function option.constraint(value)
         lapp.assert(low <= value and value <= high, option.name .. ' out of range')
      end
   elseif word:find('|', 1, true) then
      option.kind = 'string'
      function option.constraint(value)
         for choice in word:gmatch('[^|]+') do
            if choice == value then return end
         end
         lapp.error(("value '%s' not in %s"):format(value, word))
      end
   else
      local known = types[word] or lapp.error(word .. ' is unknown type')
      option.kind, option.convert = known.base or word, known.convert
      option.constraint = known.constraint
   end
end

local function setDefault(option, text)
   local kind = option.kind
   if STREAMS[text] then
      option.kind, option.default = STREAMS[text], io[text]
   elseif (kind or 'number') == 'number' and tonumber(text) then
      option.kind, option.default = 'number', tonumber(text)
   elseif text == 'true' and not kind or kind == 'boolean' then
      option.kind, option.default = 'boolean', text == 'true'
   else
      text = text:find('^["\']') and text:sub(2, -2) or text
      option.kind, option.default = kind or 'string', text
      -- Converted only when needed, so that an unused default file is not opened or emptied.
      option.convertDefault = option.convert or FILE_MODES[kind]
   end
end

-- Reads `([optional] [type] [default value])`. Without brackets the option is a flag.
local function describe(option, rest)
   local brackets = rest:match('^%s*(%b())')
   if not brackets then
      option.kind, option.default = 'boolean', false
      return
   end
   local word, tail = brackets:match('^%(%s*(%S*)%s*(.-)%s*%)$')
   if word == 'optional' then
      option.optional, word, tail = true, tail:match('^(%S*)%s*(.*)')
   end
   if word ~= 'default' then
      setType(option, word == '' and 'string' or word)
      word, tail = tail:match('^(%S*)%s*(.*)')
   end
   if word == 'default' then
      lapp.assert(tail ~= '', 'value must follow default')
      setDefault(option, tail)
   end
end

local function readUsage(text)
   local spec = {all = {}, byName = {}, positional = {}}
   for line in text:gmatch('%S[^\n]*') do
      local short, name, rest = line:match('^%-([%a_][%w_]*)%s*,%s*%-%-([%a_][%w_-]*)(.*)')
      if not name then name, rest = line:match('^%-%-([%a_][%w_-]*)(.*)') end
      if not name then
         short, rest = line:match('^%-([%a_][%w_]*)(.*)')
         name = short
      end
      local option = {name = name, many = name and rest:find('^%s*%.%.%.')}
      local placeholder, after = line:match('^<([^>.]+%.*)>(.*)')
      if placeholder then
         option.name = placeholder:match('[^.]+'):gsub('%W', '_')
         option.many, rest = placeholder:find('%.%.%.$'), after
         insert(spec.positional, option)
      end
      if option.name then
         if short and not lapp.slack then
            lapp.assert(#short == 1, short .. ': short parameters should be one character')
         end
         describe(option, (rest:gsub('^%s*%.%.%.', '')))
         spec.byName[option.name], spec.byName[short or option.name] = option, option
         insert(spec.all, option)
      end
   end
   return spec
end

-- Finds the option that a flag names. What `--name=value`, `-n10` and `-abc` hold besides
-- goes back to the front of `words`.
local function readFlag(spec, word, words)
   local dashes, name = word:match('^(%-%-?)(.+)')
   local head, value = name:match('^(.-)[=:](.*)')
   if head then
      name = head
      insert(words, 1, value)
   elseif dashes == '-' and #name > 1 and not spec.byName[name] then
      local first = spec.byName[name:sub(1, 1)]
      insert(words, 1, (first and first.kind ~= 'boolean' and '' or '-') .. name:sub(2))
      name = name:sub(1, 1)
   end
   if not spec.byName[name] and (name == 'h' or name == 'help') then lapp.quit() end
   return spec.byName[name] or lapp.error('unrecognized parameter: ' .. name)
end

---@param text string the usage text
---@param arguments? string[] the script's by default
---@return table values by name; arguments beyond those declared are its elements
function lapp.process_options_string(text, arguments)
   usage = text
   local words = {unpack(arguments or rawget(_G, 'arg') or {})}
   for _, word in ipairs(words) do
      if word == '--' then break end
      if word == '-h' or word == '--help' then return lapp.quit() end
   end
   local spec, results, used, flagsEnded = readUsage(text), {}, {}, false

   local function store(option, value, suffix)
      local key = type(option.name) == 'string' and option.name:gsub('%W', '_') .. (suffix or '')
         or option.name
      if option.many then
         results[key] = results[key] or {}
         insert(results[key], value)
      else
         results[key] = value
      end
   end

   local function accept(option, word)
      used[option] = true
      if option.kind == 'boolean' then
         store(option, not option.default)
      else
         lapp.assert(word, option.name .. ' was expecting a value')
         store(option, convert(option, word))
         if FILE_MODES[option.kind] then store(option, word, '_name') end
      end
      if lapp.callback then lapp.callback(option.name, word, results) end
   end

   while words[1] do
      local word = remove(words, 1)
      if word == '--' and not flagsEnded then
         flagsEnded, spec.positional = true, {}
      elseif word:find('^%-%-?%S') and not flagsEnded and not tonumber(word) then
         local option = readFlag(spec, word, words)
         accept(option, option.kind == 'boolean' and word or remove(words, 1))
      else
         local option = spec.positional[1] or {name = #results + 1}
         if not option.many then remove(spec.positional, 1) end
         accept(option, word)
      end
   end
   for _, option in ipairs(spec.all) do
      if not used[option] and spec.byName[option.name] == option then
         lapp.assert(option.default ~= nil or option.optional,
            'missing required parameter: ' .. option.name)
         store(option, option.convertDefault and convert(option, option.default) or option.default)
      end
   end
   return results
end

return setmetatable(lapp, {__call = function(_, ...) return lapp.process_options_string(...) end})
