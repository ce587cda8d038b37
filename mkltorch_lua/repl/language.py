"""The questions that the editor asks Lua about the text being typed."""

from mkltorch_lua.host.interpreter import luajit21


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


class Language:
    """None of these runs any code of the user's."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        # The user may replace the global `require` at any time, so everything is fetched now.
        self._is_finished = lua.eval(b"require('_app.repl.session').isFinished")
        self._indentation = lua.eval(b"require('_app.repl.syntax').indentation")
        self._complete = lua.eval(b"require '_app.repl.complete'")

    def is_finished(self, text: str) -> bool:
        """Whether more lines could not help: the text is valid, or wrong already."""
        return bool(self._is_finished(encode(text)))

    def indentation(self, text: str) -> int | None:
        """The level of the last line; None inside a long string or comment."""
        level: int | None = self._indentation(encode(text))
        return level

    def complete(self, text: str) -> tuple[str, str, str]:
        """See `_app/repl/complete.lua`."""
        kind, typed, choices = map(decode, self._complete(encode(text)))
        return kind, typed, choices
