"""Torch7 from Python. The public names are those of `mkltorch_lua` itself."""
