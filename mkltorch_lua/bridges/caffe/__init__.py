"""Caffe's files through protobuf, for `lua/_standins/loadcaffe.lua`."""

import os
from pathlib import Path

from mkltorch_lua.bridges import staging
from mkltorch_lua.bridges.caffe import files
from mkltorch_lua.bridges.caffe.script import Script
from mkltorch_lua.values import arrays


def _lines(lines: list[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))


def convert(prototxt: bytes, model: bytes, backend: bytes) -> tuple[Script, bytes, bytes, bytes]:
    """Return the network, its Lua source, and the text for standard output and standard error."""
    remarks: list[str] = []
    try:
        net = files.read_model(Path(files.text(model)))
        files.consult_prototxt(Path(files.text(prototxt)), net, remarks.append)
        script = Script(net, backend.decode(), remarks.append)
    except files.CaffeError as error:
        problem = f"loadcaffe: couldn't load {files.text(model)}: {error}"
        raise files.CaffeError("; ".join([problem, *remarks])) from None
    source = os.fsencode(script.source)
    try:
        staging.write(prototxt + b".lua", source)
    except OSError as error:
        remarks.append(f"{files.text(prototxt)}.lua was not written: {error}")
    return script, source, _lines(script.printed), _lines([f"loadcaffe: {r}" for r in remarks])


def announce(script: Script, position: int) -> bytes:
    """The line to print for the parameters of a layer."""
    return _lines([script.parameters[position][0]])


def fill(script: Script, position: int, owner: object, geometry: bytes, address: int) -> None:
    """Write the next parameter of a layer into a tensor: its weight, then its bias."""
    target = arrays.from_lua(owner, geometry, address)
    target[...] = script.parameters[position][1].pop(0).reshape(target.shape)
