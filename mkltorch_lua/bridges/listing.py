"""`sys.ls` and its kin. They run `ls` without a shell, so that a name cannot be a command."""

import glob
import os
import re
import shlex
import shutil
import subprocess

_LEADING_OPTIONS = re.compile(r"\s*((?:-\S+\s+)*)(.*)", re.DOTALL)


def _files(name: str) -> list[str]:
    """The file of exactly this name, or else those that it matches."""
    if os.path.lexists(name):
        found = [name]
    else:
        found = glob.glob(os.path.expandvars(os.path.expanduser(name)))
    return [f"./{path}" if path.startswith("-") else path for path in found]


def _arguments(text: str) -> list[str]:
    if files := _files(text):
        return files
    options, name = _LEADING_OPTIONS.findall(text.rstrip())[0]
    if files := _files(name):
        return [*options.split(), *files]
    try:
        words = shlex.split(text)
    except ValueError:  # An unmatched quote is part of a name.
        return [*options.split(), name]
    return [argument for word in words for argument in _files(word) or [word]]


def _names(arguments: list[str]) -> bytes:
    """What plain `ls` would say, for a system that has none."""
    if any(argument.startswith("-") for argument in arguments):
        raise OSError("sys.ls: options need an `ls` program, and none is on the PATH")
    if len(arguments) <= 1 and os.path.isdir(folder := "".join(arguments) or "."):
        arguments = [name for name in os.listdir(folder) if not name.startswith(".")]
    elif absent := [name for name in arguments if not os.path.lexists(name)]:
        return os.fsencode(f"ls: cannot access '{absent[0]}': No such file or directory")
    return os.fsencode("\n".join(sorted(arguments)))


def ls(options: bytes, text: bytes) -> bytes:
    """What `ls` writes to either stream, without the white space around it."""
    command = ["ls", *os.fsdecode(options).split(), *_arguments(os.fsdecode(text))]
    if not shutil.which("ls"):
        return _names(command[1:])
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return done.stdout.strip()
