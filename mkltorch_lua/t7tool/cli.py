"""The command line of `t7`."""

import argparse
import json
import math
import re
import signal
import sys
from typing import TYPE_CHECKING

from mkltorch_lua.host import system
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.t7tool import report, tree
from mkltorch_lua.t7tool.terminal import escaped
from mkltorch_lua.version import __version__

if TYPE_CHECKING:
    from mkltorch_lua.t7tool.network import Source

# Python's own stack bounds the printers; a shared table stands at its shortest path, so real
# files stay far shallower.
_MAX_DEPTH = 200

_FAILURES = LuaError, OSError, ValueError, ImportError, MemoryError


def _depth(text: str) -> int:
    if not (text.isdecimal() and int(text) <= _MAX_DEPTH):
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to {_MAX_DEPTH}")
    return int(text)


def _inspect(options: argparse.Namespace) -> None:
    # An object's settings are all shown, and none has a thousand.
    most_scalars = math.inf if options.all or options.json else 1000
    root = tree.survey(options.file, with_arrays=False, most_scalars=most_scalars)[0]
    if options.json:
        print(json.dumps(report.as_json(root, options.depth), indent=1))
    else:
        for line in report.lines(root, options.depth, options.all):
            print(line)


def _unwind_on_signals() -> None:
    """Unwinding removes a draft that has a name."""
    for number in system.ENDING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _source(options: argparse.Namespace) -> "Source":
    from mkltorch_lua.t7tool.network import Source

    return Source(options.file, options.field, options.setup, options.path)


def _convert(options: argparse.Namespace) -> None:
    from mkltorch_lua.t7tool.convert import convert, convert_weights

    _unwind_on_signals()
    if options.weights:
        print(escaped(convert_weights(_source(options), options.out)))
    elif options.field or options.setup or options.path:
        raise ValueError("--field, --setup and --path choose a network, so they need --weights")
    else:
        print(escaped(convert(options.file, options.out)))


def _summary(options: argparse.Namespace) -> None:
    from mkltorch_lua.t7tool.summary import summary

    for line in summary(_source(options), options.input):
        print(line)


def _export(options: argparse.Namespace) -> None:
    from mkltorch_lua.t7tool.export import export_file

    _unwind_on_signals()
    done = export_file(_source(options), options.out, options.input)
    for line in done.splitlines():
        print(escaped(line))


def _add_inputs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="X",
        help="a .npy file, or a shape: 1x3x224x224, or 2x50:65 for indices; once for each input",
    )


def _add_network_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--field", help="where the network is in a saved table, as in protos.rnn")
    command.add_argument("--setup", default="", metavar="LUA", help="code that defines its classes")
    command.add_argument(
        "--path", action="append", default=[], metavar="DIR", help="where its `require` looks first"
    )


def _parser() -> argparse.ArgumentParser:
    description = "Look inside a Torch7 file, or convert it. Nothing in the file is run."
    parser = argparse.ArgumentParser("t7", description=description)
    parser.add_argument("--version", action="version", version=f"mkltorch-lua {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    inspect = commands.add_parser("inspect", help="print classes, shapes and parameter counts")
    inspect.set_defaults(run=_inspect)
    inspect.add_argument("file")
    inspect.add_argument("--json", action="store_true", help="print everything, as JSON")
    inspect.add_argument("--all", action="store_true", help="leave no entry out")
    inspect.add_argument("--depth", type=_depth, default=_MAX_DEPTH, help="levels to print")

    convert = commands.add_parser("convert", help="write .npz, .safetensors or a CPU .t7")
    convert.set_defaults(run=_convert)
    convert.add_argument("file")
    convert.add_argument("out", help="its extension chooses the format")
    convert.add_argument(
        "--weights", action="store_true", help="only a network's weights, under PyTorch's names"
    )
    _add_network_options(convert)

    export = commands.add_parser("export", help="write a network as PyTorch source, or as ONNX")
    export.set_defaults(run=_export)
    export.add_argument("file")
    export.add_argument("out", help="net.py, which comes with net.safetensors, or net.onnx")
    _add_inputs(export)
    _add_network_options(export)

    summary = commands.add_parser("summary", help="print layers, shapes, parameters and operations")
    summary.set_defaults(run=_summary)
    summary.add_argument("file")
    _add_inputs(summary)
    _add_network_options(summary)
    return parser


def _as_flag(option: re.Match[str]) -> str:
    return f"--{option[1]}" if option[1] else f"--{option[2]} "


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {system.reason(error)}"
    if isinstance(error, MemoryError):
        return "not enough memory"
    text = str(error).partition("\nstack traceback:")[0]
    # The loader speaks of `Model`'s options.
    return re.sub(r"`(setup|path)`|\b(field|setup)=(?=['\"])", _as_flag, text)


def main() -> int:
    """Run `t7`, and return its exit status."""
    system.end_on_broken_pipe()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    options = _parser().parse_args()
    try:
        from mkltorch_lua.host.interpreter import luajit21
    except ModuleNotFoundError as error:
        print(f"t7: {error}", file=sys.stderr)
        return 1
    try:
        options.run(options)
    except (luajit21.LuaError, *_FAILURES) as error:
        print(f"t7: {escaped(_reason(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
