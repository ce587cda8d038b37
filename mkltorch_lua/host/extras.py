"""Optional dependencies, imported on first use, and the commands that install them."""

import importlib
import os
import sys
from types import ModuleType

from mkltorch_lua.host import system

_DISTRIBUTIONS = {
    "PIL": "pillow",
    "google": "protobuf",
    "IPython": "ipython",
    "cv2": "opencv-python-headless",
}


def _installer() -> str:
    """pipx and uv make environments that have no pip of their own."""
    import shutil
    from importlib.util import find_spec

    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return "pipx"
    is_uv_tool = os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml"))
    return "uv" if is_uv_tool or (not find_spec("pip") and shutil.which("uv")) else "pip"


def install_command(*packages: str) -> list[str]:
    """The command that adds packages to this environment, wherever it is typed."""
    return {
        "pipx": ["pipx", "runpip", os.path.basename(sys.prefix), "install"],
        "uv": ["uv", "pip", "install", "--python", sys.executable],
        "pip": [sys.executable, "-m", "pip", "install"],
    }[_installer()] + list(packages)


def rebuild_command(package: str, requirement: str) -> list[str]:
    """The command that compiles a package afresh, in place of its wheel."""
    return install_command(
        "--force-reinstall", "--no-cache-dir", "--no-binary", package, requirement
    )


def hint(*packages: str) -> str:
    """A sentence that says how to install packages."""
    return f"Run `{system.shell_words(install_command(*packages))}`"


def absence(package: str, extra: str | None = None) -> ModuleNotFoundError:
    """The error for a package, given by the name that imports it, that is not installed."""
    name = _DISTRIBUTIONS.get(package, package)
    message = f"{name} is not installed. {hint(name)}"
    if extra and _installer() == "pip":
        message += f', or `pip install ".[{extra}]"` in a clone of mkltorch-lua'
    return ModuleNotFoundError(message, name=package)


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the named extra installs, or say how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise absence(package, extra) from None


def require_all(purpose: str, *packages: str) -> None:
    """Say how to install those of `packages`, which a light install leaves out, that are absent."""
    from importlib.util import find_spec

    if absent := [package for package in packages if not find_spec(package)]:
        message = f"{purpose} needs {' and '.join(absent)}. {hint(*absent)}"
        raise ModuleNotFoundError(message, name=absent[0])
