"""The Jupyter kernel named `itorch`. What a cell means is decided in `lua/_app/notebook`."""
