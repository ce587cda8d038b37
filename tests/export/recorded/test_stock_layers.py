"""The classes of nn, forced through their recordings, reach nearly every operation."""

import pytest
from support import ROOT

import mkltorch_lua as mt
from mkltorch_lua import export
from mkltorch_lua.export import conversion, lowering  # noqa: F401 (it fills the table)

REFUSED = {
    "nn.IndexLinear",
    "nn.MaskedSelect",
    "nn.Sequential",  # its last case unpools, by indices that only the table passes on
    "nn.SpatialFractionalMaxPooling",
    "nn.VolumetricFractionalMaxPooling",
}


@pytest.mark.slow
def test_each_class_passes_the_check_or_is_listed(monkeypatch):
    monkeypatch.setattr(lowering, "KNOWN", {})
    refused = {}
    with mt.Runtime() as runtime:
        folders = f"{ROOT}/tests/lua/?.lua;{ROOT}/tests/export/?.lua;"
        runtime.run("package.path = folders .. package.path", folders=folders)
        cases = runtime.require("passes")
        for name, number in {name: number for number, name in enumerate(cases.names(), 1)}.items():
            module, given = cases.make(number)
            try:
                export.to_torch(export.Network(runtime, module), [given])
            except export.ExportError as error:
                refused[name] = str(error)
    assert refused.keys() == REFUSED, refused
