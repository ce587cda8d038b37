-- The fence around kernels that another thread runs while Lua goes on.
--
-- A matrix product may open the backlog, and formulas, copies and products then join it in order.
-- It takes only floats and doubles that nothing outside can reach. Whatever else is about to touch
-- elements of those types settles it first: waits for all of it, and closes it.
-- A pointer therefore stays good across any operation but a product.
local rawtype = require('_host.userdata').rawtype
local band, rawget = bit.band, rawget

---`_backend/simd/deferral.lua` fills in `add` and `wait` before it first opens the backlog.
---@class Backlog
---@field isAllowed boolean only in a state that lasts as long as its process
---@field isOpen boolean
---@field add fun(plan: Plan, arguments: ffi.cdata*, argumentBytes: integer): boolean if it fits
---@field wait fun() until it is empty, which leaves it open
local backlog = {isAllowed = false, isOpen = false, add = false, wait = false}

backlog.LENGTH, backlog.MOST_OPERANDS = 128, 8

function backlog.settle()
   if backlog.isOpen then
      backlog.wait()
      backlog.isOpen = false
   end
end

---@param kind Kind of the elements that are about to be touched
function backlog.settleFor(kind)
   if backlog.isOpen and kind.floating then backlog.settle() end
end

-- Nothing tells when the collector frees a small storage, so the latest ones are kept alive.
local LAST_ANCHOR = 2 * backlog.LENGTH * backlog.MOST_OPERANDS - 1
local anchors = {at = 0}

---Whether an operand may join. Ask for each, just before adding the call.
---@param t Tensor
---@return boolean
function backlog.admits(t)
   local storage = t._storage
   if not (t._kind.floating and rawget(storage, '_data')) then return false end
   local owner = storage._owner
   if rawtype(owner) ~= 'cdata' then return owner and owner.capacity and not owner.isPinned end
   local at = band(anchors.at + 1, LAST_ANCHOR)
   anchors.at, anchors[at] = at, owner
   return true
end

---Makes the room that `admits` writes to.
function backlog.prepare()
   for at = 0, LAST_ANCHOR do anchors[at] = false end
end

return backlog
