-- What to load in place of a class that does not exist here, by the name that the file gives it.
-- An upgrade receives the object as a record whose fields are loaded. It returns that record,
-- with another `class` and whatever else must change, or any other value. Every reference to the
-- object then yields the result.
local format = require 'torch.t7.format'
local type = require('_host.userdata').type
local setmetatable = setmetatable

-- Torch7 would rewrite the fields of these classes if they had an earlier version.
local function versionOf(class)
   return (class:find('BatchNormalization$') or class == 'nn.VolumetricMaxPooling') and 2 or 1
end

local function refuse(reader, record, reason)
   local position = reader.channel.device.at
   reader:refuse(position, ('the layer <%s> that ends at byte %.0f %s'):format(
      format.printable(record.class), position, reason))
end

local function partsFor(fields, reader)
   return require('torch.t7.gpu.parts')(fields, function(class, own)
      return reader.policy.make(reader, class, versionOf(class), own)
   end)
end

local function fromRecurrent(record, reader)
   require('torch.t7.gpu.recurrent').adapt(record.fields)
   if reader.policy.forTorch7 then
      reader:note(record.class .. ' stays: it runs on the CPU here, but in Torch7 it needs cudnn')
   end
   return record
end

local function unequalled(record, reader)
   if reader.policy.keepsUnequalled then return record end
   refuse(reader, record, 'has no equal in nn, so it cannot run without a GPU; '
      .. 'mkltorch_lua.load and `t7 convert` to .npz can still read its weights')
end

local function fromCudnn(record, reader)
   local equal, policy = require('torch.t7.gpu.cudnn')[record.class:match('%.(.*)')], reader.policy
   reader:note('cudnn layers became their nn equals')
   local portable, fields = require 'torch.t7.gpu.portable', record.fields
   local parts = partsFor(fields, reader)
   local network = policy.forTorch7 and portable.overImages(equal, fields, parts)
   equal.adapt(fields, parts)
   network = network or portable.padded(equal, fields, parts)
   if policy.forTorch7 and not network then
      if not portable.possible(equal, fields) then
         refuse(reader, record, "rounds up or leaves out its padding, which Torch7's nn cannot do")
      end
      network = portable.ungrouped(equal, fields, parts)
      local caveat = portable.caveat(equal, fields)
      if caveat then reader:note(record.class .. ': ' .. caveat) end
   end
   if equal.trait and not policy.forTorch7 then fields[equal.trait] = true end
   record.class, record.version = equal.class, versionOf(equal.class)
   return network or record
end

local function fromOtherPackage(record, reader)
   local parts, policy = partsFor(record.fields, reader), reader.policy
   function parts.convolution(fields)
      local equal = require('torch.t7.gpu.cudnn').SpatialConvolution
      return policy.forTorch7 and require('torch.t7.gpu.portable').ungrouped(equal, fields, parts)
         or parts.module(equal.class, fields)
   end
   local module, reason = require('torch.t7.gpu.others')[record.class](record.fields, parts)
   if not module then
      if policy.keepsUnequalled then return record end
      refuse(reader, record, reason)
   end
   reader:note(record.class .. ' became its nn equal' .. (reason and ', ' .. reason or ''))
   return module
end

local function fromRemovedClass(record, reader)
   local equal = require('torch.t7.old.classes')[record.class]
   local module, reason = equal(record.fields, partsFor(record.fields, reader))
   return module or refuse(reader, record, reason)
end

local function firstReplica(record, reader)
   local modules = record.fields.modules
   local replica = type(modules) == 'table' and modules[1]
   if type(replica) ~= 'table' then refuse(reader, record, 'holds no module') end
   reader:note(record.class .. ' became its first replica')
   return replica
end

-- How a layer drove the GPU. It is dropped with its owner.
local function discard() return {} end

---@type table<string, fun(record: ObjectRecord, reader: Reader): any>
local upgrades = {
   ['cudnn.SpatialDivisiveNormalization'] = unequalled,
   ['nn.DataParallelTable'] = firstReplica,
   ['nn.DataParallel'] = firstReplica,
   ['nn.OneBitDataParallel'] = firstReplica,
   ['nn.OneBitQuantization'] = discard,
   ['nn.CuBLASWrapper'] = discard,
   ['nn.FFTWrapper'] = discard,
   ['nn.DataParallelTable.Basic'] = discard,
   ['nn.DataParallelTable.Threads'] = discard,
}

-- Programs put classes of their own in `cudnn` too. Those are unknown, like any other.
local function forCudnn(name)
   return require('torch.t7.gpu.recurrent').classes[name] and fromRecurrent
      or require('torch.t7.gpu.cudnn')[name:match('%.(.*)')] and fromCudnn
end

return setmetatable(upgrades, {__index = function(_, name)
   return name:find('^cudnn%.') and forCudnn(name)
      or require('torch.t7.old.classes')[name] and fromRemovedClass
      or require('torch.t7.gpu.others')[name] and fromOtherPackage
end})
