-- Tidy tables, which hold a list of values under each column's name, and queries on them.
local dok = require 'dok'
local fail = require('_host.errors').fail
local tables = require '_host.tables'
local ipairs, max, tonumber, tostring, type = ipairs, math.max, tonumber, tostring, type
local concat, unpack = table.concat, unpack

local columns = {}

local function namesFrom(fields, isHeader)
   local names = {}
   for i, field in ipairs(fields) do names[i] = isHeader and field or 'var_' .. i end
   return names
end

local function repeatedName(reader, line, name)
   fail("%s:%d: two columns are named '%s'; rename one, skip a title with skip = N, or pass "
      .. "header = false or mode = 'raw'", reader.name, line, name)
end

local function isMissing(fields, first) return not concat(fields, '', first):find('%S') end

-- The first row that has a value, its line, and how many rows came before it.
local function firstFilled(reader)
   local passed = 0
   for fields, line in reader.read, reader do
      if not isMissing(fields, 1) then return fields, line, passed end
      passed = passed + 1
   end
end

-- A spreadsheet pads a title to the table's width. The real names then turn up as values.
local function checkNotTitle(reader, line, names, lists)
   if #names ~= 2 or not isMissing(names, 2) or not lists[2] then return end
   for _, value in ipairs(lists[2]) do
      if tonumber(value) then return end
      if value:find('%S') then
         fail("%s:%d: '%s' looks like a title; skip it with skip = N, or pass header = true",
            reader.name, line, names[1])
      end
   end
end

---@param reader table
---@param header boolean|'auto'
---@return table<string, string[]> tidy, string[] names in the file's order
function columns.read(reader, header)
   local fields, line, count = firstFilled(reader)
   if not fields then return {}, {} end
   local isGuessed = header == 'auto'
   if isGuessed then header = not tonumber(fields[1]) end
   local tidy, lists, names, firstLine = {}, {}, namesFrom(fields, header), line
   if header then count = 0 end
   for i, name in ipairs(names) do
      -- Spreadsheets leave unnamed empty columns behind; they may repeat.
      if tidy[name] and name ~= '' then repeatedName(reader, line, name) end
      lists[i] = not tidy[name] and {}
      tidy[name] = tidy[name] or lists[i]
      for row = 1, count do lists[i][row] = '' end
   end
   if header then fields, line = reader:read() end
   while fields do
      count = count + 1
      for i = 1, max(#lists, #fields) do
         local value = fields[i] or ''
         if lists[i] then
            lists[i][count] = value
         elseif value ~= '' and names[i] then
            repeatedName(reader, firstLine, '')
         elseif value ~= '' then
            fail('%s:%d: %d fields, but line %d has %d; check the separator, or skip a title '
               .. 'with skip = N', reader.name, line, #fields, firstLine, #names)
         end
      end
      fields, line = reader:read()
   end
   if isGuessed then checkNotTitle(reader, firstLine, names, lists) end
   return tidy, names
end

local function column(tidy, name)
   return type(tidy[name]) == 'table' and tidy[name]
      or fail("csvigo: there is no column '%s' that holds a table of values", tostring(name))
end

---@param tidy table
---@param names? string[] all the columns, sorted, by default
---@param header boolean
---@return table[] rows, with short columns filled by empty fields
function columns.toRows(tidy, names, header)
   names = names or tables.keys(tidy)
   local height, rows = 0, {header and names or nil}
   for _, name in ipairs(names) do height = max(height, tables.length(column(tidy, name))) end
   for i = 1, height do
      local row = {}
      for j, name in ipairs(names) do row[j] = tidy[name][i] == nil and '' or tidy[name][i] end
      rows[#rows + 1] = row
   end
   return rows
end

-- The rows, ascending, that have a wanted value in any or in every one of the given columns.
local function matchingRows(index, wanted, inEvery)
   local votes, needed, rows = {}, 0, {}
   for name, values in tables.entries(wanted) do
      local places, seen = index(name), {}
      needed = needed + 1
      for _, value in ipairs(type(values) == 'table' and values or {values}) do
         local text = tostring(value)
         for _, row in ipairs(not seen[text] and places[text] or {}) do
            votes[row] = (votes[row] or 0) + 1
         end
         seen[text] = true
      end
   end
   for row, count in tables.entries(votes) do
      if count == needed or not inEvery then rows[#rows + 1] = row end
   end
   return rows
end

local QUERY = {
   {arg = 'query', type = 'string', help = 'all, vars, union, inter or help', default = 'all'},
   {arg = 'vars', type = 'table', help = 'the wanted values, by column'},
}

---@param tidy table
---@param names string[]
---@return function
function columns.query(tidy, names)
   local indexes = {}
   local function index(name)
      if not indexes[name] then
         local places = {}
         for row, value in ipairs(column(tidy, name)) do
            places[value] = places[value] or {}
            places[value][#places[value] + 1] = row
         end
         indexes[name] = places
      end
      return indexes[name]
   end
   return function(...)
      local call, kind, wanted = dok.unpack({...}, 'query', "query('union', {a = 1, b = {2, 3}}) "
         .. "keeps the rows where a is 1 or b is 2 or 3;\n'inter' needs both.", unpack(QUERY))
      if kind == 'all' then return tidy end
      if kind == 'vars' then return {unpack(names)} end
      if kind == 'help' then return print(tostring(call.usage)) end
      if kind ~= 'union' and kind ~= 'inter' or type(wanted) ~= 'table' then
         fail("csvigo: a query is 'all', 'vars', 'help', or 'union' or 'inter' with a table of "
            .. "values; got '%s' and a %s", tostring(kind), type(wanted))
      end
      local rows, found = matchingRows(index, wanted, kind == 'inter'), {}
      for name, values in tables.entries(tidy) do
         found[name] = {}
         for i, row in ipairs(rows) do found[name][i] = values[row] end
      end
      return found
   end
end

return columns
