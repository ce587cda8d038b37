"""Unpacking zip and tar files, without writing outside the folder given."""

import contextlib
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

from mkltorch_lua.host import system
from mkltorch_lua.rocks.report import RockError

_DAMAGE: list[type[Exception]] = [
    tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError,
]  # fmt: skip
# Python is often built without these, as by pyenv where their headers are missing.
_OPTIONAL_CODECS = {b"\xfd7": "_lzma", b"BZ": "_bz2"}
with contextlib.suppress(ImportError):
    from lzma import LZMAError

    _DAMAGE.append(LZMAError)

ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_MOST_BYTES = 2 << 30
_MOST_FILES = 100_000
_MOST_LINKS = 40


class _Member(NamedTuple):
    name: str
    size: int
    mode: int
    modified: float | None
    link: str | None
    data: IO[bytes] | None


def inside(folder: Path, name: str) -> Path:
    """`folder / name`, for a name that somebody else chose."""
    relative = Path(os.path.normpath(name))
    # On Windows, `/a` and `C:a` are not absolute, and `.. ` can lose its space.
    if relative.anchor or any(part.rstrip(" ") == ".." for part in relative.parts):
        raise RockError(f"the path '{name}' leads outside its folder")
    return folder / relative


def _zip_members(file: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            mode = entry.external_attr >> 16
            with archive.open(entry) as data:
                link = os.fsdecode(data.read(4096)) if stat.S_ISLNK(mode) else None
                content = None if entry.is_dir() else data
                yield _Member(entry.filename, entry.file_size, mode, None, link, content)


def _tar_members(file: Path) -> Iterator[_Member]:
    with tarfile.open(file) as archive:
        for entry in archive:
            link = entry.linkname if entry.issym() else None
            data = None if link else archive.extractfile(entry)
            size = getattr(getattr(data, "raw", None), "size", entry.size)  # a hard link's is 0
            if link or data or entry.isdir():
                yield _Member(entry.name, size, entry.mode, entry.mtime, link, data)


def _escape(link: Path, folder: Path) -> RockError:
    return RockError(f"the link '{link.relative_to(folder)}' leads outside its folder")


def _excess() -> RockError:
    return RockError(f"it holds over {_MOST_BYTES >> 30} GB or {_MOST_FILES:,} files")


def _end_of(link: Path, links: dict[Path, str], folder: Path) -> Path:
    """Where a link would lead, if all of `links` were made."""
    place, steps, followed = link.parent, list(Path(links[link]).parts), 0
    while steps:
        step = steps.pop(0)
        place = place.parent if step.rstrip(" ") == ".." else place / step
        if not place.is_relative_to(folder):
            raise _escape(link, folder)
        if place in links and followed < _MOST_LINKS:
            place, steps[:0], followed = place.parent, Path(links[place]).parts, followed + 1
    return place


def _copy_links(links: dict[Path, str], folder: Path, room: int) -> None:
    """Without links, one to a file becomes a copy, and one to a folder is left out."""
    for path in links:
        end = _end_of(path, links, folder)
        if end.is_file() and not path.exists():
            room -= end.stat().st_size
            if room < 0:
                raise _excess()
            shutil.copyfile(end, path)


def _make_links(links: dict[Path, str], folder: Path) -> None:
    for path, target in links.items():
        if not path.exists():
            path.symlink_to(target)
    for path, target in links.items():
        ends = map(os.path.realpath, (path, path.parent / target))
        if not all(Path(end).is_relative_to(folder) for end in ends):
            raise _escape(path, folder)


def _write(members: Iterator[_Member], folder: Path) -> None:
    links, size = {}, 0
    for count, member in enumerate(members):
        size += member.size
        if size > _MOST_BYTES or count > _MOST_FILES:
            raise _excess()
        path = inside(folder, member.name)
        if member.link is not None:
            links[path] = member.link
        elif member.data is None:
            path.mkdir(parents=True, exist_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as out:
                shutil.copyfileobj(member.data, out)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
            if member.modified:  # or `make` would want to regenerate `configure`
                os.utime(path, (member.modified, member.modified))
    # Links come last, and their folders before them, so that nothing is written through one.
    for path in links:
        path.parent.mkdir(parents=True, exist_ok=True)
    if system.HAS_SYMBOLIC_LINKS:
        _make_links(links, folder)
    else:
        _copy_links(links, folder, _MOST_BYTES - size)


def unpack(file: Path, folder: Path) -> Path:
    """Unpack `file` into a new `folder`."""
    folder.mkdir()
    with file.open("rb") as head:
        start = head.read(2)
    members = _zip_members if start == b"PK" else _tar_members
    try:
        _write(members(file), folder.resolve())
    except (RockError, OSError, RuntimeError) as error:
        raise RockError(f"cannot unpack {file.name}: {error}") from None
    except tuple(_DAMAGE):
        if (codec := _OPTIONAL_CODECS.get(start)) and not find_spec(codec):
            raise RockError(f"cannot unpack {file.name}: this Python lacks {codec}") from None
        raise RockError(f"{file.name} is damaged, or is not a zip or tar file") from None
    return folder
