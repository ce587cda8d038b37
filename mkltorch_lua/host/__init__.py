"""The Lua state and the process that holds it."""
