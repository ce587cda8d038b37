"""The prompt on a terminal. What an entry means is decided in `lua/_app/repl`."""
