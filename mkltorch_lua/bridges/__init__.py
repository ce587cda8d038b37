"""What Lua packages need from Python libraries. Each is imported on first use."""
