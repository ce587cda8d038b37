"""Fills a view of the tree with the rocks' files, and with those that a user put there."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.rocks.report import notice

ENTRANCES = ("bin", "lib", "share")

Layout = dict[str, Path]


def _leaves(folder: Path) -> Iterator[Path]:
    """Links are not followed, since one may lead to a user's own checkout."""
    for entry in sorted(folder.glob("*")):
        if entry.is_dir() and not entry.is_symlink():
            yield from _leaves(entry)
        elif entry.exists():
            yield entry


def _placed(view: Path, place: str) -> Path:
    (view / place).parent.mkdir(parents=True, exist_ok=True)
    return view / place


def fill(view: Path, root: Path, old: Layout, new: Layout) -> None:
    """Lay out the `new` files, where the tree at `root` shows the `old` ones."""
    present: Layout = {}
    for name in ENTRANCES:
        (view / name).mkdir()
        present |= {leaf.relative_to(root).as_posix(): leaf for leaf in _leaves(root / name)}
    for place, file in new.items():
        path = _placed(view, place)
        if place in present and old.get(place) == file:  # it may have been edited
            shutil.copy2(present[place], path, follow_symlinks=False)
        elif system.HAS_SYMBOLIC_LINKS:
            path.symlink_to(os.path.relpath(file, path.parent))
        else:
            shutil.copyfile(file, path)
    for place in sorted(present.keys() - old.keys()):
        free = place
        while os.path.lexists(view / free):
            free += "~"
        if free != place:
            notice(f"a rock has a {place} too, so yours is now {root / free}")
        shutil.copy2(present[place], _placed(view, free), follow_symlinks=False)
