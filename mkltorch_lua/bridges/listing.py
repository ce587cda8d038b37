"""`sys.ls` and its kin. They run `ls` without a shell, so that a name cannot be a command."""

import glob
import os
import re
import shlex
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


def ls(options: bytes, text: bytes) -> bytes:
    """What `ls` writes to either stream, without the white space around it."""
    command = ["ls", *os.fsdecode(options).split(), *_arguments(os.fsdecode(text))]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return done.stdout.strip()
