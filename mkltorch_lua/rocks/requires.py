"""What a Lua source loads, found from its text. The source need not be valid."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Need(enum.IntEnum):
    """How surely running a file needs what it names."""

    OPTIONAL = 0
    """The file goes on without it, or at least catches the error."""
    SOMETIMES = 1
    """In a branch, a loop or a function."""
    ALWAYS = 2


class Load(NamedTuple):
    name: str
    line: int
    need: Need
    is_file: bool = False
    """`name` is a path, as for `dofile`, and not a module."""
    is_prefix: bool = False
    """The rest of the name is computed."""


@dataclass
class Source:
    loads: list[Load] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """What it adds to `package.path` and `package.cpath`, less any computed beginning."""
    defined: set[str] = field(default_factory=set)
    """The modules that it puts in `package.preload` or `package.loaded`."""
    names: set[str] = field(default_factory=set)
    """Every word of its code, with `a.b` as one."""
    computes_names: bool = False
    """Whether it requires a module whose name cannot be read at all."""


class _Token(NamedTuple):
    text: str
    """A string's is one quotation mark, so that it cannot be taken for code."""
    line: int
    content: str = ""


_TOKEN = re.compile(
    r"""(?P<comment> --\[(?P<a>=*)\[ .*? (?:\](?P=a)\]|\Z) | --[^\n]* | \A\#[^\n]* )
      | \[(?P<b>=*)\[ (?P<long>.*?) (?:\](?P=b)\]|\Z)
      | (?P<c>["']) (?P<short> (?:\\z\s*|\\.|[^\\\n])*? ) (?:(?P=c)|(?=\n)|\Z)
      | [^\W\d]\w* (?:\.[^\W\d]\w*)* | \w+ | \.\.\.? | [=~<>]= | \S""",
    re.VERBOSE | re.DOTALL,
)
_STRING = '"'
_MODULE_LOADERS = {"require", "import"}
_FORGIVING_LOADERS = {"xlua.require", "xrequire"}
_FILE_LOADERS = {"dofile", "loadfile", "include", "paths.dofile", "torch.include"}
_LOADERS = _MODULE_LOADERS | _FORGIVING_LOADERS | _FILE_LOADERS
_CATCHERS = {"pcall", "xpcall"}
_BLOCKS = {"if", "for", "while", "function"}
_TESTS = {"if", "elseif", "not", "and", "or", "="}


def _tokens(text: str) -> Iterator[_Token]:
    line, counted = 1, 0
    for found in _TOKEN.finditer(text):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        content = found["short"] if found["long"] is None else found["long"]
        if content is not None:
            yield _Token(_STRING, line, content)
        elif not found["comment"]:
            yield _Token(found[0].removeprefix("_G."), line)


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = list(_tokens(text))
        self._source = Source(names={token.text for token in self._tokens})
        # What opened each enclosing block or bracket, and the need inside it.
        self._open: list[tuple[str, Need]] = [("", Need.ALWAYS)]
        # The strings that the variable of a loop over a list of them takes.
        self._lists: dict[str, list[str]] = {}

    def _text(self, at: int) -> str:
        return self._tokens[at].text if 0 <= at < len(self._tokens) else ""

    def _is(self, at: int, *texts: str) -> bool:
        return all(self._text(at + i) == text for i, text in enumerate(texts))

    def _enter(self, opener: str, need: Need = Need.ALWAYS) -> None:
        self._open.append((opener, min(need, self._open[-1][1])))

    def _nest(self, at: int) -> None:
        text = self._text(at)
        if text == "do" and self._open[-1][0] in ("for", "while"):
            self._open[-1] = (text, self._open[-1][1])
        elif text == "for" and self._read_list(at):
            self._enter(text)
        elif text in _BLOCKS:
            self._enter(text, Need.SOMETIMES)
        elif text == "(" and self._text(at - 1) in _CATCHERS and self._text(at - 3) != "assert":
            self._enter(text, Need.OPTIONAL)
        elif text in ("(", "do", "repeat"):
            self._enter(text)
        elif text in (")", "end", "until") and len(self._open) > 1:
            self._open.pop()

    def _read_list(self, at: int) -> bool:
        """Note the strings of `for _, name in ipairs{'a', 'b'}`."""
        variable, start = self._text(at + 3), at + 6 + self._is(at + 6, "(")
        self._lists.pop(variable, None)
        if not (self._is(at + 4, "in") and self._is(start, "{", _STRING)):
            return False
        end = start + 1
        while self._text(end) in (_STRING, ",", ";"):
            end += 1
        self._lists[variable] = [t.content for t in self._tokens[start:end] if t.text == _STRING]
        return True

    def _read_load(self, at: int) -> None:
        loader, before, need = self._text(at), self._text(at - 1), self._open[-1][1]
        if before in (".", ":", "function"):
            return
        if loader in _FORGIVING_LOADERS:  # a program that ignores their result expects the module
            need = min(need, Need.OPTIONAL if before in _TESTS else Need.SOMETIMES)
        elif before in ("and", "or"):
            need = min(need, Need.SOMETIMES)
        is_passed = self._text(at - 2) in _CATCHERS and self._is(at + 1, ",")
        is_bare = not (is_passed or self._is(at + 1, "("))
        at += 1 if is_bare else 2
        if loader == "torch.include":
            at += 2
        if self._text(at) == _STRING:
            names = [self._tokens[at].content]
        else:
            names = [] if is_bare else self._lists.get(self._text(at), [])
        self._source.computes_names |= not (names or is_bare or loader in _FILE_LOADERS)
        is_prefix = not is_bare and self._is(at + 1, "..")
        if is_prefix:
            need = min(need, Need.SOMETIMES)
        self._source.loads += [
            Load(name, self._tokens[at].line, need, loader in _FILE_LOADERS, is_prefix)
            for name in names
            if name
        ]

    def _read_path(self, at: int) -> None:
        """Take the strings of the assignment for parts of paths, however they are joined."""
        parts = []
        while self._text(at) and (
            self._tokens[at].line == self._tokens[at - 1].line
            or {self._text(at - 1), self._text(at)} & {"..", ",", "(", "="}
        ):
            parts.append(self._tokens[at].content)
            at += 1
        for template in "/".join(filter(None, parts)).split(";"):
            if "?" in template:
                self._source.folders.append(template.partition("?")[0].strip("/"))

    def read(self) -> Source:
        for at, token in enumerate(self._tokens):
            self._nest(at)
            if token.text in _LOADERS:
                self._read_load(at)
            elif token.text in ("package.path", "package.cpath") and self._is(at + 1, "="):
                self._read_path(at + 1)
            elif token.text in ("package.preload", "package.loaded"):
                if self._is(at + 1, "[", _STRING, "]", "=") and not self._is(at + 5, "nil"):
                    self._source.defined.add(self._tokens[at + 2].content)
            elif token.text.startswith("package.preload.") and self._is(at + 1, "="):
                self._source.defined.add(token.text.removeprefix("package.preload."))
        return self._source


def read(data: bytes) -> Source:
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="surrogateescape"))
    if not re.search(r"require|import|include|dofile|loadfile|package|nn\.", text):
        return Source()  # data kept as Lua can be very long
    source = _Reader(text).read()
    # As in `if pcall(require, 'a') then require 'a' end`.
    tried = {load.name for load in source.loads if load.need is Need.OPTIONAL}
    source.loads = [
        load._replace(need=Need.OPTIONAL)
        if load.name in tried and load.need < Need.ALWAYS
        else load
        for load in source.loads
    ]
    return source
