-- Why a well-known package is not here, and what brings it. Consulted only when no copy is found.
local root = require('_host.settings').root

local absent = {}

local NO_GPU = 'it needs a GPU, and mkltorch-lua runs on the CPU. '
local REASONS = {
   gpu = NO_GPU .. 'Look for a CPU option in the program',
   cuda = NO_GPU .. 'Use the CPU option of the program, or run it with `th --cuda-on-cpu` '
      .. '(from Python, cuda_on_cpu=True)',
   qt = 'it needs Qt or a display, which mkltorch-lua does not provide',
   private = "it needs Facebook's C++ libraries, and is not part of mkltorch-lua",
   partial = 'mkltorch-lua has only part of this package. `th-rocks install %s` installs the whole',
   rock = 'it is not installed. Run `th-rocks install %s`',
}

local reasons = {}
for line in io.lines(root .. '/_app/catalogue.txt') do
   local module, rock, kind = line:match('^([^#%s]+)%s+(%S+)%s+(%S+)')
   if REASONS[kind] then reasons[module] = REASONS[kind]:format(rock) end
end

---@param name string a module, or one inside a package
---@return string? reason
---@return string? package the name that the reason is about
function absent.reason(name)
   while name and not reasons[name] do name = name:match('^(.*)%.') end
   return reasons[name], name
end

return absent
