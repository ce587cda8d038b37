-- Why well-known Torch7 packages are not here. Consulted only when no copy is found.
local absent = {}

local GROUPS = {
   {'it needs a GPU, and mkltorch-lua runs on the CPU. Look for a CPU option in the program',
    'ccn2 clnn cltorch cunnx fbcunn inn nccl'},
   {'it needs a GPU, and mkltorch-lua runs on the CPU. Use the CPU option of the program, or run '
      .. 'it with `th --cuda-on-cpu` (from Python, cuda_on_cpu=True)',
    'cudnn cunn cutorch'},
   {'it needs Qt or a display, which mkltorch-lua does not provide',
    'camera display gfx itorch qt qtcore qtgui qttorch qtuiloader qtwidget'},
   {"it is a compiled extension of Torch7, which cannot work on mkltorch-lua's tensors",
    [[audio cephes cv fbnn ffmpeg gm graphicsmagick imgraph lmdb loadcaffe matio nnx randomkit
      signal torchffi]]},
   {'this Torch7 package is not part of mkltorch-lua. If it is written in Lua, put a copy on '
      .. 'LUA_PATH',
    'autograd class dataload dp dpnn fb moses optnet rnn torchnet torchx unsup'},
   {'mkltorch-lua has only part of Penlight. Put the whole of it on LUA_PATH', 'pl'},
}

local reasons = {}
for _, group in ipairs(GROUPS) do
   for name in group[2]:gmatch('%S+') do reasons[name] = group[1] end
end

---@param name string a module, or one inside a package
---@return string?
function absent.reason(name)
   return reasons[name:match('^[^.]*')]
end

return absent
