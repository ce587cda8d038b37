import sys

from mkltorch_lua.cli import main

sys.exit(main())
