"""The time and memory that `t7 export` takes for a VGG-16, and whether they are within target."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_SECONDS, MOST_COPIES = 60, 3

# As a training script saves it: with the gradients, which double the file.
MAKE = """
require 'nn'
torch.setdefaulttensortype('torch.FloatTensor')
local net, planes = nn.Sequential(), 3
for stage, depth in ipairs{2, 2, 3, 3, 3} do
   for _ = 1, depth do
      local width = math.min(32 * 2 ^ stage, 512) / NARROWING
      net:add(nn.SpatialConvolution(planes, width, 3, 3, 1, 1, 1, 1)):add(nn.ReLU(true))
      planes = width
   end
   net:add(nn.SpatialMaxPooling(2, 2, 2, 2):ceil())
end
local hidden = 4096 / NARROWING
net:add(nn.View(-1):setNumInputDims(3))
net:add(nn.Linear(planes * 49, hidden)):add(nn.ReLU(true)):add(nn.Dropout())
net:add(nn.Linear(hidden, hidden)):add(nn.ReLU(true)):add(nn.Dropout())
net:add(nn.Linear(hidden, 1000)):add(nn.SoftMax())
torch.save('vgg.t7', net)
local count = 0
for _, parameter in ipairs(net:parameters()) do count = count + parameter:nElement() end
print(4 * count)
"""
# What PyTorch itself occupies, with the libraries that each target needs.
IMPORTS = {
    "net.py": "import torch, safetensors",
    "net.onnx": "import torch._dynamo, torch.onnx, onnx, onnxscript, onnxruntime",
}


def measured(folder: str, *arguments: str) -> tuple[float, float, int]:
    """Seconds on the clock, seconds of CPU, and the peak of resident bytes, of a new Python."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--narrowing", type=int, default=1, help="divide every width by this")
    code = MAKE.replace("NARROWING", str(parser.parse_args().narrowing))
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        make = [sys.executable, "-m", "mkltorch_lua", "-e", code]
        weights = int(subprocess.check_output(make, cwd=folder))
        print(f"{weights / 1e6:.0f} MB of weights")
        for target, imports in IMPORTS.items():
            idle = measured(folder, "-c", imports)[2]
            command = "export", "vgg.t7", target, "--input", "1x3x224x224"
            seconds, cpu, peak = measured(folder, "-m", "mkltorch_lua.t7tool", *command)
            copies = (peak - idle) / weights
            print(
                f"{target}: {seconds:.1f} s ({cpu:.1f} s of CPU; at most {MOST_SECONDS}), and "
                f"{copies:.2f} times the weights above PyTorch's {idle / 1e6:.0f} MB "
                f"(at most {MOST_COPIES})"
            )
            missed |= seconds > MOST_SECONDS or copies > MOST_COPIES
            for written in Path(folder).glob("net.*"):
                written.unlink()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
