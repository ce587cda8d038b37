-- Facebook's small helpers.
local sys = require 'sys'
local torch = require 'torch'
local unsupported = require '_standins._unsupported'
local fail = require('_host.errors').fail
local python = require('_host.python').module 'host.system'

local util = {
   time = sys.clock, sleep = sys.sleep, pack_n = table.pack,
   Deque = require '_standins.fb.util._deque',
}

local stopwatch = torch.Timer()

function util.monotonic_clock() return stopwatch:time().real end

function util.unpack_n(list, first, last) return unpack(list, first or 1, last or list.n) end

---A seed from the system, which leaves the generators alone.
---@return integer
function util.random_seed() return torch.seed(torch.Generator()) end

---@param prefix? string of the folder's name
---@return string path
function util.create_temp_dir(prefix)
   local folder = os.getenv('TMPDIR') or python.temporary_folder()
   local path = ('%s/%s.%08x'):format(folder, prefix or 'lua_temp', util.random_seed())
   local ok, problem = require('lfs').mkdir(path)
   return ok and path or fail('cannot make <%s>: %s', path, problem)
end

---Makes a table give `make()` for a key that it lacks.
---@param target table
---@param make function
---@param keeps? boolean store what was made
---@param mode? string a `__mode`
function util.set_default(target, make, keeps, mode)
   if getmetatable(target) then fail('set_default: the table already has a metatable') end
   setmetatable(target, {__mode = mode, __index = function(_, key)
      local made = make()
      if keeps then target[key] = made end
      return made
   end})
end

function util.defaultdict(make)
   local dictionary = {}
   util.set_default(dictionary, make, true)
   return dictionary
end

function util.longest_common_prefix(texts)
   local common = texts[1] or ''
   for _, text in ipairs(texts) do
      while text:sub(1, #common) ~= common do common = common:sub(1, -2) end
   end
   return common
end

function util.splitlines(text, keepsEnds)
   local lines = {}
   for line, ending in text:gmatch('([^\n]*)(\n?)') do
      if line .. ending ~= '' then lines[#lines + 1] = keepsEnds and line .. ending or line end
   end
   return lines
end

function util.indent_lines(text, indent)
   return text == '' and '' or indent .. table.concat(util.splitlines(text, true), indent)
end

function util.filter_keys(source, keys)
   local kept = {}
   for _, key in ipairs(keys) do kept[key] = source[key] or nil end
   return kept
end

function util.is_list(candidate)
   local count = 0
   for _ in pairs(candidate) do
      count = count + 1
      if candidate[count] == nil then return false end
   end
   return true
end

---@param mask Tensor a vector of bytes
---@return Tensor? positions of those that are not zero
function util.find(mask)
   if torch.type(mask) ~= 'torch.ByteTensor' or mask:dim() ~= 1 then
      fail('input should be 1d torch byte tensor')
   end
   if mask:max() > 0 then return mask:nonzero():view(-1) end
end

return unsupported.add(util, 'fb.util.', [[c_escape c_unescape call_locked current_module get_mutex
   get_once import pcall_locked pcall_once setenv std_string unsetenv utf8_get utf8_iter]])
