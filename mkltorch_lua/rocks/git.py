"""Sources that are git repositories."""

import os
import re
import shutil
import sys
from pathlib import Path

from mkltorch_lua.rocks import process
from mkltorch_lua.rocks.report import RockError, notice, say


def is_repository(url: str) -> bool:
    return re.match(r"git(rec)?(\+\w+)?://|ssh://|\w+@[\w.-]+:|.*\.git/?$", url) is not None


def modernised(url: str) -> str:
    """GitHub no longer serves `git://`, which nearly every rockspec of Torch7's time names."""
    return re.sub(r"^git(rec)?\+", "", re.sub(r"^git(rec)?://", "https://", url))


def environment(timeout: float) -> dict[str, str]:
    """The same for submodules, and for builds that clone. A missing repository asks no password."""
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return os.environ | {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": "url.https://.insteadOf",
        f"GIT_CONFIG_VALUE_{count}": "git://",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(timeout))),
    }


def _git(what: str, folder: Path, timeout: float, *arguments: str | Path) -> None:
    if not shutil.which("git"):
        raise RockError(f"{what} needs git, which is not on PATH")
    env = environment(timeout) | {"LC_ALL": "C", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    command = ["git", "-c", "advice.detachedHead=false", *arguments]
    process.run(what, command, folder, env, show="--progress" in arguments)


def clone(url: str, ref: str | None, folder: Path, timeout: float) -> Path:
    """Check a branch, tag or commit out as `folder`, with its submodules."""
    url = modernised(url)
    what = f"{url} at {ref}" if ref else url
    if ref and ref.startswith("-"):
        raise RockError(f"'{ref}' is not a branch, tag or commit")
    say(f"Cloning {what}")

    def attempt(*options: str) -> None:
        noise = "--progress" if sys.stderr.isatty() else "--quiet"
        _git(f"cloning {what}", folder.parent, timeout, "clone", noise, *options, "--", url, folder)

    try:
        attempt("--depth=1", *([f"--branch={ref}"] if ref else []))
    except process.CommandError as error:
        if not re.search("not found in upstream|dumb http", error.output):
            raise
        attempt()
        # Many projects have renamed `master` since their rockspecs were written.
        if ref and ref != "master":
            _git(f"checking out {what}", folder, timeout, "checkout", "--quiet", ref, "--")
    if (folder / ".gitmodules").exists():
        try:
            update = ("submodule", "update", "--init", "--recursive")
            _git("fetching the submodules", folder, timeout, *update)
        except process.CommandError as error:
            notice(f"going on, though {error}")
    return folder


def apply(patch: Path, folder: Path) -> None:
    _git(f"applying {patch.name}", folder, 1, "apply", "--ignore-whitespace", "--recount", patch)
