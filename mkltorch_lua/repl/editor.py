"""The line editor: its keys, colours and prompts."""

import os

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import Condition, has_focus, has_selection
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout.processors import HighlightMatchingBracketProcessor
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import create_output
from prompt_toolkit.shortcuts import CompleteStyle
from prompt_toolkit.styles import Style
from pygments.lexers.scripting import LuaLexer

from mkltorch_lua.repl.completion import LuaCompleter
from mkltorch_lua.repl.history import open_history
from mkltorch_lua.repl.language import Language

_INDENT = "   "

# The terminal's own palette suits both light and dark backgrounds.
_STYLE = {
    "prompt": "ansiblue bold",
    "continuation": "ansiblue",
    "timing": "ansibrightblack",
    "problem": "ansired",
    "pygments.keyword": "ansigreen bold",
    "pygments.operator.word": "ansigreen bold",
    "pygments.name.builtin": "ansigreen",
    "pygments.name.function": "ansiblue",
    "pygments.literal.string": "ansiyellow",
    "pygments.literal.number": "ansicyan",
    "pygments.comment": "ansibrightblack italic",
}


@Condition
def _at_margin() -> bool:
    document = get_app().current_buffer.document
    return document.cursor_position_row > 0 and not document.current_line_before_cursor.strip()


def _align(buffer: Buffer, language: Language) -> None:
    """Move the current line left if it closes a block."""
    document = buffer.document
    level = language.indentation(document.text_before_cursor)
    line = document.current_line_before_cursor
    if level is not None and line.startswith(_INDENT * level + " "):
        buffer.delete_before_cursor(len(line))
        buffer.insert_text(_INDENT * level + line.lstrip())


def _break_line(buffer: Buffer, language: Language) -> None:
    level = language.indentation(buffer.document.text_before_cursor + "\n")
    buffer.insert_text("\n" + _INDENT * (level or 0))


def _keys(language: Language) -> KeyBindings:
    keys = KeyBindings()
    editing = has_focus(DEFAULT_BUFFER) & ~has_selection

    @keys.add("enter", filter=editing)
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
            return
        _align(buffer, language)
        is_midway = "\n" in buffer.document.text_after_cursor.rstrip()
        if not is_midway and language.is_finished(buffer.text):
            buffer.validate_and_handle()
        else:
            _break_line(buffer, language)

    @keys.add("c-o", filter=editing)
    def add_line(event: KeyPressEvent) -> None:
        _break_line(event.current_buffer, language)

    @keys.add("tab", filter=editing & _at_margin)
    def indent(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text(_INDENT)

    return keys


def new_editor(language: Language) -> PromptSession[str]:
    """An editor whose `prompt()` returns one whole entry."""
    return PromptSession(
        [("class:prompt", "th> ")],
        multiline=True,
        prompt_continuation=[("class:continuation", "..> ")],
        key_bindings=_keys(language),
        lexer=PygmentsLexer(LuaLexer),
        style=Style.from_dict({} if os.environ.get("NO_COLOR") else _STYLE),
        include_default_pygments_style=False,
        input_processors=[HighlightMatchingBracketProcessor()],
        completer=LuaCompleter(language),
        complete_while_typing=False,
        complete_style=CompleteStyle.MULTI_COLUMN,
        reserve_space_for_menu=6,
        history=open_history(),
        enable_history_search=True,
        auto_suggest=AutoSuggestFromHistory(),
        enable_open_in_editor=True,
        tempfile_suffix=".lua",
        enable_suspend=True,
        output=create_output(always_prefer_tty=True),
    )
