"""Several files that are written together, or not at all."""

import os
import shutil
import tempfile

from mkltorch_lua.bridges import staging


class Drafts:
    """A folder beside the destination, where files have their final names but are not yet seen."""

    def __init__(self, path: str) -> None:
        self._folder = tempfile.mkdtemp(".draft", ".export", os.path.dirname(path) or ".")

    def __enter__(self) -> "Drafts":
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def of(self, path: str) -> str:
        return os.path.join(self._folder, os.path.basename(path))

    def commit(self, paths: list[str]) -> None:
        """Give each path its draft's contents. None is replaced until all are written."""
        begun: list[tuple[bytes, bytes]] = []
        try:
            for path in paths:
                target = os.fsencode(path)
                begun.append((staging.begin(target) or target, target))
                with open(self.of(path), "rb") as source, open(begun[-1][0], "wb") as draft:
                    shutil.copyfileobj(source, draft)
            while begun:
                staging.commit(*begun[0])
                begun.pop(0)
        finally:
            for pair in begun:
                staging.abandon(*pair)
