import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The environment of a `th` for which the extension in `sample` is installed."""
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("needs C and C++ compilers")
    tree = str(tmp_path_factory.mktemp("rocks"))
    source = Path(__file__).with_name("sample")
    command = [sys.executable, "-m", "mkltorch_lua.rocks", "make", "--tree", tree]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "(libcusample): it needs CUDA" in done.stderr, done
    return {"MKLTORCH_ROCKS": tree, "LUA_PATH": f"{source.parents[1]}/lua/?.lua;;"}
