"""What the small packages print, and how they end a program."""

from support import lua, th


def test_env_replaces_print_and_lists_new_globals():
    lines = lua("require 'env'; x = torch.Tensor(2, 3); print{t = x, u = {1}}; who()").splitlines()
    assert lines[0].startswith("Torch 7.0")
    assert [line.rstrip() for line in lines[1:8]] == [
        "{",
        "  t : DoubleTensor - size: 2x3",
        "  u :",
        "    {",
        "      1 : 1",
        "    }",
        "}",
    ]
    assert [line.split() for line in lines[9:-1]] == [
        ["[x]", "=", "DoubleTensor", "-", "size:", "2x3"]
    ]


def test_lapp_prints_usage_and_fails(tmp_path):
    script = tmp_path / "train.lua"
    script.write_text("print(lapp('-n (number) how many\\n').n)")
    assert th(script, "-n", "3").stdout.strip() == "3"
    done = th(script)
    assert done.returncode == 1
    assert done.stderr == "train: missing required parameter: n\n\n-n (number) how many\n"


def test_argcheck_dump_prints_documentation_at_exit():
    assert lua("require 'argcheck.dump'; require 'argcheck'{doc = 'Page.'}").strip() == "Page."
