-- Writes docs/reference.md: `th -e "require '_app.repl.help.reference'()" > docs/reference.md`.
local topics = require '_app.repl.help.topics'

local HEAD = [[
# Reference

The call forms of the packages, as `? name` shows them at [the prompt](repl.md). Brackets mark
what may be left out. A function with a `result` writes into it, and otherwise makes a new tensor.
A method whose receiver is called `result` changes its receiver.

This page is generated: `th -e "require '_app.repl.help.reference'()" > docs/reference.md`.
]]

local SECTIONS = {
   {'Classes of torch', '^torch%.%u'},
   {'Functions of torch', '^torch%.%l'},
   {'Other methods of tensors', '^x:'},
   {'Methods of storages', '^s:'},
   {'Classes of nn', '^nn%.'},
   {'Methods of modules', '^m:'},
}
for name in ('optim image nngraph graph gnuplot threads tds csvigo hdf5 cjson paths lfs sys xlua '
             .. 'mklnn'):gmatch('%S+') do
   SECTIONS[#SECTIONS + 1] = {name, '^' .. name .. '%.'}
end

local function row(topic)
   local forms = '`' .. table.concat(topic.forms, '`<br>`') .. '`'
   return ('| %s | %s |\n'):format(forms:gsub('|', '\\|'), (topic.text:gsub('[|*_]', '\\%0')))
end

return function()
   local written = {}
   io.write(HEAD)
   for _, section in ipairs(SECTIONS) do
      io.write('\n## ', section[1], '\n\n| Call | Meaning |\n|---|---|\n')
      for _, key in ipairs(topics.keys()) do
         local topic = key:find(section[2]) and topics.find(key)
         if topic and not written[topic] and not topic.isVariant then
            written[topic] = true
            io.write(row(topic))
         end
      end
   end
end
