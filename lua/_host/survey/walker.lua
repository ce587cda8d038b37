-- Reads another state's heap, and writes nothing to it. It runs in a bare state of its own, so the
-- other stands quite still meanwhile: no hook, finaliser or event of the compiler can move a table.
--
-- The other's collector has marked its heap and gone no further. So each older object is black,
-- each newer one is white, and the collector has lists of the older ones that were written since.
-- A white object that those lists do not lead to is garbage.
--
-- Addresses travel as numbers, since a pointer that is held across a loop must be allocated.
local ffi = require 'ffi'
local newTable = require 'table.new'
local bnot, rshift, band, bor = bit.bnot, bit.rshift, bit.band, bit.bor
local cast, abs, min, tonumber = ffi.cast, math.abs, math.min, tonumber

-- The fields that matter, in the builds that `init.lua` admits.
ffi.cdef((([[
typedef int64_t Address;
typedef union { int64_t bits; struct { int32_t low, high; }; } Value;
typedef struct { Value value, key; Address chain; } Node;
typedef struct { HEADER Address other, listed; } Object;
typedef struct { HEADER Address array, listed, metatable, nodes; int32_t length, mask; } Table;
typedef struct { HEADER Address before, after; Value *value; } Upvalue;
typedef struct {
   HEADER uint8_t builtin, count; Address environment, listed, code;
   union { Upvalue *upvalues[1]; struct { Address address; Value values[1]; }; };
} Function;
typedef struct {
   HEADER uint8_t kind;
   Address environment, bytes, metatable, padding, stream, others[6], metatablesOfBuffer;
} Userdata;
typedef struct {
   Address allocator[2]; uint64_t bytes, dueAt; uint8_t white, phase;
   Address all, swept, gray, written, weak, strings[14]; Object *main; Address scratch[11];
   Upvalue open[1]; Address hooks[13], roots[38], finalisers;
} Globals;
typedef struct {
   HEADER Globals *globals; Address listed, base, top, last, bottom, open, environment;
} Thread;
]]):gsub('HEADER', 'Address next; uint8_t colour, type;')))

local function viewer(name)
   local pointer = ffi.typeof(name .. ' *')
   return function(address) return (cast(pointer, address)) end
end
local asValues, asNodes, asObject = viewer 'Value', viewer 'Node', viewer 'Object'
local asTable, asFunction, asUpvalue = viewer 'Table', viewer 'Function', viewer 'Upvalue'
local asUserdata, asThread = viewer 'Userdata', viewer 'Thread'

local NIL, THREAD, FUNCTION, CDATA, TABLE, NUMBER = 0, 6, 8, 10, 11, 13
local MARKING, FINALISED, FILE, BUFFER, ROOTS = 1, 8, 1, 3, 38
local VALUE_BYTES, ADDRESS_BITS = 8, 0x7fffffffffffLL
local OLD, REACHABLE, GARBAGE, FAILED = 0, 1, 2, -1
-- This bounds the time and memory of a walk.
local MOST_QUEUED = 100000

local function addressOf(pointer) return (tonumber(cast('Address', pointer))) end

-- The loops over values have no branches, each of which would be mispredicted and compiled apart.
-- A value that leads nowhere is turned into an object that is not white. Strings hold nothing, and
-- each white userdata is a root.
local types = ffi.new('struct { Address mask[14], instead[14]; Object nothing[1]; }')
for type = NIL, NUMBER do types.instead[type] = addressOf(types.nothing) end
for _, type in ipairs{THREAD, FUNCTION, CDATA, TABLE} do
   types.mask[type], types.instead[type] = ADDRESS_BITS, 0
end

local function typeOf(value) return (min(rshift(bnot(value.high), 15), NUMBER)) end

local function objectIn(value, type)
   return band(value.bits, types.mask[type]) + types.instead[type]
end

-- The key of a nil may have been freed.
local function keyIn(node)
   return (objectIn(node.key, typeOf(node.key) * min(typeOf(node.value), 1)))
end

local function whiteness(object)
   local colour = asObject(object).colour
   return (band(bor(colour, rshift(colour, 1)), 1))
end

-- White objects, as often as they are met.
local queue = ffi.new('struct { int32_t count; Address objects[?]; }', MOST_QUEUED + 1)

local function push(object)
   local count = queue.count
   queue.objects[count], queue.count = object, min(count + whiteness(object), MOST_QUEUED)
end

local function follow(value) push(objectIn(value, typeOf(value))) end

local function followAll(values, count)
   for i = 0, count - 1 do follow(asValues(values)[i]) end
end

-- A script can take a key or a value out of a weak table, so those count as strong.
local function scanTable(object)
   local nodes = tonumber(asTable(object).nodes)
   if asTable(object).metatable ~= 0 then push(asTable(object).metatable) end
   followAll(tonumber(asTable(object).array), asTable(object).length)
   for i = 0, asTable(object).mask do
      local node = asNodes(nodes)[i]
      follow(node.value)
      push(keyIn(node))
   end
