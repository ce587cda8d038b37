-- csvigo: loads and saves CSV files as rows, as named columns, or behind a query function.
local Reader = require 'csvigo.reader'
local columns = require 'csvigo.columns'
local dok = require 'dok'
local fail = require('_host.errors').fail
local formatRows = require 'csvigo.format'
local largeRows = require 'csvigo.large'
local length = require('_host.tables').length
local torch = require 'torch'
local io, tostring, type, unpack = io, tostring, type, unpack

local csvigo = {}
_G.csvigo = csvigo

local function checkSeparator(separator)
   if type(separator) == 'string' and separator:find('^[^"\r\n]$') then return separator end
   fail("csvigo: the separator must be one character, got '%s'", tostring(separator))
end

local function open(path, mode)
   if type(path) ~= 'string' then fail('csvigo: expected a path, got a %s', type(path)) end
   local file, problem = io.open(path, mode)
   return file or fail('csvigo: cannot open %s', problem)
end

local File = torch.class('csvigo.File')

function File:__init(path, mode, separator, nanAsMissing)
   self.separator, self.nan_as_missing = checkSeparator(separator or ','), nanAsMissing or false
   self.filepath, self.file = path, open(path, mode)
end

local function readerOf(file)
   file.reader = file.reader or Reader.new(file.file, file.filepath, file.separator)
   return file.reader
end

local function checkWritten(file, ok, problem)
   return ok and true or fail('csvigo: cannot write %s: %s', file.filepath, problem)
end

function File:close() checkWritten(self, self.file:close()) end
function File:read() return (readerOf(self):read()) end
function File:write(row) self:writeall{row} end

function File:lines()
   return function() return readerOf(self):readLine() end
end

function File:largereadall()
   return largeRows(Reader.new(open(self.filepath, 'rb'), self.filepath, self.separator))
end

function File:readall(mode)
   if mode == 'large' then return self:largereadall() end
   local rows = {}
   for row in self.read, self do rows[#rows + 1] = row end
   return rows
end

function File:writeall(rows)
   return checkWritten(self, self.file:write(formatRows(rows, self.separator, self.nan_as_missing)))
end

local function parameter(name, kind, help, default)
   return {arg = name, type = kind, help = help, default = default}
end

local PATH = {arg = 'path', type = 'string', help = 'the file', req = true}
local VERBOSE = parameter('verbose', 'boolean', 'whether to report progress', true)
local SEPARATOR = parameter('separator', 'string', 'one character; a comma by default')
local LOAD = {
   PATH, SEPARATOR,
   parameter('mode', 'string', 'tidy, raw, query or large', 'tidy'),
   parameter('header', 'boolean', "whether the first row holds names, or 'auto'", 'auto'),
   VERBOSE,
   parameter('skip', 'number', 'lines to pass over first, in tidy and query modes', 0),
   parameter('column_order', 'boolean', 'whether to return the names before a tidy table', false),
}
local SAVE = {
   PATH, {arg = 'data', type = 'table', help = 'rows, columns or a query function', req = true},
   SEPARATOR,
   parameter('mode', 'string', 'tidy, raw or query', 'autodetect'),
   parameter('header', 'boolean', "whether to write the columns' names", true),
   VERBOSE,
   parameter('column_order', 'table', 'the columns to write'),
   parameter('nan_as_missing', 'boolean', 'whether to write NaN as an empty field', false),
}
local HEADERS = {[true] = true, [false] = false, ['true'] = true, ['false'] = false, auto = 'auto'}

local function prepare(name, description, parameters, ...)
   local options = dok.unpack({...}, name, description, unpack(parameters))
   if type(options.path) == 'string' then
      options.path = options.path:gsub('^~', {['~'] = os.getenv('HOME')})
   end
   return options, function(message)
      if options.verbose then print('<csv>', message) end
   end
end

local function loadColumns(file, options)
   local header, reader = HEADERS[options.header], readerOf(file)
   if header == nil then
      fail("csvigo.load: header must be true, false or 'auto', got %s", tostring(options.header))
   end
   for _ = 1, options.skip do reader:readLine() end
   local tidy, names = columns.read(reader, header)
   local other = #names == 1 and not options.separator and names[1]:match('[;\t|]')
   if other then
      fail("csvigo.load: %s has no commas in its header; pass separator = '%s', or ',' if it has "
         .. 'one column', options.path, other == '\t' and '\\t' or other)
   end
   return tidy, names
end

---Takes the arguments in LOAD, in order or by name.
---@return table|function
function csvigo.load(...)
   local options, report = prepare('csvigo.load', 'Reads a CSV file.', LOAD, ...)
   local mode = options.mode
   if mode ~= 'tidy' and mode ~= 'raw' and mode ~= 'query' and mode ~= 'large' then
      fail("csvigo.load: unknown mode '%s'; use tidy, raw, query or large", tostring(mode))
   end
   report('parsing file: ' .. tostring(options.path))
   local file = csvigo.File(options.path, 'rb', options.separator)
   if mode == 'raw' or mode == 'large' then
      local rows = file:readall(mode)
      file:close()
      report('parsing done')
      return rows
   end
   report('tidying up entries')
   local tidy, names = loadColumns(file, options)
   file:close()
   if mode == 'query' then
      report('generating reversed index for fast queries')
      report("returning query closure, type query('help') to get help")
      return columns.query(tidy, names)
   end
   report('returning tidy table')
   if options.column_order then return names, tidy end
   return tidy
end

---Takes the arguments in SAVE, in order or by name.
function csvigo.save(...)
   local options, report = prepare('csvigo.save', 'Writes a CSV file.', SAVE, ...)
   local data, mode = options.data, options.mode
   report('writing to file: ' .. tostring(options.path))
   if type(data) == 'function' then
      report('generating tidy table')
      data, mode = data('all'), 'tidy'
   end
   if type(data) ~= 'table' then
      fail('csvigo.save: data is a %s, expected a table or a query function', type(data))
   end
   if mode == 'tidy' or mode == 'autodetect' and length(data) == 0 then
      report('exporting tidy table to raw CSV')
      data = columns.toRows(data, options.column_order, options.header)
   elseif mode ~= 'raw' and mode ~= 'autodetect' then
      fail("csvigo.save: unknown mode '%s' for a table; use tidy or raw", tostring(mode))
   end
   -- The text comes first, so that bad data leaves an existing file as it was.
   local text = formatRows(data, checkSeparator(options.separator or ','), options.nan_as_missing)
   local file = csvigo.File(options.path, 'wb')
   checkWritten(file, file.file:write(text))
   file:close()
   report('writing done')
end

return csvigo
