"""Shows a picture to the user: inline in a notebook, and otherwise as a file."""

import os
import sys
import tempfile

from . import staging


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None


def show(png: bytes, path: bytes | None = None) -> bytes | None:
    """Show a PNG inline and return None, or write it and return the path for the caller to print.

    Pass an earlier result as `path` to replace that picture rather than make another file.
    """
    if in_notebook():
        from IPython.display import display

        display({"image/png": png}, raw=True)
        return None
    if path is None:
        descriptor, path = tempfile.mkstemp(b".png", b"th-")
        os.close(descriptor)
    staging.write(path, png)
    return path
