"""Finding a rock by name on the servers."""

import os
import tempfile
from pathlib import Path

from mkltorch_lua.rocks import archives, rockspec, versions
from mkltorch_lua.rocks.download import NotFoundError, download, is_url
from mkltorch_lua.rocks.report import RockError, notice
from mkltorch_lua.rocks.versions import Dependency

_SERVERS = "https://raw.githubusercontent.com/torch/rocks/master https://luarocks.org"
_MANIFESTS = ("manifest-5.1.zip", "manifest-5.1", "manifest")
# The best first: a packed rock holds its source, whose own address may be long dead.
_FORMS = {"src": "src.rock", "rockspec": "rockspec", "all": "all.rock"}

# The file of each version of each rock.
_Listing = dict[str, dict[str, str]]


def default_servers() -> list[str]:
    return os.environ.get("MKLTORCH_ROCKS_SERVERS", _SERVERS).split()


def _read_manifest(file: Path) -> _Listing:
    if file.suffix == ".zip":
        file = archives.unpack(file, file.with_name("unpacked")) / file.stem
    repository = rockspec.evaluate(file.read_bytes(), file.name).get("repository")
    listing: _Listing = {}
    try:
        for name, releases in repository.items():  # type: ignore[union-attr]
            for version, entries in releases.items():
                forms = {entry.get("arch") for entry in entries.values()}
                if ending := next((_FORMS[form] for form in _FORMS if form in forms), None):
                    listing.setdefault(name.lower(), {})[version] = f"{name}-{version}.{ending}"
    except AttributeError:
        raise RockError(f"its {file.name} is not a list of rocks") from None
    return listing


def _read_folder(folder: Path) -> _Listing:
    if not folder.is_dir():
        raise RockError("there is no such folder")
    listing: _Listing = {}
    for ending in reversed(_FORMS.values()):
        for file in folder.glob(f"*.{ending}"):
            name, version = rockspec.split_name(file.name)
            listing.setdefault(name, {})[version] = file.name
    return listing


class Index:
    """Servers in order. A later one is asked only for what the earlier ones lack."""

    def __init__(self, servers: list[str], timeout: float) -> None:
        self._servers = [server.rstrip("/") for server in servers]
        self._timeout = timeout
        self._listings: dict[str, _Listing] = {}
        self._unread: list[str] = []

    def _read(self, server: str) -> _Listing:
        if not is_url(server):
            return _read_folder(Path(server))
        with tempfile.TemporaryDirectory() as folder:
            for name in _MANIFESTS:
                try:
                    file = download(f"{server}/{name}", Path(folder, name), self._timeout)
                except NotFoundError:
                    continue
                return _read_manifest(file)
        raise RockError("it has no manifest")

    def _listing(self, server: str) -> _Listing:
        if server not in self._listings:
            try:
                self._listings[server] = self._read(server)
            except RockError as error:
                notice(f"passing over the index {server}: {error}")
                self._listings[server] = {}
                self._unread.append(server)
        return self._listings[server]

    def find(self, wanted: Dependency, preferred: Dependency) -> str:
        """The address of the newest version that will do, or `NotFoundError`."""
        seen: set[str] = set()
        for server in self._servers:
            files = self._listing(server).get(wanted.name, {})
            if suitable := [version for version in files if wanted.accepts(version)]:
                best = max(suitable, key=lambda v: (preferred.accepts(v), versions.rank(v)))
                return f"{server}/{files[best]}"
            seen.update(files)
        read = [server for server in self._servers if server not in self._unread]
        text = f"found no rock '{wanted}'" + (f" in {' or '.join(read)}" if read else "")
        if seen:
            text += f". Its versions are {', '.join(sorted(seen, key=versions.rank))}"
        if self._unread:
            text += f". Could not read {' or '.join(self._unread)}"
        raise NotFoundError(text)
