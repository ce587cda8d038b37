"""`th-rocks check`: what a repository needs that is not here, and the command that brings it."""

import importlib
import os
import re
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from mkltorch_lua.host.extras import install_command
from mkltorch_lua.host.system import shell_words
from mkltorch_lua.rocks import catalogue
from mkltorch_lua.rocks.providers import package_of
from mkltorch_lua.rocks.report import RockError, say
from mkltorch_lua.rocks.repository import Use
from mkltorch_lua.rocks.requires import Need
from mkltorch_lua.rocks.survey import Gap, Survey
from mkltorch_lua.rocks.tree import Tree

_GPU_VERDICTS = {
    True: "--cuda-on-cpu is needed by {} ({}).",
    False: "--cuda-on-cpu, or the program's own CPU option, may be needed by {} ({}).",
}
_MOST_NAMED = 6


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + f" and {rest} more" * (rest > 0)


def _name(survey: Survey, file: Path) -> str:
    bases = (survey.repository.root, survey.tree.root / "share/lua/5.1")
    return next((file.relative_to(b) for b in bases if file.is_relative_to(b)), file).as_posix()


def _where(survey: Survey, use: Use) -> str:
    return f"{_name(survey, use.file)}:{use.line}"


def _say_gaps(survey: Survey, title: str, gaps: list[Gap]) -> None:
    rows: dict[tuple[str, str], tuple[str, str, str]] = {}
    for gap in gaps:  # one for all the modules of a rock
        key = gap.remark, package_of(gap.use.module) if gap.rock else gap.use.module
        rows.setdefault(key, (gap.use.module, _where(survey, gap.use), gap.remark))
    if rows:
        say(title)
        first, second = (max(len(row[i]) for row in rows.values()) for i in (0, 1))
        for module, where, remark in rows.values():
            say(f"  {module:{first}}  {where:{second}}  {remark}")


def _say_gpu(survey: Survey) -> None:
    surest: dict[Path, Use] = {}
    for use in survey.uses:
        if survey.runtime.needs_flag(use.module):
            surest.setdefault(use.program, use)
    if not surest:
        say("--cuda-on-cpu is not needed.")
    for is_sure, wording in _GPU_VERDICTS.items():
        if uses := [use for use in surest.values() if (use.need is Need.ALWAYS) == is_sure]:
            programs = _some(_name(survey, use.program) for use in uses)
            say(wording.format(programs, f"{uses[0].module}, at {_where(survey, uses[0])}"))


def _report(survey: Survey) -> None:
    for file in survey.files:
        if problem := survey.runtime.syntax_error(file):
            detail = re.sub(r"^.*?:(\d+): ", r"line \1: ", problem, count=1)
            say(f"{_name(survey, file)} will not load: {detail}")
    _say_gaps(survey, "Missing:", survey.needed)
    _say_gaps(survey, "Missing, but optional or only for tests or some options:", survey.others)
    if survey.unseen:
        say(f"Missing, and named by the repository's instructions: {', '.join(survey.unseen)}.")
    present = survey.surest.keys() - {gap.use.module for gap in survey.needed}
    if stand_ins := list(filter(survey.runtime.is_stand_in, present)):
        say(f"Stand-ins will serve for {', '.join(sorted(set(map(package_of, stand_ins))))}.")
    used = {catalogue.rock_of(name) or package_of(name) for name in survey.surest}
    for name in sorted(used & survey.tree.rocks.keys()):
        if survey.tree.rocks[name].unbuilt:
            say(f"{name} is installed without its compiled parts; see `th-rocks show {name}`.")
    if folders := survey.repository.providers.unbuilt():
        names = _some(f"{_name(survey, folder)}/" for folder in folders)
        say(f"There is C to build in {names}; put `th-rocks run` before the README's commands.")
    if survey.is_complete:
        say("Nothing needs installing.")
    _say_gpu(survey)


def check(place: Path, tree: Callable[[], Tree], install: Callable[[list[str]], int] | None) -> int:
    """Report on a folder or a script, after installing what it lacks if `install` is given."""
    if not (place.is_dir() or place.is_file()):
        raise RockError(f"there is no folder or script {place}")
    place = Path(os.path.abspath(place))
    survey = Survey(place, tree())
    if install and survey.python:
        say(shell_words(install_command(*survey.python)))
        subprocess.run(install_command(*survey.python), check=False)
        importlib.invalidate_caches()
        survey = Survey(place, tree())
    # A rock may require more than it declares, which shows once it is there.
    tried: list[tuple[str, ...]] = []
    while install and (rocks := [rock for rock in survey.rocks if rock not in tried]):
        tried += rocks
        words = [word for rock in rocks for word in rock]
        say(shell_words(["th-rocks", "install", *words]))
        install(words)
        survey = Survey(place, tree(), tried)
    _report(survey)
    words = [word for rock in survey.rocks for word in rock]
    commands = [install_command(*survey.python)] * bool(survey.python)
    commands += [["th-rocks", "install", *words]] * bool(words)
    if commands and not install:
        say(f"Run this, or add --install:\n  {' && '.join(map(shell_words, commands))}")
    return int(not survey.is_complete)
