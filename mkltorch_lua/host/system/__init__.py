"""What differs between operating systems. `lua/_host/system` is the Lua half.

`posix` and `windows` offer the same names. `th` imports this on every start, so their functions
import what they need when they are called.
"""

import sys

if sys.platform == "win32":
    from mkltorch_lua.host.system.windows import *  # noqa: F403
else:
    from mkltorch_lua.host.system.posix import *  # noqa: F403
