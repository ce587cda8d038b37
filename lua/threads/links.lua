-- Tensors and storages that several states hold. Each state has an object of its own, linked to
-- one cell in Python. The elements are common memory; a change of shape or of memory is noted as
-- it happens, and passed on between jobs, so that no job sees a shape change under it.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local sharing = require('_host.python').module 'bridges.sharing'
local rawget, rawset, getmetatable, next = rawget, rawset, getmetatable, next
local kindOfStorage = kinds.ofStorageClass

---@class Link what a shared tensor or storage has in its field `_link`
---@field cell userdata
---@field version integer the revision that this state last took
---@field round? integer when it last looked
---@field isMaker? boolean the object began in this state
---@field isOwn? boolean this state has changed it since
---@field byJob? boolean a job chose the tensor's shape, or the storage's memory
---@field contested? boolean jobs have changed it without knowing of each other
local Link = {}
Link.__index = Link

local links = {}

---Set in the state of a worker.
links.inWorker = false

local peer = sharing.Peer()
local known = setmetatable({}, {__mode = 'v'})
local changed, round, storedBytes = {}, 0, 0

-- Noting changes -----------------------------------------------------------------------------

---@param object Tensor|Storage
function Link:change(object)
   changed[object], self.isOwn = true, true
end

---Called before a tensor is resized, even to the size that it has. A buffer that jobs size for
---themselves gets new memory in each, or they would write over each other once it is shared.
---@param t Tensor
---@param asResult? boolean an operation is about to write to it, perhaps in place
function Link:reuse(t, asResult)
   if not (links.inWorker and self.byJob) or asResult and not self.contested then return end
   local storage = t._storage
   local link = rawget(storage, '_link')
   if link and link.byJob and not changed[storage] and not rawget(storage, '_fixed') then
      memory.separate(storage)
      link:change(storage)
      self:change(t)
   end
end

-- Sending ------------------------------------------------------------------------------------

---@param object Tensor|Storage
---@return boolean shareable false if only this state can keep the memory alive
function links.canShare(object)
   local owner = (kindOfStorage[getmetatable(object)] and object or object._storage)._owner
   return not (type(owner) == 'table' and owner.anchor and not (owner.python or owner.base))
end

local function storageFields(storage, kind)
   local owner = memory.share(storage)
   return 'storage', kind.name, storage._address, storage._size, owner, rawget(storage, '_fixed'),
      rawget(storage, '_onGpu')
end

local function tensorFields(t)
   local storage, layout, extents = t._storage, t._layout, {}
   for d = 1, layout.dim do
      extents[2 * d - 1], extents[2 * d] = layout.size[d], layout.stride[d]
   end
   local cell = storage ~= t._kind.nothing and links.cellOf(storage)
   return 'tensor', t._kind.name, cell, t._offset, unpack(extents)
end

---What `links.build` makes a tensor from. Its storage, if it has one, becomes shared.
---@type fun(t: Tensor): ...
links.tensorFields = tensorFields

local function fieldsOf(object)
   local kind = kindOfStorage[getmetatable(object)]
   if not kind then return tensorFields(object) end
   if links.canShare(object) then return storageFields(object, kind) end
   return storageFields(memory.storage(kind, object._size):copy(object), kind)
end

local function attach(object, id, link)
   known[id] = rawset(object, '_link', setmetatable(link, Link))
   if rawget(object, '_struct') then require('_tensor.mirrors').follow(object) end
end

---Shares a tensor or a storage, if it is not shared yet.
---@param object Tensor|Storage
---@return userdata cell
function links.cellOf(object)
   if not rawget(object, '_link') then
      local cell, id = sharing.create(peer, fieldsOf(object))
      local byJob = links.inWorker and kindOfStorage[getmetatable(object)] ~= nil
      attach(object, id, {cell = cell, version = 0, isMaker = true, byJob = byJob})
   end
   return object._link.cell
end

---@param object Tensor|Storage
---@return userdata ticket for `links.receive`, which also accepts a cell
function links.send(object)
   return sharing.Ticket(links.cellOf(object))
