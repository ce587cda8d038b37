"""Each case in `conformance/cases` must print what real Torch7 printed for it."""

import pytest
from support import ROOT, th

CASES = sorted((ROOT / "tests" / "conformance" / "cases").glob("*.lua"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case, backend):
    done = th(case.name, backend=backend, cwd=case.parent, text=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    wanted = case.with_suffix(".out").read_bytes()
    assert done.stdout.decode("latin-1") == wanted.decode("latin-1")
