-- Fetches a container's tables into the cache before a pass over them.
--
-- A recurrent network has a clone for each step, so each has left the cache when its turn comes
-- again. A pass over small tensors would then mostly wait for one table after another.
local apart = require '_host.apart'
local prefetch = require '_ops.prefetch'
local kindOf = require('_tensor').kindOf
local now = require('_host.system').monotonic
local rawtype = require('_host.userdata').rawtype
local next, rawget, min = next, rawget, math.min

local warmth = {}

-- A container is cold once this many modules have run since it did, and this long has passed.
-- Any sooner, a cache still has it, and fetching it would only add to the time.
local COLD_MODULES, COLD_SECONDS = 256, 0.001
-- Its tables are listed at this cold pass, and then ever more seldom, since layers replace some.
local FIRST_LISTING, BACK_OFF, LONGEST_WAIT = 4, 16, 1024
-- More tables, those of about 3,500 modules, would push each other out of the largest cache.
local MOST_TABLES, MOST_ENTRIES = 2 ^ 16, 16

local states, modulesRun = setmetatable({}, {__mode = 'k'}), 0

---@class Listing the tables that a pass reads
local Listing = {}
Listing.__index = Listing

---@param value any
---@return boolean isListed only a table is, and only while there is room
function Listing:add(value)
   if rawtype(value) ~= 'table' or self.count == MOST_TABLES then return false end
   self.count = self.count + 1
   self.tables[self.count] = value
   return true
end

function Listing:addTensor(value)
   return kindOf(value) and self:add(value) and self:add(value._storage)
end

---@param value any a tensor or a list of them
function Listing:addBuffer(value)
   if self:addTensor(value) or not self:add(value) then return end
   for i = 1, min(#value, MOST_ENTRIES) do self:addTensor(rawget(value, i)) end
end

function Listing:addFields(module)
   for key, value in next, module do
      local add = (key == 'output' or key == 'gradInput') and self.addBuffer or self.addTensor
      add(self, value)
   end
end

function Listing:addModules(container)
   local waiting = {container}
   for _, module in ipairs(waiting) do
      local children = rawget(module, 'modules')
      self:addFields(module)
      for i = 1, self:add(children) and #children or 0 do
         local child = rawget(children, i)
         -- One with a state fetches its own.
         if self:add(child) and not self:add(states[child]) then waiting[#waiting + 1] = child end
      end
   end
end

-- No two modules are alike enough to repay compiling.
for _, method in next, Listing do
   if method ~= Listing then jit.off(method) end
end

local plan = apart(function(container, addOwn)
   local listing = setmetatable({tables = {container}, count = 1}, Listing)
   listing:addModules(container)
   if addOwn then addOwn(container, listing) end
   return prefetch.plan(listing.tables)
end)

local function warm(container, state, addOwn)
   local time, passes = now(), state.coldPasses + 1
   local waited = time - state.time
   state.time = time
   if waited < COLD_SECONDS then return end
   state.coldPasses = passes
   if passes >= state.listAt then
      state.listAt = min(passes * BACK_OFF, passes + LONGEST_WAIT)
      state.plan = plan(container, addOwn)
   end
   if state.plan then prefetch.run(state.plan) end
end

---Call it as a pass begins.
---@param container table
---@param size integer how many modules the pass runs
---@param addOwn? fun(container: table, listing: Listing) for tables that `modules` does not lead to
function warmth.enter(container, size, addOwn)
   local state = states[container]
   if not state then
      state = {ranAt = modulesRun, time = 0, coldPasses = 0, listAt = FIRST_LISTING, plan = false}
      states[container] = state
   end
   modulesRun = modulesRun + size
   local age = modulesRun - state.ranAt
   state.ranAt = modulesRun
   if age >= COLD_MODULES then warm(container, state, addOwn) end
end

return warmth
