import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings
from support import BACKENDS, PATIENCE, ROOT, WINDOWS, SlashedPath

import mkltorch_lua as mt

# The rocks that this user has installed must not take part.
os.environ["MKLTORCH_ROCKS"] = os.path.join(os.devnull, "rocks")

# Tests run side by side, and an idle thread would spin on another test's core.
os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# A shell starts background jobs with Ctrl-C ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def _skipped_on_windows():
    reasons, reason = {}, None
    for line in (ROOT / "tests/windows/skipped.txt").read_text().splitlines():
        if line.startswith(" "):
            reasons[f"tests/{line.strip()}"] = reason
        elif line:
            reason = line
    return reasons


SKIPPED = _skipped_on_windows() if WINDOWS else {}


class _SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip(SKIPPED[self.nodeid])


def pytest_pycollect_makemodule(module_path, parent):
    # Some cannot even be imported.
    if module_path.relative_to(ROOT).as_posix() in SKIPPED:
        return _SkippedModule.from_parent(parent, path=module_path)


def pytest_collection_modifyitems(items):
    for item in items:
        for start, reason in SKIPPED.items():
            if item.nodeid.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))


if WINDOWS:

    @pytest.fixture
    def tmp_path(tmp_path):
        return SlashedPath(tmp_path)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def rt():
    with mt.Runtime() as runtime:
        yield runtime


@pytest.fixture
def python():
    """Run a Python program in a child process, require success, and return what it printed."""

    def run(code, *args, status=0, **variables):
        command = [sys.executable, "-c", code, *map(str, args)]
        env = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE, env=env | variables)
        assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
        return done.stdout.decode(errors="surrogateescape").replace(os.linesep, "\n")

    return run
