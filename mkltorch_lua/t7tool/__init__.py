"""The `t7` command: look inside a Torch7 file, or convert it, without running any of it."""
