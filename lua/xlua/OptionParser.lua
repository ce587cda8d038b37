-- A command-line parser in the manner of Python's optparse.
local entries = require('_host.print').entries
local concat = table.concat

local Parser = {}

local SWITCHES = {store_true = true, store_false = false}

---Declares an option, as in `{'-n', '--count', dest = 'count', default = 1, help = '...'}`.
---@param option {dest: string, action: string?, default: any, req: boolean?, help: string?}
function Parser:option(option)
   table.insert(self.option_descriptions, option)
   for _, flag in ipairs(option) do self.option_of[flag] = option end
end

---Reports a mistake on the command line and ends the program.
---@param message string
function Parser:fail(message)
   io.stderr:write(message, '\n')
   self:help()
   os.exit(1)
end

local function read(parser, words, values)
   local rest, position = {}, 0
   local function take()
      position = position + 1
      return words[position]
   end
   for word in take do
      local flag, attached = word:match('^(%-%-[%w_-]+)=(.*)')
      local option = parser.option_of[flag or word]
      if not option then
         if word:sub(1, 1) == '-' then parser:fail('invalid option ' .. (flag or word)) end
         rest[#rest + 1] = word
      elseif SWITCHES[option.action] ~= nil then
         if attached then parser:fail('option takes no argument ' .. flag) end
         values[option.dest] = SWITCHES[option.action]
      else
         values[option.dest] = attached or take() or option.default
            or parser:fail('option requires an argument ' .. word)
      end
   end
   return rest
end

---Reads the global `arg`.
---@param values? table values that replace the defaults
---@return table values by `dest`
---@return string[] rest the words that are not options
function Parser:parse(values)
   local words = rawget(_G, 'arg')
   values = values or {}
   self.options, values.__main__ = values, words ~= nil
   for _, option in ipairs(self.option_descriptions) do
      if option.dest and values[option.dest] == nil then values[option.dest] = option.default end
   end
   if not words then return values, {} end
   local rest = read(self, words, values)
   if values.help then
      self:help()
      os.exit()
   end
   for _, option in ipairs(self.option_descriptions) do
      if option.req and not values[option.dest] then
         self:fail(('option %s requires an argument '):format(option[1]))
      end
   end
   return values, rest
end

---The spellings of an option, as the help shows them.
---@param option table
---@return string
function Parser:flags(option)
   local spellings = {}
   for i, flag in ipairs(option) do
      spellings[i] = SWITCHES[option.action] ~= nil and flag
         or flag .. (#flag == 2 and ' ' or '=') .. (option.metavar or option.dest:upper())
   end
   return concat(spellings, ', ')
end

local function programWords()
   return rawget(_G, 'arg') or {}
end

function Parser:help()
   local words, width = programWords(), 0
   local program = (words[-1] and words[-1] .. ' ' or '') .. (words[0] or 'THISPROG')
   local usage = (self.usage or '%prog'):gsub('%%prog', function() return program end)
   io.stdout:write('Usage: ', usage, '\n\nOptions:\n')
   for _, option in ipairs(self.option_descriptions) do
      width = math.max(width, #self:flags(option))
   end
   for _, option in ipairs(self.option_descriptions) do
      local flags = self:flags(option)
      local note = option.req and ' [REQUIRED]'
         or option.default and (' [default = %s]'):format(option.default) or ''
      io.stdout:write('  ', flags, (' '):rep(width - #flags + 2), option.help or '', note, '\n')
   end
end

local function fileName(parser, flags)
   local wanted, settings = {}, {}
   for _, flag in ipairs(flags) do wanted[flag] = true end
   for _, option in ipairs(parser.option_descriptions) do
      local value = parser.options[option.dest]
      if value and (wanted[option[1]] or not flags[1]) then
         settings[#settings + 1] = ('%s=%s'):format(option[1], value)
      end
   end
   return (concat(settings, ','):gsub('[/ ]', {['/'] = '|', [' '] = '_'}))
end

---The parsed values as a list, or in a form fit for a file name.
---@param asFileName? boolean
---@param flags? string[] the options to put in the name, by their first flag; all by default
---@return string
function Parser:tostring(asFileName, flags)
   if asFileName then return fileName(self, flags or {}) end
   local program = (programWords()[0] or 'interpreted'):gsub('%.lua$', '')
   local lines = {('<%s> configuration:\n'):format(program)}
   for _, entry in ipairs(entries(self.options)) do
      lines[#lines + 1] = (' + %s = %s\n'):format(entry.label, entry.value)
   end
   return concat(lines)
end

---@param asFileName? boolean
function Parser:summarize(asFileName)
   io.write(self:tostring(asFileName))
end

---@param usage? string in which `%prog` stands for the program
---@return table
local function OptionParser(usage)
   local parser = {usage = usage, option_descriptions = {}, option_of = {}}
   setmetatable(parser, {__index = Parser}):option{
      '-h', '--help', dest = 'help', action = 'store_true',
      help = 'show this help message and exit',
   }
   return parser
end

return {OptionParser = OptionParser}
