-- The package's table, which the other files fill.
return {}
