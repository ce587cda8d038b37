-- Lua's operators as functions, by name and, in `optable`, by symbol.
local operator = {optable = {}}

local function define(name, symbol, action)
   operator[name], operator.optable[symbol] = action, action
end

define('add', '+', function(a, b) return a + b end)
define('sub', '-', function(a, b) return a - b end)
define('mul', '*', function(a, b) return a * b end)
define('div', '/', function(a, b) return a / b end)
define('mod', '%', function(a, b) return a % b end)
define('pow', '^', function(a, b) return a ^ b end)
define('concat', '..', function(a, b) return a .. b end)
define('eq', '==', function(a, b) return a == b end)
define('neq', '~=', function(a, b) return a ~= b end)
define('lt', '<', function(a, b) return a < b end)
define('le', '<=', function(a, b) return a <= b end)
define('gt', '>', function(a, b) return a > b end)
define('ge', '>=', function(a, b) return a >= b end)
define('land', 'and', function(a, b) return a and b end)
define('lor', 'or', function(a, b) return a or b end)
define('index', '[]', function(a, b) return a[b] end)
define('match', '~', function(a, b) return a:find(b) ~= nil end)
define('call', '()', function(action, ...) return action(...) end)
define('table', '{}', function(...) return {...} end)
define('nop', '', function(...) return ... end)
define('len', '#', require('_host.tables').length)
operator.unm = function(a) return -a end
operator.lnot = function(a) return not a end

return operator
