-- The `graph` table. It is global, because `torch.class` finds it by name.
_G.graph = {}

return _G.graph
