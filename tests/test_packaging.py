"""The built wheel is pure, and runs from outside the checkout."""

import os
import subprocess
import sys
import zipfile

from support import ROOT


def test_the_wheel_runs_on_its_own(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert list(site.glob("*.data/data/share/jupyter/kernels/itorch/kernel.json"))
    assert (site / "mkltorch_lua/notebook/kernelspec/kernel.json").exists()

    code = "require 'mkltorch'; print(torch.packageLuaPath(), torch.ones(3):mkl():th():sum())"
    done = subprocess.run(
        [sys.executable, "-m", "mkltorch_lua", "-e", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [(site / "mkltorch_lua/lua").as_posix(), "3"], done.stderr
