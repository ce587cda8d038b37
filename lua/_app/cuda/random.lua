-- Each device's own generator. Draws on a device leave the CPU's stream where it was.
local bit = require 'bit'
local device = require '_app.cuda.device'
local torch = require 'torch'
local number = require('_host.arguments').number
local pcall, error = pcall, error

local random = {}

local generators = {}

-- Programs give both generators one seed, and their streams must still be unrelated.
local SCRAMBLE = 0x5bd1e995

---@param seed number
function random.manualSeed(seed)
   local generator = torch.Generator()
   seed = number('manualSeed', 1, seed)
   torch.manualSeed(generator, seed)
   torch.manualSeed(generator, bit.bxor(seed % 2 ^ 32, SCRAMBLE) % 2 ^ 32)
   generator._state.seed, generators[device.current] = seed, generator
end

---Unless the program seeds it, it starts from the CPU's seed, so that seeded runs repeat.
---@return table generator
function random.generator()
   local id = device.current
   if not generators[id] then random.manualSeed(torch.initialSeed() + id - 1) end
   return generators[id]
end

local function restore(host, succeeded, ...)
   torch._gen = host
   if not succeeded then error((...), 0) end
   return ...
end

---Calls a function with the device's generator as the default one.
---@param action function
---@return any ...
function random.drawing(action, ...)
   local host = torch._gen
   torch._gen = random.generator()
   return restore(host, pcall(action, ...))
end

return random