end

local function scanFunction(object)
   local count = asFunction(object).count
   push(asFunction(object).environment)
   if asFunction(object).builtin ~= 0 then
      followAll(addressOf(asFunction(object).values), count)
   else
      for i = 0, count - 1 do follow(asFunction(object).upvalues[i].value) end
   end
end

local function scanThread(object)
   local thread = asThread(object)
   push(thread.environment)
   followAll(tonumber(thread.bottom), tonumber(thread.top - thread.bottom) / VALUE_BYTES)
end

-- Prototypes and traces are passed over: they hold nothing that running code cannot also reach.
local function scan(object)
   local type = asObject(object).type
   if type == TABLE then
      scanTable(object)
   elseif type == FUNCTION then
      scanFunction(object)
   elseif type == THREAD then
      scanThread(object)
   end
end

local function scanList(first, seen)
   local object = tonumber(first)
   while object ~= 0 do
      if not seen[object] then scan(object) end
      object = tonumber(asObject(object).listed)
   end
end

-- A finaliser may yet use whatever an unreachable userdata holds. Returns how many may yet run.
local function scanUserdata(first)
   local object, count = tonumber(first), 0
   while object ~= 0 do
      local userdata = asUserdata(object)
      if whiteness(object) == 1 then
         local isClosed = userdata.kind == FILE and userdata.stream == 0
         if band(userdata.colour, FINALISED) == 0 and not isClosed then count = count + 1 end
         push(userdata.environment)
         if userdata.metatable ~= 0 then push(userdata.metatable) end
         if userdata.kind == BUFFER and userdata.metatablesOfBuffer ~= 0 then
            push(userdata.metatablesOfBuffer)
         end
      end
      object = tonumber(userdata.next)
   end
   return count
end

-- The table of `ffi.gc` does not keep its keys. Returns how many are white, with a finaliser other
-- than the one given.
local function scanFinalisers(object, familiar)
   local nodes, count = tonumber(asTable(object).nodes), 0
   for i = 0, asTable(object).mask do
      local node = asNodes(nodes)[i]
      local finaliser = objectIn(node.value, typeOf(node.value))
      push(finaliser)
      count = count + whiteness(keyIn(node)) * min(abs(tonumber(finaliser) - familiar), 1)
   end
   return count
end

local function scanRoots(globals, seen)
   for i = 0, ROOTS - 1 do
      if globals.roots[i] ~= 0 then push(globals.roots[i]) end
   end
   for _, list in ipairs{globals.gray, globals.written, globals.weak} do scanList(list, seen) end
   local upvalue, head = tonumber(globals.open[0].after), addressOf(globals.open)
   while upvalue ~= head do
      follow(asUpvalue(upvalue).value)
      upvalue = tonumber(asUpvalue(upvalue).after)
   end
end

local function scanQueue(seen)
   local scanned = 0
   while scanned < queue.count and queue.count < MOST_QUEUED do
      local object = tonumber(queue.objects[scanned])
      scanned = scanned + 1
      if not seen[object] then
         seen[object] = true
         scan(object)
      end
   end
end

local function judge(thread, list, count, finaliser, verdicts)
   local globals, seen = asThread(thread).globals, newTable(0, queue.count)
   if globals.phase ~= MARKING then return FAILED end
   local finalisers = tonumber(globals.finalisers)
   seen[list], seen[finalisers], queue.count = true, true, 0
   push(thread)
   scanRoots(globals, seen)
   local finalisable = scanUserdata(globals.main.next) + scanFinalisers(finalisers, finaliser)
   scanQueue(seen)
   for i = 1, count do
      local value = asValues(asTable(list).array)[i]
      local object = tonumber(objectIn(value, typeOf(value)))
      verdicts[i] = whiteness(object) == 0 and OLD or seen[object] and REACHABLE or GARBAGE
   end
   return queue.count < MOST_QUEUED and finalisable or FAILED
end

local function countGray(thread, most)
   local globals = asThread(thread).globals
   if globals.phase ~= MARKING then return FAILED end
   local object, count = tonumber(globals.gray), 0
   while object ~= 0 and count < most do
      object, count = tonumber(asObject(object).listed), count + 1
   end
   return count
end

local function dueAt(thread) return tonumber(asThread(thread).globals.dueAt) end

-- An error, such as a lack of memory, must not leave a callback.
local function judgeIfPossible(...)
   local ok, result = pcall(judge, ...)
   return ok and result or FAILED
end

return addressOf(cast('int (*)(double, double, int, double, uint8_t *)', judgeIfPossible)),
   addressOf(cast('int (*)(double, int)', countGray)), addressOf(cast('double (*)(double)', dueAt))
