"""The `th` command."""

import sys

from mkltorch_lua.state import new_state


def main() -> int:
    run = b"""arg = {[0] = ..., select(2, ...)}
    local ok, message = xpcall(function()
       require 'torch'
       if arg[0] == '-e' then assert(loadstring(arg[1]))() else dofile(arg[0]) end
    end, debug.traceback)
    if not ok then io.stderr:write(tostring(message), '\\n') end
    return ok and 0 or 1"""
    return int(new_state().execute(run, *(word.encode() for word in sys.argv[1:])))
