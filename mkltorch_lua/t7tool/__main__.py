import sys

from mkltorch_lua.t7tool.cli import main

sys.exit(main())
