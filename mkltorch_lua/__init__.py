"""Run Torch7 and mkltorch programs unchanged."""
