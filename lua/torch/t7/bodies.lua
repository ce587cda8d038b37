-- Reads and writes object records. Most classes store one table of fields; those that store
-- something else are listed here, so that they can be read without their code.

local kinds = require '_tensor.kinds'

local bodies = {}

local Long, Char = kinds.Long, kinds.Char
local GENERATOR_BYTES = 5048

---@class Body
---@field read fun(reader: Reader, record: ObjectRecord, depth: integer)
---@field write fun(writer: Writer, record: ObjectRecord, depth: integer)

local plain = {}

function plain.read(reader, record, depth)
   record.fields = reader:fields(record.class, depth)
end

function plain.write(writer, record, depth)
   writer:value(record.fields, depth + 1, record.class)
end

local function headed(sinceVersion)
   return {
      read = function(reader, record, depth)
         if record.version >= sinceVersion then record.header = reader:value(depth + 1) end
         plain.read(reader, record, depth)
      end,
      write = function(writer, record, depth)
         if record.version >= sinceVersion then writer:value(record.header, depth + 1, false) end
         plain.write(writer, record, depth)
      end,
   }
end

local hash = {}

function hash.read(reader, record, depth)
   record.fields = reader:entries({}, Long, depth)
end

function hash.write(writer, record, depth)
   writer:entries(record.fields, depth, nil, Long)
end

-- A vector may hold nil, so its header is its length.
local vector = {}

function vector.read(reader, record, depth)
   record.header, record.fields = reader:count(Long, 2, 'elements'), {}
   for i = 1, record.header do record.fields[i] = reader:value(depth + 1) end
end

function vector.write(writer, record, depth)
   writer.channel:writeOne(Long, record.header)
   for i = 1, record.header do writer:value(record.fields[i], depth + 1, i) end
end

local counter = {}

function counter.read(reader, record)
   record.fields = {value = reader:number(Long)}
end

function counter.write(writer, record)
   writer.channel:writeOne(Long, record.fields.value)
end

local generator = {}

function generator.read(reader, record)
   record.fields = {state = reader.channel:readString(GENERATOR_BYTES)}
   reader:checkRead(#record.fields.state, GENERATOR_BYTES)
end

function generator.write(writer, record)
   writer.channel:write(Char, record.fields.state, #record.fields.state)
end

local wrapper = {}

function wrapper.read(reader, record, depth)
   record.fields = {tensor = reader:value(depth + 1)}
end

function wrapper.write(writer, record, depth)
   writer:value(record.fields.tensor, depth + 1, false)
end

---@type table<string, Body>
bodies.special = {
   ['nn.GPU'] = headed(0),
   ['nn.DataParallelTable'] = headed(2),
   ['tds.Hash'] = hash,
   ['tds_hash'] = hash,
   ['tds.Vec'] = vector,
   ['tds.AtomicCounter'] = counter,
   ['torch.Generator'] = generator,
   ['torch.MKLFloatTensor'] = wrapper,
   ['torch.MKLDoubleTensor'] = wrapper,
   ['torch.MKLLongTensor'] = wrapper,
}

---@param name string
---@return Body
function bodies.of(name)
   return bodies.special[name] or plain
end

return bodies
