"""What a call into a compiled extension costs, here and in Torch7, and whether calls leak."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mkltorch_lua.native import interface

HERE = Path(__file__).with_name("extension")


def measure(th: list[str], prefix: Path | None, calls: int) -> dict[str, tuple[float, int]]:
    """Nanoseconds for each kind of call, and kilobytes gained over half of them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        include = prefix / "include" if prefix else folder / "include"
        linking = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lTH", "-lluaT"]
        if not prefix:
            interface.write_headers(include)
        flags = ["-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/TH"]
        source = [str(HERE / "calls.c"), "-o", str(folder / "libcalls.so")]
        subprocess.run(["cc", *flags, *source, *(linking if prefix else [])], check=True)
        env = os.environ | {"LUA_CPATH": f"{folder}/?.so;;", "OMP_NUM_THREADS": "1"}
        command = [*th, str(HERE / "calls.lua"), str(calls)]
        lines = subprocess.check_output(command, env=env, text=True).splitlines()
    rows = (line.split("\t") for line in lines)
    return {case: (float(time), int(growth)) for case, time, growth in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch7", type=Path, help="the `th` of a real Torch7")
    parser.add_argument("--calls", type=int, default=2_000_000)
    options = parser.parse_args()
    ours = measure([sys.executable, "-m", "mkltorch_lua"], None, options.calls)
    th = options.torch7
    theirs = measure([str(th)], th.parents[1], options.calls) if th else {}
    print(f"| Call, on 16 floats | ns | Torch7 | Ratio | kB gained in {options.calls // 2:,} |")
    print("|---|--:|--:|--:|--:|")
    for case, (time, growth) in ours.items():
        other = f"{theirs[case][0]:.0f} | {time / theirs[case][0]:.1f}" if theirs else " | "
        print(f"| {case} | {time:.0f} | {other} | {growth} |")


if __name__ == "__main__":
    main()
