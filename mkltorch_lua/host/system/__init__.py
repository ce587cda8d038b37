"""What differs between operating systems. `lua/_host/system` is the Lua half.

Each module here offers the same names. `th` imports this on every start, so their functions
import what they need when they are called.
"""

from mkltorch_lua.host.system.posix import *  # noqa: F403
