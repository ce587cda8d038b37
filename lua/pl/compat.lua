-- What Penlight asks about the interpreter. This one is always LuaJIT, with POSIX's ways.
local compat = {
   lua51 = true, jit52 = true, is_windows = false, dir_separator = '/',
   load = load, setfenv = setfenv, getfenv = getfenv,
}

---@param command string
---@return boolean succeeded, integer status
function compat.execute(command)
   local ok, _, status = os.execute(command)
   return ok == true, status
end

return compat
