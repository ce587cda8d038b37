"""The command line of `th-rocks`, which takes that of `luarocks`."""

import argparse
import functools
import itertools
import math
import os
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.host.state import rocks_folder
from mkltorch_lua.rocks import catalogue, check, in_place, index, sources, tree
from mkltorch_lua.rocks.installer import Installer
from mkltorch_lua.rocks.report import RockError, notice, say
from mkltorch_lua.rocks.surroundings import Settings
from mkltorch_lua.rocks.tree import Rock, Tree
from mkltorch_lua.rocks.versions import Dependency, looks_like_version
from mkltorch_lua.version import __version__

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def _tree(options: argparse.Namespace) -> Tree:
    return Tree(Path(os.path.abspath(options.tree or rocks_folder())))


def _installer(options: argparse.Namespace) -> Installer:
    servers = options.only_server or [*options.server, *index.default_servers()]
    if options.tree and os.path.abspath(options.tree) != rocks_folder():
        notice(f"`th` searches {options.tree} only when MKLTORCH_ROCKS names it")
    return Installer(
        _tree(options),
        index.Index(servers, options.timeout),
        Settings(options.variables, options.timeout, options.verbose),
        dependencies=options.deps_mode != "none",
        only_dependencies=options.only_deps,
        force=options.force,
    )


def _attempt(action: Callable[[], int | None]) -> int:
    try:
        return action() or 0
    except RockError as error:
        notice(str(error))
    except OSError as error:
        notice(f"{error.filename}: {system.reason(error)}" if error.filename else str(error))
    return 1


def _with_versions(words: list[str]) -> list[str]:
    """Join each version to the name before it."""
    targets: list[str] = []
    for word in words:
        if targets and looks_like_version(word) and not sources.is_place(targets[-1]):
            targets[-1] += f" {word}"
        else:
            targets.append(word)
    return targets


def _install_each(options: argparse.Namespace, words: list[str]) -> int:
    """One that fails does not stop the others."""
    installer = _installer(options)

    def one(target: str) -> None:
        if sources.is_place(target):
            installer.install_place(target, options.branch)
        else:
            installer.install_name(Dependency.parse(target))

    return max(_attempt(functools.partial(one, word)) for word in _with_versions(words))


def install(options: argparse.Namespace) -> int:
    return _install_each(options, options.words)


def _check(options: argparse.Namespace) -> int:
    return check.check(
        Path(options.words[0] if options.words else "."),
        functools.partial(_tree, options),
        functools.partial(_install_each, options) if options.install else None,
    )


def _make(options: argparse.Namespace) -> int:
    _installer(options).make(Path(options.words[0]) if options.words else None)
    return 0


def _run(options: argparse.Namespace) -> int:
    settings = Settings(options.variables, options.timeout, options.verbose)
    in_place.run(options.words, _tree(options), settings)


def _list(options: argparse.Namespace) -> int:
    installed = _tree(options)
    part = options.words[0].lower() if options.words else ""
    if not options.porcelain:
        say(f"Rocks in {installed.root}:" if installed.rocks else f"No rocks in {installed.root}")
    for name, rock in sorted(installed.rocks.items()):
        if part in name and options.porcelain:
            say(f"{name}\t{rock.version}\tinstalled\t{installed.root}")
        elif part in name:
            say(f"  {name} {rock.version}" + " (without its compiled parts)" * bool(rock.unbuilt))
    return 0


def _installed(installed: Tree, target: str) -> Rock:
    wanted = Dependency.parse(target)
    rock = installed.rocks.get(wanted.name)
    if rock and wanted.accepts(rock.version):
        return rock
    if not rock and (supply := catalogue.supply(wanted.name)):
        raise RockError(f"{wanted.name} is not in the tree: it {supply.value}")
    raise RockError(f"{wanted} is not installed in {installed.root}")


def _show(options: argparse.Namespace) -> int:
    installed = _tree(options)
    for target in _with_versions(options.words):
        name = Dependency.parse(target).name
        if name not in installed.rocks and (supply := catalogue.supply(name)):
            say(f"{name} {supply.value}")
            continue
        rock = _installed(installed, target)
        say(f"{rock.name} {rock.version}" + f": {rock.summary}" * bool(rock.summary))
        say(f"From: {rock.origin}\nFolder: {installed.folder(rock)}")
        say(f"Depends on: {'; '.join(rock.dependencies) or 'nothing'}")
        say(f"Modules: {', '.join(sorted(tree.modules(installed.folder(rock))))}")
        for line in rock.omissions():
            say(f"The install {line}")
    return 0


