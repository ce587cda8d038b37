"""`th-rocks run`: a project's own build, in its own folder, as if Torch7 were installed."""

import hashlib
import os
import shutil
import signal
import tempfile
from pathlib import Path
from typing import NoReturn

from mkltorch_lua.host import system
from mkltorch_lua.native import cache
from mkltorch_lua.rocks import surroundings
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.surroundings import Settings
from mkltorch_lua.rocks.tree import Tree, files_under


def _lasting_prefix(languages: list[str]) -> Path:
    """cmake remembers paths, and make the times of headers, so a prefix is kept as it is."""
    os.makedirs(cache.folder(), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.folder()) as scratch:
        fresh = Path(scratch, "torch")
        surroundings.furnish(fresh, languages)
        surroundings.write_script(fresh / "bin/luarocks", surroundings.launching(__package__))
        digest = hashlib.sha256()
        for file in files_under(fresh):
            digest.update(os.fsencode(file.relative_to(fresh)) + file.read_bytes())
        root = Path(cache.folder(), f"torch-{digest.hexdigest()[:16]}")
        try:
            fresh.rename(root)
        except OSError:
            if not root.is_dir():
                raise
    return root


def run(command: list[str], tree: Tree, settings: Settings) -> NoReturn:
    """Become `command`."""
    if not system.HAS_SHELL:
        raise RockError("`run` needs a Unix shell, which Windows does not have")
    compilers = surroundings.compilers(settings)
    rocks = [tree.folder(rock) for rock in tree.rocks.values()]
    env = surroundings.environment(_lasting_prefix(list(compilers)), rocks, settings) | compilers
    env["MKLTORCH_ROCKS"] = str(tree.root)
    if not shutil.which(command[0], path=env["PATH"]):
        raise RockError(f"there is no program {command[0]}, or it may not be run")
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Only a shell runs a script that has no `#!` line.
    shell = ["/bin/sh", "-c", 'exec "$@"', "th-rocks"]
    os.execve(shell[0], [*shell, *command], env)
