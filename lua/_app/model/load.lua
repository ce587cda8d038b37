-- Opens the network in a file, for `Model` and for the commands of `t7` that run one.
local chunks = require '_host.chunks'
local classes = require '_app.model.classes'
local files = require 'torch.t7.load'
local kinds = require '_tensor.kinds'
local live = require 'torch.t7.live'
local mixed = require '_app.embed.mixed'
local order = require 'torch.t7.order'
local torch = require 'torch'
local fail = require('_host.errors').fail
local concat, ipairs, tostring, type = table.concat, ipairs, tostring, type

require 'nn'

---`leftGpu` has the networks whose GPU tensors were read as the CPU's.
local load = {leftGpu = setmetatable({}, {__mode = 'k'})}

local SEARCH_DEPTH, MOST_SUGGESTIONS = 3, 8

local function isNetwork(value) return torch.isTypeOf(value, 'nn.Module') end

local function findNetworks(value, prefix, depth, found)
   if type(value) ~= 'table' or depth == 0 then return found end
   for _, key in ipairs((order.list(value))) do
      local path = prefix .. tostring(key)
      if not isNetwork(value[key]) then
         findNetworks(value[key], path .. '.', depth - 1, found)
      elseif #found < MOST_SUGGESTIONS then
         found[#found + 1] = ("field='%s'"):format(path)
      end
   end
   return found
end

local function choose(saved, source, options)
   local value, field = saved, options.field
   for word in (field or ''):gmatch('[^.]+') do
      value = type(value) == 'table' and (value[word] or value[tonumber(word)]) or nil
   end
   local found = isNetwork(value) and {} or findNetworks(saved, '', SEARCH_DEPTH, {})
   -- Classes that only the rest of a checkpoint needs, such as its criterion's, do not matter.
   if not found[1] or classes.isMissing(value) then
      classes.checkWithin(value == nil and saved or value, source, options.path or {})
   end
   if isNetwork(value) then return value end
   fail('%s%s is %s, not a network%s', field and ("the field '%s' of "):format(field) or '', source,
        value == nil and 'nil' or 'a ' .. torch.type(value),
        found[1] and '; choose one with ' .. concat(found, ' or ') or '')
end

local function prepare(options)
   local templates = {}
   for i, folder in ipairs(options.path or {}) do
      if folder:find('[;?]') then
         fail("Lua cannot search the folder %s, since its name has a ';' or a '?'", folder)
      end
      templates[i] = ('%s/?.lua;%s/?/init.lua;'):format(folder, folder)
   end
   package.path = concat(templates) .. package.path
   local setup, problem = chunks.load(options.setup or '', '=(setup)', 't')
   if not setup then error(problem, 0) end
   setup()
end

---@class NetworkOptions
---@field field? string where the network is in a saved table, such as 'protos.rnn'
---@field dtype? 'f4'|'f8' numpy's code for the type to cast it to
---@field path? string[] folders in which `require` looks first
---@field setup? string Lua code that runs before the file is read
---@field inert? boolean let no function that is stored in the file run

---@param file string
---@param options NetworkOptions
---@return table network in evaluation mode
function load.network(file, options)
   prepare(options)
   local source, sawGpu = '<' .. file .. '>', nil
   local function read(base)
      local policy = classes.policy(base)
      function policy.finish(reader)
         sawGpu = reader.sawGpu
         if base.finish then base.finish(reader) end
      end
      return choose(files.fromPath(file, {policy = policy}), source, options)
   end
   local network = options.inert and require('_app.export.stored').disarm(read) or read(live)
   local dtype = options.dtype
   local kind = dtype and (dtype == 'f4' and kinds.Float or kinds.Double) or mixed.remedy(network)
   if kind then network:type(kind.tensorName) end
   network:evaluate()
   load.leftGpu[network] = sawGpu and true
   return network
end

---@param bytes string a network as `torch.serialize` gave it
---@param options NetworkOptions only `path` and `setup` apply
---@return table network
function load.serialized(bytes, options)
   prepare(options)
   local saved = files.fromString(bytes, {policy = classes.policy(live)})
   return choose(saved, 'the pickled network', {path = options.path})
end

return load
