-- Containers that several threads hold. When one first goes to another thread its contents move
-- to Python, for good, and every state reaches them there.
local elements = require 'tds.elements'
local kinds = require '_tensor.kinds'
local links = require 'threads.links'
local parcels = require 'threads.parcels'
local torch = require 'torch'
local containers = require('_host.python').module 'bridges.containers'
local rawtype = require('_host.userdata').rawtype
local STATE, getmetatable, next = elements.STATE, getmetatable, next

local shared = {}

local ENTRY_BYTES, SERIALIZATION = 100, 'threads.sharedserialize'
local IS_CONTAINER = {['tds.Hash'] = true, ['tds.Vec'] = true}
-- Python takes true for the key 1, and is given -0 as 0.
local BOOLEAN_KEYS = {[true] = containers.Box('plain', true),
                      [false] = containers.Box('plain', false)}
local NEGATIVE_ZERO = containers.Box('negative zero', nil)
local known = setmetatable({}, {__mode = 'v'})

-- Values -------------------------------------------------------------------------------------

local function encode(value, toBox)
   local given = rawtype(value)
   if given == 'string' then links.weigh(#value) end
   if given ~= 'table' then return value == 0 and 1 / value < 0 and NEGATIVE_ZERO or value end
   if IS_CONTAINER[torch.typename(value)] then return toBox(value) end
   local class = getmetatable(value)
   local kind = kinds.ofTensorClass[class] or kinds.ofStorageClass[class]
   if not kind then return containers.Box('parcel', parcels.pack(SERIALIZATION, value)) end
   links.weigh((kinds.ofTensorClass[class] and value._storage or value)._size * kind.bytes)
   return containers.Box('array', links.cellOf(value))
end

local function encodeKey(key, toBox)
   if key == 0 then return 0 end
   return BOOLEAN_KEYS[key] or encode(key, toBox)
end

local function stored(value)
   links.weigh(ENTRY_BYTES)
   if rawtype(value) == 'table' then links.publish() end
   return encode(value, shared.send)
end

local function decode(value)
   if rawtype(value) ~= 'userdata' then return value end
   return shared.receive(value)
end

-- What a container's state can do, as in `tds.hash` and `tds.vec` ---------------------------

local Hash, Vec = {}, {}
Hash.__index, Vec.__index = Hash, Vec

function Hash:size() return containers.size(self.content) end

function Hash:get(key)
   return decode(containers.look_up(self.content, encodeKey(key, shared.send)))
end

function Hash:set(key, value)
   containers.assign(self.content, encodeKey(key, shared.send), stored(value))
end

function Hash:walk()
   local walker = containers.walk(self.content)
   return function()
      local key, value = containers.step(walker)
      return decode(key), decode(value)
   end
end

function Hash:take(private, toBox)
   local keys, values, count = {}, {}, 0
   for key, value in private:walk() do
      count = count + 1
      keys[count], values[count] = encodeKey(key, toBox), encode(value, toBox)
   end
   containers.fill_hash(self.content, keys, values)
end

Vec.size = Hash.size

function Vec:get(index) return decode(containers.item(self.content, index)) end
function Vec:set(index, value) containers.put(self.content, index, stored(value)) end
function Vec:insert(index, value) containers.insert(self.content, index, stored(value)) end
function Vec:remove(index) containers.remove(self.content, index) end
function Vec:resize(size) containers.resize(self.content, size) end

function Vec:replace(values, count, toBox)
   local encoded = {}
   for index, value in next, values do encoded[index] = encode(value, toBox or shared.send) end
   containers.fill_vec(self.content, count, encoded)
end

function Vec:take(private, toBox) self:replace(private.values, private.count, toBox) end

-- Crossing -----------------------------------------------------------------------------------

local function newState(sort, box, content, id)
   return setmetatable({box = box, content = content, id = id}, sort == 'tds.Hash' and Hash or Vec)
end

---Shares a container and those inside it, unless it is shared already.
---@param root table
---@return userdata box for `shared.receive`
function shared.send(root)
   if root[STATE].box then return root[STATE].box end
   local found, states = {}, {}
   local function toBox(container)
      local state = states[container] or container[STATE]
      if state.box then return state.box end
      local sort = torch.typename(container)
      found[#found + 1], states[container] = container, newState(sort, containers.create(sort))
      return states[container].box
   end
   toBox(root)
   links.publish()
   -- The list grows as it is read, so that deep nesting needs no deep recursion.
   for _, container in ipairs(found) do
      links.weigh(ENTRY_BYTES * container[STATE]:size())
      states[container]:take(container[STATE], toBox)
   end
   for container, state in next, states do
      container[STATE].successor = state
      container[STATE], known[state.id] = state, container
   end
   return root[STATE].box
end

---@param box userdata
---@return any value
function shared.receive(box)
   local sort, content, id = containers.unbox(box)
   if sort == 'array' then return links.receive(content) end
   if sort == 'plain' then return content end
   if sort == 'negative zero' then return -1 / math.huge end
   if sort == 'parcel' then return parcels.unpack(SERIALIZATION, content) end
   local container = known[id]
   if not container then
      container = require(sort == 'tds.Hash' and 'tds.hash' or 'tds.vec')()
      container[STATE], known[id] = newState(sort, box, content, id), container
   end
   return container
end

return shared
