-- Reads and writes object records. Most classes store one table of fields; those that store
-- something else are listed here, so that they can be read without their code.

local bodies = {}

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

---@type table<string, Body>
bodies.special = {
   ['nn.GPU'] = headed(0),
   ['nn.DataParallelTable'] = headed(2),
}

---@param name string
---@return Body
function bodies.of(name)
   return bodies.special[name] or plain
end

return bodies
