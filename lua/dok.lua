-- Named arguments and usage text, as older Torch7 packages declare them.
local parameters = require '_host.parameters'
local fail = require('_host.errors').fail
local length = require('_host.tables').length
local tostring = tostring

local dok = {colors = require '_host.colours'}
_G.dok = dok

local coloured = true

function dok.usecolors() coloured = true end
function dok.dontusecolors() coloured = false end

local dialect = {show = tostring, length = length}

function dialect.paint(colour, text)
   return coloured and dok.colors[colour] .. text .. dok.colors.none or text
end

function dialect.refuse(name, problem, usage) fail('%s: %s\n%s', name, problem, tostring(usage)) end

---@type fun(name: string, description?: string, example?: string, ...: Parameter|''): string
function dok.usage(...) return parameters.usage(dialect, ...) end

---@type fun(given: table, name: string, description?: string, ...: Parameter): table, ...
function dok.unpack(given, name, description, ...)
   local list = {...}
   local usage = parameters.lazyUsage(dialect, name, description, list)
   if given.__printhelp then fail(tostring(usage)) end
   return parameters.match(dialect, given, name, list, usage)
end

---@param message any
---@param domain? string the function or package at fault
function dok.error(message, domain)
   fail((domain and '<' .. domain .. '> ' or '') .. tostring(message))
end

return dok
