"""Optional dependencies, imported on first use."""

import importlib
from types import ModuleType

_DISTRIBUTIONS = {"PIL": "pillow", "google": "protobuf", "IPython": "ipython"}


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the named extra installs, or say how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        name = _DISTRIBUTIONS.get(package, package)
        raise ModuleNotFoundError(
            f"{name} is not installed. Run `pip install {name}`, "
            f'or `pip install ".[{extra}]"` in a clone of mkltorch-lua',
            name=package,
        ) from None
