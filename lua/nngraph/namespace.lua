-- The `nngraph` table. It is global, because `torch.class` finds it by name.
_G.nngraph = {}

return _G.nngraph
