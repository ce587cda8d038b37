"""Reads the signatures of the functions that the library's C defines; see src/core.h."""

import re
from dataclasses import dataclass

_DEFINITION = re.compile(
    r"^(PUBLIC|EACH_TYPE|INTERNAL) ((?:__attribute__\(\(.*?\)\) )?[\w ]+?[ *]+)"
    r"(\w+|TH\w+_\(\w+\))(\([^{]*?\))\s*\{",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Signature:
    scope: str
    result: str
    name: str
    parameters: str  # with their parentheses

    def __str__(self) -> str:
        return f"{self.result}{self.name}{self.parameters}"


def signatures(source: str) -> list[Signature]:
    return [
        Signature(scope, result, name, " ".join(parameters.split()))
        for scope, result, name, parameters in _DEFINITION.findall(source)
    ]