end

local function propose(changes, ofStorages)
   for object in next, changed do
      local link = object._link
      if (kindOfStorage[getmetatable(object)] ~= nil) == ofStorages then
         changes = sharing.propose(changes, peer, link.cell, link.version, fieldsOf(object))
         link.byJob = links.inWorker and (ofStorages or not link.isMaker)
      end
   end
   return changes
end

---@return userdata? changes what this state has done since the last call, for `links.update`
function links.takeChanges()
   local mirrors = package.loaded['_tensor.mirrors']
   if mirrors then mirrors.noticeChanges() end
   if next(changed) == nil then return nil end
   -- Storages come first, so that no thread finds a tensor that has outgrown its own.
   local changes = propose(propose(nil, true), false)
   changed = {}
   return changes
end

---Lets other states know what this one has changed.
function links.publish()
   local changes = links.takeChanges()
   if changes then sharing.commit(changes) end
end

---Counts memory that a shared container holds, since any state's garbage may be keeping it.
---@param bytes number
function links.weigh(bytes)
   storedBytes = storedBytes + bytes
end

-- Receiving ----------------------------------------------------------------------------------

local BUILDERS = {}

function BUILDERS.storage(storage, kind, address, size, owner, fixed, onGpu)
   memory.pressure(size * kind.bytes)
   local fresh = memory.borrow(kind, address, size, {python = owner}, fixed)
   if not storage then return rawset(fresh, '_onGpu', onGpu) end
   memory.assign(storage, kind, address, size, fresh._owner)
   return storage
end

function BUILDERS.tensor(t, kind, cell, offset, ...)
   local extents, sizes, strides = {...}, {}, {}
   for d = 1, #extents / 2 do sizes[d], strides[d] = extents[2 * d - 1], extents[2 * d] end
   local storage, layout = cell and links.receive(cell) or kind.nothing, layouts.new(sizes, strides)
   -- Two jobs may have grown one storage, and the later by less.
   if cell and layout.count > 0 and offset + layout.reach > storage._size
      and storage._link.contested then
      memory.resize(storage, offset + layout.reach)
   end
   t = t or tensor.empty(kind)
   t._storage, t._offset, t._layout = storage, offset, layout
   return t
end

---A new object with these fields, which is not linked.
---@param sort 'tensor'|'storage'
---@param name string of its kind
---@param ... any
---@return Tensor|Storage
function links.build(sort, name, ...) return BUILDERS[sort](nil, kinds[name], ...) end

local function adopt(object, link, asked, version, contested, byMe, byWorker, isMaker, byMaker,
                     sort, name, ...)
   link.contested, link.isMaker = contested, isMaker
   if object and version == link.version then return object end
   -- A worker keeps its own later changes, and the buffer that it sized while others did too.
   if link.isOwn and (byMe or contested and links.inWorker and not asked) then return object end
   link.version, link.isOwn = version, false
   link.byJob = byWorker and (sort == 'storage' or not byMaker)
   return BUILDERS[sort](object, kinds[name], ...)
end

---@param ticket userdata
---@return Tensor|Storage object the same one each time, for as long as it lives
function links.receive(ticket)
   local cell, id = sharing.identify(ticket)
   local object = known[id]
   local link = object and object._link or {cell = cell}
   if link.round == round or changed[object] then return object end
   local current = adopt(object, link, true, sharing.read(peer, ticket))
   link.round = round
   if not object then attach(current, id, link) end
   return current
end

---Brings this state's tensors and storages up to date.
---@param changes? userdata those of a job that is being collected
function links.update(changes)
   links.publish()
   if changes then sharing.commit(changes) end
   round = round + 1
   for id in sharing.next_stale, peer do
      local object = known[id]
      if object then adopt(object, object._link, false, sharing.read(peer, object._link.cell)) end
   end
   local bytes = sharing.exchange_weight(peer, storedBytes)
   storedBytes = 0
   memory.pressure(bytes)
end

return links
