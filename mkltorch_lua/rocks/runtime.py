"""What `th` would find, asked of a Lua state in which no program runs."""

import functools
import os
from pathlib import Path

from mkltorch_lua.host.state import LUA_ROOT, new_state

_QUESTIONS = b"""
local tree = ...
local modules, chunks = require '_host.require', require '_host.chunks'
-- The working directory is that of th-rocks, and says nothing of the program's.
local function absolute(path) return (';' .. path):gsub(';[^/;][^;]*', '') end
local lua = ';' .. tree .. '/share/lua/5.1/?'
package.path = absolute(package.path) .. lua .. '.lua' .. lua .. '/init.lua'
package.cpath = absolute(package.cpath) .. ';' .. tree .. '/lib/lua/5.1/?.so'

local before = {}
for name in pairs(package.preload) do before[name] = true end
require('_app.cuda').enable()
local cuda = {}
for name in pairs(package.preload) do
   if not before[name] then cuda[name], package.preload[name] = true, nil end
end

return function(name) return modules.locate(name) or modules.exists(name) and '' or nil end,
   function(name) return cuda[name] or require('_app.cuda').cpuHalfOf(name) end,
   function(file) return (select(2, chunks.loadfile(file))) end
"""


class Runtime:
    def __init__(self, tree: Path) -> None:
        locate, self._is_cuda, self._compile = new_state().execute(_QUESTIONS, os.fsencode(tree))
        self._locate = functools.cache(lambda module: locate(os.fsencode(module)))

    def has(self, module: str) -> bool:
        return self._locate(module) is not None

    def file(self, module: str) -> Path | None:
        found = self._locate(module)
        return Path(os.fsdecode(found)) if found else None

    def is_bundled(self, module: str) -> bool:
        """Whether `module` is found before any file of a program's."""
        file = self.file(module)
        if not file:
            return self.has(module)
        return file.is_relative_to(LUA_ROOT) and not self.is_stand_in(module)

    def is_stand_in(self, module: str) -> bool:
        file = self.file(module)
        return bool(file and file.is_relative_to(Path(LUA_ROOT, "_standins")))

    def needs_flag(self, module: str) -> bool:
        """Whether `--cuda-on-cpu` is what brings `module`."""
        return bool(self._is_cuda(os.fsencode(module))) and not self.has(module)

    def syntax_error(self, file: Path) -> str | None:
        problem = self._compile(os.fsencode(file))
        return os.fsdecode(problem) if problem else None
