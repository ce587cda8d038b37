"""What `th --profile` costs, on the kinds of program where it costs most."""

import subprocess
import sys

ROUNDS = 5
TRAINING = """
local width, batch, steps = %d, %d, %d
local net = nn.Sequential():add(nn.Linear(width, width)):add(nn.Tanh()):add(nn.Linear(width, 1))
local loss, x, y = nn.MSECriterion(), torch.rand(batch, width), torch.rand(batch, 1)
for _ = 1, steps do
   loss:forward(net:forward(x), y)
   net:zeroGradParameters()
   net:backward(x, loss:backward(net.output, y))
   net:updateParameters(0.001)
end"""
WORKLOADS = {
    "tiny operations": """
        local a, b, total = torch.rand(8), torch.rand(8), 0
        for _ = 1, 2e7 do
           a:add(b)
           a:mul(0.5)
           total = total + a:sum()
        end""",
    "element by element": """
        local matrix, total = torch.rand(100, 100), 0
        for _ = 1, 800 do
           for i = 1, 100 do
              for j = 1, 100 do total = total + matrix[i][j] end
           end
        end""",
    "tiny network": TRAINING % (4, 1, 200_000),
    "large network": TRAINING % (512, 128, 300),
}


def seconds(code: str, *options: str) -> float:
    """The processor time of the workload, the profiler's thread included."""
    timed = f"require 'nn' torch.setnumthreads(1) local t = os.clock() {code} print(os.clock() - t)"
    command = [sys.executable, "-m", "mkltorch_lua", *options, "-e", timed]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def main() -> None:
    for name, code in WORKLOADS.items():
        rounds = [(seconds(code), seconds(code, "--profile")) for _ in range(ROUNDS)]
        plain, profiled = map(min, zip(*rounds, strict=True))
        print(f"{name:20}{plain:7.3f} s, profiled{profiled:7.3f} s: {profiled / plain - 1:+.0%}")


if __name__ == "__main__":
    main()
