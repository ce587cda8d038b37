"""The `itorch` command: starts Jupyter with this kernel as its default, or registers the kernel."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from mkltorch_lua.api import cells
from mkltorch_lua.host import extras

NAME = "itorch"
# The package that brings each front end, and how it is told which kernel to use.
_SERVER, _CONSOLE = "--MappingKernelManager.default_kernel_name", "--kernel"
_FRONT_ENDS = {
    "lab": ("jupyterlab", _SERVER),
    "notebook": ("notebook", _SERVER),
    "console": ("jupyter-console", _CONSOLE),
    "qtconsole": ("qtconsole", _CONSOLE),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=NAME,
        allow_abbrev=False,
        description="Start a Jupyter front end with Torch7's kernel; other arguments go to it. "
        "`install` offers the kernel to a Jupyter in another environment.",
    )
    parser.add_argument("command", choices=[*_FRONT_ENDS, "install"])
    parser.add_argument(
        "--cuda-on-cpu", action="store_true", help="let cutorch, cunn and cudnn load, on the CPU"
    )
    return parser


def _install(environment: dict[str, str]) -> None:
    spec = json.loads((Path(__file__).parent / "kernelspec/kernel.json").read_bytes())
    spec["argv"][0], spec["env"] = sys.executable, environment
    manager = extras.require("jupyter_client.kernelspec", "notebook").KernelSpecManager()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.json").write_text(json.dumps(spec, indent=2))
        print("Installed the kernel in", manager.install_kernel_spec(folder, NAME, user=True))


def _start(command: str, arguments: list[str], environment: dict[str, str]) -> None:
    package, option = _FRONT_ENDS[command]
    search = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    program = shutil.which(f"jupyter-{command}", path=search)
    if not program:
        raise ModuleNotFoundError(f"{package} is not installed. Run `pip install {package}`")
    os.execve(program, [program, f"{option}={NAME}", *arguments], os.environ | environment)


def main() -> int:
    parser = _parser()
    options, others = parser.parse_known_args()
    environment = {cells.CUDA_VARIABLE: "1"} if options.cuda_on_cpu else {}
    try:
        if options.command != "install":
            _start(options.command, others, environment)
        elif others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        else:
            _install(environment)
    except (ModuleNotFoundError, OSError) as error:
        print(f"{NAME}: {error}", file=sys.stderr)
        return 1
    return 0
