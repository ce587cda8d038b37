"""`python -m mkltorch_lua.native FOLDER` writes the headers there, and prints flags to use them."""

import argparse
from pathlib import Path

from mkltorch_lua.native import interface

parser = argparse.ArgumentParser("python -m mkltorch_lua.native", description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
try:
    interface.write_headers(folder)
except OSError as error:
    parser.exit(1, f"cannot write to {error.filename}: {error.strerror}\n")
print(f"-I{folder} -I{folder / 'TH'}")
