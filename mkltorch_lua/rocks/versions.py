"""Versions and dependencies, ordered and matched as LuaRocks does."""

import operator
import re
from dataclasses import dataclass

from mkltorch_lua.rocks.report import RockError

NAME = r"[A-Za-z0-9_][A-Za-z0-9_.+-]*"

# A development version is above every release, and a trial one below its own release.
_WORDS = {"dev": 12e7, "scm": 11e7, "cvs": 10e7, "rc": -1e3, "pre": -1e4, "beta": -1e5}
_WORDS["alpha"] = -1e6
_PARTS = 8
_COMPARISONS = {
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    "~=": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _parse(version: str) -> tuple[list[float], int | None]:
    main, dash, revision = version.rpartition("-")
    if not (dash and revision.isdecimal()):
        main, revision = version, ""
    parts: list[float] = []
    for word, number in re.findall(r"(?=\w)([A-Za-z]*)[._-]*(\d*)", main):
        weight = _WORDS.get(word, ord(word[0]) / 1000) if word else 0
        parts.append(weight + int(number or 0) / (1e5 if word else 1))
    return parts, int(revision) if revision else None


def rank(version: str) -> tuple[float, ...]:
    """A sorting key, whose last element is the revision."""
    parts, revision = _parse(version)
    return (*(parts + [0] * _PARTS)[:_PARTS], revision or 0)


def looks_like_version(word: str) -> bool:
    return re.fullmatch(r"\d+([.-][\w.-]*)?|(scm|dev|cvs|git)(-\d+)?", word) is not None


def _holds(version: str, sign: str, bound: str) -> bool:
    parts, revision = _parse(bound)
    have, want = rank(version), rank(bound)
    if sign == "~>":
        return have[: len(parts)] == want[: len(parts)] and revision in (None, have[-1])
    if revision is None:
        have, want = have[:-1], want[:-1]
    return bool(_COMPARISONS[sign](have, want))


@dataclass(frozen=True)
class Dependency:
    """A rock's name, and which of its versions will do."""

    name: str
    constraints: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Dependency":
        """Read the likes of `moses >= 1.3, < 2`."""
        constraint = r"\s*@?(~>|[~!=<>]=|[=<>]|)\s*(\w[\w.-]*)(?![\w.-])[\s,]*"
        found = re.fullmatch(rf"\s*(?:{NAME}/)?({NAME})(?![\w.+-])((?:{constraint})*)\s*", text)
        if not found:
            raise RockError(f"'{text}' is not a rock's name, with or without a version")
        return cls(found[1].lower(), tuple(re.findall(constraint, found[2])))

    def accepts(self, version: str) -> bool:
        return all(_holds(version, sign, bound) for sign, bound in self.constraints)

    def __str__(self) -> str:
        bounds = ", ".join(" ".join(constraint).strip() for constraint in self.constraints)
        return f"{self.name} {bounds}".strip()
