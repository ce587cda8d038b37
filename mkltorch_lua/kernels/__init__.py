"""numpy kernels, a file for each family. Lua reaches them through `_kernel/numpy.lua`."""
