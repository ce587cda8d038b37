"""What Python programs, pickles and installed scripts can name keeps its name."""

import importlib
import pickle
import sys
from pathlib import Path
from unittest import mock

import pytest
from support import ROOT

import mkltorch_lua as mt

HERE = Path(__file__).parent
PATHS = (HERE / "import_paths.txt").read_text().split()
SHORT_PATHS = [f"mkltorch_lua.{name}" for name in mt._ALIASES]


@pytest.mark.parametrize("path", PATHS)
def test_a_public_path_gives_the_one_module_of_its_file(path):
    module = importlib.import_module(path)
    file = Path(module.__file__).relative_to(ROOT).with_suffix("")
    real = ".".join(file.parts).removesuffix(".__init__")
    assert module is sys.modules[real]
    assert module.__name__ == module.__spec__.name == real
    assert real.split(".")[-1] == path.split(".")[-1]


def test_the_aliases_are_those_listed():
    assert set(SHORT_PATHS) <= set(PATHS)
    with pytest.raises(ModuleNotFoundError, match=r"mkltorch_lua\.absent"):
        importlib.import_module("mkltorch_lua.absent")
    with pytest.raises(ModuleNotFoundError, match=r"mkltorch_lua\.bridges\.errors"):
        importlib.import_module("mkltorch_lua.bridges.errors")


@pytest.mark.parametrize(
    "first",
    [
        "import mkltorch_lua.errors; found = mkltorch_lua.errors.LuaError",
        "import mkltorch_lua.errors as errors; found = errors.LuaError",
        "from mkltorch_lua.errors import LuaError as found",
        "from mkltorch_lua import errors; found = errors.LuaError",
        "import mkltorch_lua; found = mkltorch_lua.errors.LuaError",
    ],
)
def test_each_form_works_as_the_first_import(python, first):
    code = f"{first}\nfrom mkltorch_lua.host.errors import LuaError\nprint(found is LuaError)"
    assert python(code) == "True\n"


def test_a_patch_through_a_short_path_takes_effect():
    patch = mock.patch("mkltorch_lua.runtime.Session", side_effect=OSError("patched"))
    with patch, pytest.raises(OSError, match="patched"):
        mt.Runtime()


def test_a_script_installed_by_an_earlier_version_runs(python):
    script = "import sys; from mkltorch_lua.cli import main; sys.exit(main())"
    assert python(script, "-e", "io.write(6 * 7) os.exit(3)", status=3) == "42"


def test_objects_pickled_by_an_earlier_version_open():
    # Commit cee1c31 wrote the file.
    saved = pickle.loads((HERE / "saved_objects.pickle").read_bytes())
    with saved["model"] as model:
        assert type(model) is mt.Model
        assert model([[1, 1]]).tolist() == [[3.5, 0]]
    assert type(saved["record"]) is mt.Record
    assert saved["record"].modules[0].weight.tolist() == [[1, 2], [-3, -4]]
    assert type(saved["storage"]) is mt.Storage and saved["storage"].tolist() == [1, 2]
    assert type(saved["double"]) is mt.SavedFunction
    assert [(type(key), key.value) for key in saved["keyed"]] == [(mt.Key, [1])]
    assert type(saved["error"]) is mt.LuaError and str(saved["error"]) == "boom\nstack"
