"""The known classes. Importing a family enters its lowerings in the table."""

from mkltorch_lua.export.layers import (  # noqa: F401
    activations,
    containers,
    convolution,
    criteria,
    distances,
    graph,
    linear,
    noise,
    normalisation,
    pooling,
    resampling,
    shapes,
    sparse,
    tables,
)
