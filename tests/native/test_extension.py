from pathlib import Path

from support import th

HERE = Path(__file__).parent


def test_both_styles(sample):
    done = th(str(HERE / "extension.lua"), env=sample)
    assert done.returncode == 0, done.stdout + done.stderr
