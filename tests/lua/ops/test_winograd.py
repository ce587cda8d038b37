"""The environment variable that turns Winograd convolution off."""

import pytest
from support import lua, th

ASK = "print(require('mkltorch').winograd())"


@pytest.mark.parametrize(("value", "answer"), [("", "true"), ("1", "true"), ("0", "false")])
def test_the_variable_sets_the_switch(value, answer):
    assert lua(ASK, env={"MKLTORCH_WINOGRAD": value}).strip() == answer


def test_other_values_are_refused():
    done = th("-e", ASK, env={"MKLTORCH_WINOGRAD": "off"})
    assert done.returncode != 0
    assert "MKLTORCH_WINOGRAD is 'off'; it can be 0 or 1" in done.stderr
