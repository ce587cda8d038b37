"""The `th` command."""
