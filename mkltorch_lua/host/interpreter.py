"""The module of lupa that is LuaJIT 2.1. Where there is none, importing this says what to do."""

import sys

__all__ = ["BUNDLED_WITH", "luajit21"]


def _advice() -> str:
    from mkltorch_lua.host import extras, system

    rebuild = system.shell_words(extras.rebuild_command("lupa", "lupa>=2.8,<2.10"))
    source = system.LUAJIT_INSTALLER
    return (
        "mkltorch-lua needs LuaJIT 2.1, and this lupa was built without it. "
        + (f"Run:\n  {source}" if source else "Install LuaJIT's headers and pkg-config, then run:")
        + f"\n  LUPA_NO_BUNDLE=true {rebuild}"
    )


try:
    import lupa.luajit21 as luajit21  # `from lupa import` would load `re`, a fifth of the start-up
except ModuleNotFoundError as error:
    if error.name == "lupa":
        from mkltorch_lua.host import extras

        raise extras.absence("lupa") from None
    try:
        import lupa.lua as luajit21  # its name for any Lua that it did not build itself
    except ImportError:
        raise ModuleNotFoundError(_advice(), name="lupa.luajit21") from None
    if not luajit21.LuaRuntime().lua_implementation.startswith("LuaJIT 2.1"):
        raise ModuleNotFoundError(_advice(), name="lupa.luajit21") from None

# The version of lupa, if this is the LuaJIT whose source it carries.
BUNDLED_WITH: bytes | None = (
    sys.modules["lupa"].__version__.encode() if luajit21.__name__ == "lupa.luajit21" else None
)
