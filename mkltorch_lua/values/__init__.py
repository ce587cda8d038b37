"""What crosses between Python and Lua."""
