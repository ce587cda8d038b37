-- `cutorch` on the pretend devices, where all work is finished by the time a call returns.
local arguments = require 'torch.arguments'
local device = require '_app.cuda.device'
local ffi = require 'ffi'
local random = require '_app.cuda.random'
local system = require '_host.system'
local torch = require 'torch'
local fail = require('_host.errors').fail
local pairs, setmetatable = pairs, setmetatable

require '_app.cuda.types'
require '_app.cuda.operations'
require '_app.cuda.modules'
require '_app.cuda.parallel'
if not require('_host.settings').isWorker then require '_app.cuda.cores' end

-- Extensions declare their GPU routines beside those for the CPU.
ffi.cdef 'typedef struct THCState THCState;'
for name in ('Byte Char Short Int Long Float Double Half'):gmatch('%a+') do
   local cuda = name == 'Float' and '' or name
   ffi.cdef(('typedef TH%sTensor THCuda%sTensor; typedef TH%sStorage THCuda%sStorage;')
      :format(name, cuda, name, cuda))
end

local cutorch = {hasHalf = true}
_G.cutorch = cutorch

-- Devices ------------------------------------------------------------------------------------

local function checkDevice(id, caller)
   id = arguments.integer(id, caller .. ': the device')
   if id < 1 then fail('%s: devices are numbered from 1, got %s', caller, id) end
   return id
end

function cutorch.setDevice(id) device.select(checkDevice(id, 'cutorch.setDevice')) end
function cutorch.getDevice() return device.current end

function cutorch.withDevice(id, action)
   return device.using(checkDevice(id, 'cutorch.withDevice'), action)
end

for name, answer in pairs{
   getDeviceCount = device.count, getDriverVersion = 8000, getRuntimeVersion = 8000,
   getPeerToPeerAccess = true, getKernelPeerToPeerAccess = false, isCachingAllocatorEnabled = false,
   hasHalfInstructions = false, hasFastHalfInstructions = false,
} do
   cutorch[name] = function() return answer end
end

---@return number free bytes of the machine's memory
---@return number total
function cutorch.getMemoryUsage()
   return system.memory()
end

function cutorch.getDeviceProperties(id)
   checkDevice(id, 'cutorch.getDeviceProperties')
   local free, total = cutorch.getMemoryUsage()
   return {
      name = 'CPU (--cuda-on-cpu)', major = 3, minor = 5, freeGlobalMem = free,
      totalGlobalMem = total, multiProcessorCount = torch.getnumthreads(), warpSize = 32,
      maxThreadsPerBlock = 1024,
   }
end

-- Streams and handles ------------------------------------------------------------------------

local function nothingToDo() end

for name in ([[synchronize synchronizeAll streamSynchronize streamWaitFor streamWaitForMultiDevice
   streamBarrier streamBarrierMultiDevice deviceReset setPeerToPeerAccess setKernelPeerToPeerAccess
   setHeapTracking]]):gmatch('%S+') do
   cutorch[name] = nothingToDo
end

cutorch.Event = setmetatable({}, {__call = function() return {waitOn = nothingToDo} end})

for noun, first in pairs{Stream = 0, BlasHandle = 1} do
   local reserved, current = first, first
   cutorch['reserve' .. noun .. 's'] = function(count)
      reserved = math.max(reserved, arguments.integer(count, 'the number to reserve'))
   end
   cutorch['getNum' .. noun .. 's'] = function() return reserved end
   cutorch['get' .. noun] = function() return current end
   cutorch['set' .. noun] = function(id)
      id = arguments.integer(id, 'cutorch.set' .. noun .. ': the number')
      if id < first or id > reserved then fail('cutorch.set%s: %d is not reserved', noun, id) end
      current = id
   end
end

function cutorch.setDefaultStream() cutorch.setStream(0) end

-- Random numbers -----------------------------------------------------------------------------

function cutorch.seed()
   local seed = torch.seed(torch.Generator())
   random.manualSeed(seed)
   return seed
end

function cutorch.initialSeed() return torch.initialSeed(random.generator()) end
function cutorch.getRNGState() return torch.getRNGState(random.generator()) end
function cutorch.setRNGState(state) torch.setRNGState(random.generator(), state) end
function cutorch.manualSeed(seed) random.manualSeed(seed) end

function cutorch.manualSeedAll(seed)
   for id = 1, device.count do device.using(id, random.manualSeed, seed) end
end

function cutorch.seedAll()
   local seed = cutorch.seed()
   cutorch.manualSeedAll(seed)
   return seed
end

-- Host memory needs no pinning -----------------------------------------------------------------

for name, class in pairs{
   CudaHost = 'Float', CudaHostFloat = 'Float', CudaHostHalf = 'Float', CudaHostDouble = 'Double',
   CudaHostLong = 'Long', CudaHostInt = 'Int', CudaHostByte = 'Byte',
} do
   cutorch['create' .. name .. 'Tensor'] = device.constructor(torch[class .. 'Tensor'].new)
end

return cutorch
