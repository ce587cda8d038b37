"""Native memory is collected in time, and sizes beyond 32 bits are right."""

import pytest
from support import lua

PEAK_MB = "print(io.open('/proc/self/status'):read('*a'):match('VmHWM:%s*(%d+)') / 1024)"


@pytest.mark.parametrize("count", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_temporaries_are_freed(count, backend):
    code = f"local x = torch.FloatTensor(1e7); for i = 1, {count} do local y = x + i end; {PEAK_MB}"
    assert float(lua(code, backend=backend)) < 500


def test_endless_shapes_stay_bounded():
    code = f"local x = torch.ByteTensor(1e6); for n = 1, 3e5 do x:narrow(1, 1, n) end; {PEAK_MB}"
    assert float(lua(code)) < 200


@pytest.mark.slow
def test_tensors_above_two_billion_elements(backend):
    code = """
    local n = 2 ^ 31 + 1000
    local x = torch.FloatTensor(n):fill(1)
    x[n] = 3
    x:mul(2)
    local value, index = x:max(1)
    print(x:nElement() == n, x:sum() == 2 * n + 4, value[1], index[1] == n)
    print(math.abs(x:dot(x) / (4 * n) - 1) < 0.5, ('%.4f'):format(x:exp()[n - 1]))
    local columns = x:view(2, n / 2)
    columns[2][n / 2] = 5
    print(columns:t()[n / 2][2], x:gt(6):sum() == n - 1)
    """
    printed = lua(code, backend=backend, timeout=900).split()
    assert printed == ["true", "true", "6", "true", "true", "7.3891", "5", "true"]
