"""Windows without a screen, for `image.display`, `display` and `qt`: each one is a file."""
