"""The prompt on a terminal. What an entry means is decided in `lua/_app/repl`."""

from mkltorch_lua.host import extras

extras.require_all("the prompt", "prompt_toolkit", "pygments")
