-- Telling from its first bytes what a file is.
local ipairs = ipairs

local recognise = {HEAD_BYTES = 256}

local PICKLE = 'a Python pickle, such as an old PyTorch checkpoint; open it with Python'
local PAGE = 'an HTML or XML page, perhaps from a failed download'

local function compressed(tool)
   return ('compressed with %s; decompress it first'):format(tool)
end

local OTHERS = {
   {'^PK\3\4.*%.pkl', 'a PyTorch checkpoint (a zip archive); open it with PyTorch'},
   {'^PK\3\4.*%.npy', 'a NumPy .npz archive; open it with numpy.load'},
   {'^PK[\3\5][\4\6]', 'a zip archive, such as a PyTorch checkpoint; unpack it or use PyTorch'},
   {'^\128[\2-\5]', PICKLE},
   {'^\31\139', compressed 'gzip'},
   {'^BZh%d', compressed 'bzip2'},
   {'^\2537zXZ', compressed 'xz'},
   {'^%(\181/\253', compressed 'zstd'},
   {'^\147NUMPY', 'a NumPy .npy file; open it with numpy.load'},
   {'^\137HDF\r\n', 'an HDF5 file'},
   {'^MATLAB %d', 'a MATLAB file'},
   {'^version https://git%-lfs', "a Git LFS pointer; fetch the real file with 'git lfs pull'"},
   {'^%s*<[!?%a]', PAGE},
   {'^\239\187\191%s*<[!?%a]', PAGE},
   {'^....%z%z%z%z{"', 'a safetensors file'},
}

---@param head string the start of a file
---@return string? what it is, if it is some other known kind of file
function recognise.other(head)
   if head == '' then return 'empty' end
   for _, entry in ipairs(OTHERS) do
      if head:find(entry[1]) then return entry[2] end
   end
end

---@param head string the start of a file
---@return {binary: boolean, bigEndian: boolean?, crlf: boolean?}? encoding nil if not Torch7's
function recognise.encoding(head)
   if head:find('^[%z\1-\8]%z%z%z') then return {binary = true} end
   if head:find('^%z%z%z[\1-\8]') then return {binary = true, bigEndian = true} end
   if head:find('^[0-8]\r?\n') then return {binary = false, crlf = head:byte(2) == 13} end
end

return recognise
