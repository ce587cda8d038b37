"""What Tab offers: names, files inside strings, and modules after `require`."""

import os
from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from mkltorch_lua.host.state import LUA_ROOT
from mkltorch_lua.repl.language import Language


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder or ".")
    except (OSError, ValueError):
        return []


def _files(typed: str) -> tuple[str, list[str]]:
    """The part of a path to complete, and its completions."""
    folder, start = os.path.split(typed)
    folder = os.path.expanduser(folder)
    return start, sorted(
        name + "/" * os.path.isdir(os.path.join(folder, name))
        for name in _listing(folder)
        if name.startswith(start) and (start or not name.startswith("."))
    )


def _modules(typed: str, search_path: str) -> tuple[str, list[str]]:
    """The last part of a module's name, and its completions."""
    *packages, start = typed.split(".")
    ours = [f"{root}/{form}" for root in (LUA_ROOT, ".") for form in ("?.lua", "?/init.lua")]
    found = set()
    for template in (*ours, *search_path.split(";")):
        root, mark, ending = template.partition("?")
        folder = os.path.join(root, *packages)
        for entry in _listing(folder) if mark else ():
            name = entry.partition(".")[0]
            is_public = name != "init" and (start or not name.startswith("_"))
            if is_public and os.path.isfile(os.path.join(folder, name + ending)):
                found.add(name)
    return start, sorted(name for name in found if name and name.startswith(start))


def candidates(kind: str, typed: str, choices: str) -> tuple[str, list[str]]:
    """The text to complete and its completions, given the answer of `_app/repl/complete.lua`."""
    if kind == "file":
        return _files(typed)
    return _modules(typed, choices) if kind == "module" else (typed, choices.split())


class LuaCompleter(Completer):
    def __init__(self, language: Language) -> None:
        self._language = language

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed, words = candidates(*self._language.complete(document.text_before_cursor))
        return (Completion(word, -len(typed)) for word in words)
