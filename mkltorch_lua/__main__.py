import sys

from mkltorch_lua.th.cli import main

sys.exit(main())
