import sys

from mkltorch_lua.rocks.cli import main

sys.exit(main())