def _remove(options: argparse.Namespace) -> int:
    installed = _tree(options)
    with installed.changing():
        rocks = [_installed(installed, target) for target in _with_versions(options.words)]
        names = {rock.name for rock in rocks}
        installed.rocks = {n: rock for n, rock in installed.rocks.items() if n not in names}
        for rock in (
            () if options.force or options.deps_mode == "none" else installed.rocks.values()
        ):
            for wanted in map(Dependency.parse, rock.dependencies):
                if wanted.name in names and not catalogue.supply(wanted.name):
                    raise RockError(f"{rock.name} needs {wanted.name}. To go on, add --force")
    for rock in rocks:
        say(f"Removed {rock.name} {rock.version}")
    return 0


# Each command's function, the least and the most words that it takes, and its help.
_COMMANDS: dict[str, tuple[Callable[[argparse.Namespace], int], int, float, str]] = {
    "check": (_check, 0, 1, "[FOLDER or SCRIPT]: what a repository lacks, without running it"),
    "install": (install, 1, math.inf, "NAME [VERSION], a rockspec, a rock, a git URL or a folder"),
    "build": (install, 1, math.inf, "the same as install"),
    "make": (_make, 0, 1, "[ROCKSPEC]: install the project in the working directory"),
    "run": (_run, 1, math.inf, "PROGRAM [ARGUMENT ...]: a project's own build, as on Torch7"),
    "list": (_list, 0, 1, "[TEXT]: the installed rocks"),
    "show": (_show, 1, math.inf, "NAME: a rock's origin, modules and missing parts"),
    "remove": (_remove, 1, math.inf, "NAME [VERSION]"),
}


def _seconds(text: str) -> float:
    if not (re.fullmatch(r"\d{1,6}(\.\d*)?", text) and float(text)):
        raise argparse.ArgumentTypeError("must be a positive number of seconds")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "th-rocks",
        description="Install Lua packages for `th`. Where a README says luarocks, type th-rocks.",
        epilog="commands:\n" + "\n".join(f"  {n:8} {c[-1]}" for n, c in _COMMANDS.items()),
        usage="%(prog)s COMMAND [ARGUMENT ...] [VARIABLE=VALUE ...] [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("command", choices=_COMMANDS, metavar="COMMAND", help="see below")
    add("words", nargs="*", default=[], help=argparse.SUPPRESS)
    add("--version", action="version", version=f"mkltorch-lua {__version__}")
    add("--install", action="store_true", help="with check: install what is missing")
    add("--server", "--from", action="append", default=[], metavar="URL", help="look here first")
    add("--only-server", "--only-from", action="append", metavar="URL", help="look only here")
    add("--tree", "--to", metavar="FOLDER", help="use this tree, not MKLTORCH_ROCKS or your own")
    add("--deps-mode", choices=("all", "one", "order", "none"), help="none: skip dependencies")
    add("--nodeps", "--no-deps", dest="deps_mode", action="store_const", const="none")
    add("--only-deps", "--deps-only", action="store_true", help="install only the dependencies")
    add("--branch", help="the branch, tag or commit of a git URL")
    add("--force", action="store_true", help="reinstall, or go on though a rock needs otherwise")
    add("--timeout", type=_seconds, default=30.0, metavar="SECONDS", help="for a silent server")
    add("--verbose", action="store_true", help="show what builds print")
    add("--porcelain", action="store_true", help="list with tabs, for scripts")
    for ignored in ("--local", "--global", "--keep", "--no-doc"):
        add(ignored, action="store_true", help=argparse.SUPPRESS)
    add("--lua-version", choices=("5.1",), help=argparse.SUPPRESS)
    return parser


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """From the program that `run` names onwards, every word is that program's."""
    program: list[str] = []
    if words[:1] == ["run"]:
        is_ours = (word.startswith("-") or _ASSIGNMENT.fullmatch(word) for word in words[1:])
        end = 1 + len(list(itertools.takewhile(bool, is_ours)))
        words, program = words[:end], words[end:]
    options = parser.parse_intermixed_args(words)
    assignments = {word: _ASSIGNMENT.fullmatch(word) for word in options.words}
    options.variables = {found[1]: found[2] for found in assignments.values() if found}
    options.words = [word for word in options.words if not assignments[word]] + program
    return options


def main() -> int:
    """Run `th-rocks`, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Unwinding stops a build, and removes what it wrote.
    for number in system.ENDING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    parser = _parser()
    options = _parse(parser, sys.argv[1:])
    run, least, most, usage = _COMMANDS[options.command]
    if not least <= len(options.words) <= most:
        parser.error(f"{options.command} takes {usage.partition(':')[0]}")
    if options.install and run is not _check:
        parser.error("--install goes with check")
    try:
        import mkltorch_lua.host.interpreter  # noqa: F401
    except ModuleNotFoundError as error:
        notice(str(error))
        return 1
    # An install must outlive a connection that breaks.
    if run in (_list, _show, _check) and not options.install:
        system.end_on_broken_pipe()
    try:
        return _attempt(functools.partial(run, options))
    except KeyboardInterrupt:
        notice("interrupted")
        return 128 + signal.SIGINT
