"""numpy kernels, a file for each family. Lua reaches them through `_backend/numpy/init.lua`."""
