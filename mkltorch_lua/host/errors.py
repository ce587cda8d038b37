"""The exceptions that Lua code raises in Python."""


class LuaError(Exception):
    """An error in Lua, or a file that cannot be read as Torch7's.

    `value` is what `error()` was given, converted, and `traceback` is the user's part of the stack.
    """

    def __init__(self, message: str, traceback: str = "", value: object = None) -> None:
        super().__init__(message)
        self.message = message
        self.traceback = traceback
        self.value = message if value is None else value

    def __str__(self) -> str:
        return f"{self.message}\n{self.traceback}" if self.traceback else self.message

    def __reduce__(self) -> tuple[object, ...]:
        # The value may be tied to a runtime, and an error must reach the caller of a remote task.
        return type(self), (self.message, self.traceback)
