"""Rockspecs and manifests are Lua programs. This runs one with no globals, and within limits.

It runs as a child process, because no hook can stop a slow string pattern. The interpreter is
Lua 5.1, because LuaRocks' manifest has more constants than LuaJIT allows a function. Where lupa
has only LuaJIT, the manifest's entries, which are most of those, become calls.
"""

import codecs
import marshal
import subprocess
import sys
from typing import Any

Table = dict[Any, Any]

_SECONDS = 10
_INSTRUCTIONS = 20_000_000
_BYTES = 256 << 20

_RUN = b"""
local text, name, instructions = ...
if text:byte() == 27 then return nil, name .. ': it is compiled Lua, not text' end
local globals, chunk, problem = {}, loadstring(text:gsub('^#[^\\n]*', ''), '=' .. name)
if jit then jit.off() end -- compiled code ignores hooks
if jit and not chunk and problem:find('constants') then
   globals._entry = function(arch) return {arch = arch} end
   chunk, problem = loadstring(text:gsub('{%s*arch%s*=%s*("[%w_-]*")%s*}', '_entry%1'), '=' .. name)
end
if not chunk then return nil, problem end
debug.sethook(function() error(name .. ': it runs for too long', 0) end, '', instructions)
local ok, failure = pcall(setfenv(chunk, globals))
debug.sethook()
return ok and globals or nil, tostring(failure)
"""


def evaluate(text: bytes, name: str) -> Table:
    """Return the globals that `text` sets, with every table as a dict, or raise `ValueError`."""
    request = marshal.dumps((text.removeprefix(codecs.BOM_UTF8), name.encode(errors="replace")))
    try:
        done = subprocess.run(
            [sys.executable, __file__], input=request, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"{name}: it runs for too long") from None
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip() or f"{name}: it is too large")
    result: Table = marshal.loads(done.stdout)
    return result


def _serve() -> None:
    try:
        import lupa.lua51 as lua51
    except ModuleNotFoundError:
        import lupa.lua as lua51  # a lupa that was built against a separate LuaJIT has only that

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="surrogateescape")
        if lua51.lua_type(value) != "table":
            return value
        return {
            plain(key): plain(item)
            for key, item in value.items()
            if isinstance(key, bytes | int) and lua51.lua_type(item) != "function"
        }

    text, name = marshal.loads(sys.stdin.buffer.read())
    lua = lua51.LuaRuntime(encoding=None, max_memory=_BYTES)
    result, problem = lua.execute(_RUN, text, name, _INSTRUCTIONS)
    if result is None:
        sys.exit((problem if problem.startswith(name) else name + b": " + problem).decode("latin1"))
    try:
        sys.stdout.buffer.write(marshal.dumps(plain(result)))
    except RecursionError:
        sys.exit(f"{name.decode()}: a table contains itself")


if __name__ == "__main__":
    _serve()
