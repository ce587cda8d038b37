"""`th-rocks`, which installs Lua packages from their authors; see docs/rocks.md."""
