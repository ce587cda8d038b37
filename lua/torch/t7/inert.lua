-- The policy that runs nothing from a file: objects and functions become records, whether or not
-- their classes exist, and no package is loaded.
local bodies = require 'torch.t7.bodies'
local format = require 'torch.t7.format'
local kinds = require '_tensor.kinds'
local packages = require 'torch.t7.packages'
local records = require 'torch.t7.records'
local repairs = require 'torch.t7.old.fields'
local upgrades = require 'torch.t7.upgrades'
local type = require('_host.userdata').type
local next, setmetatable, getmetatable = next, setmetatable, getmetatable

local MOST_SUSPECTS = 5

local function isOurs(name)
   return bodies.special[name] or upgrades[name] or packages.providing(name)
end

local function checkHoldsFields(reader, name)
   local channel = reader.channel
   local start = channel.device.at
   local tag = channel:readOne(kinds.Int)
   if tag ~= format.TABLE and (tag or not channel.binary) then
      reader.suspects = nil
      reader:refuse(start, ('the class <%s> at byte %.0f has its own binary layout, which only its '
         .. 'code can read, or the file is damaged'):format(format.printable(name), start))
   end
   channel.device:seek(start)
end

-- A class that writes more after its fields shows only when what follows makes no sense.
local function explain(reader)
   local suspects = reader.suspects
   if not suspects then return '' end
   return ('. One of these classes may have its own binary layout, which only its code can read: '
      .. '<%s>'):format(table.concat(suspects, '>, <', math.max(1, #suspects - MOST_SUSPECTS + 1)))
end

local function suspect(reader, name)
   name, reader.suspects = format.printable(name), reader.suspects or {}
   local suspects = reader.suspects
   if not suspects[name] then suspects[name], suspects[#suspects + 1] = true, name end
end

local function readRecord(reader, name, version, index, depth)
   local record = reader:remember(index, records.new('object', {class = name, version = version}))
   if not isOurs(name) then
      checkHoldsFields(reader, name)
      suspect(reader, name)
   end
   bodies.of(name).read(reader, record, depth)
   return record
end

local function readUpgraded(reader, name, version, index, depth)
   local record = readRecord(reader, name, version, index, depth)
   if reader.sawGpu then
      require('torch.t7.gpu.fields')(reader, name, record.fields, record.header)
   end
   local note = repairs[name] and repairs[name](record.fields)
   if note then reader:note(note) end
   if not upgrades[name] then
      if reader.policy.forTorch7 and name:find('^cudnn%.') then
         reader:note(format.printable(name) .. " stays: it is a program's own, and may need cudnn")
      end
      return record
   end
   local result = upgrades[name](record, reader)
   if result ~= record and type(result) == 'table' then
      -- What refers back to the object from inside it already holds the record.
      for key in next, record do record[key] = nil end
      for key, value in next, result do record[key] = value end
      setmetatable(record, getmetatable(result))
   end
   return reader:remember(index, result)
end

local function keepRecord(_, record) return record end

local function makeRecord(_, name, version, fields)
   return records.new('object', {class = name, version = version, fields = fields})
end

---@class InertOptions
---@field skipStorages? boolean give records for tensors and storages too, and read no elements
---@field progress? fun(position: integer) called every few megabytes
---@field upgrade? boolean|'data' turn GPU networks into ones that Torch7 runs on the CPU. With
---'data', grouped convolutions stay whole, and layers that have no equal stay as they are.

---@param options? InertOptions
---@return Policy
return function(options)
   options = options or {}
   return {
      object = options.upgrade and readUpgraded or readRecord, closure = keepRecord,
      skipStorages = options.skipStorages, progress = options.progress,
      wholeFile = true, explain = explain, inert = true, make = makeRecord,
      forTorch7 = options.upgrade == true, keepsUnequalled = options.upgrade == 'data',
   }
end
