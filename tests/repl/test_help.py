"""Help for the bundled packages, and hints for the slips of Python users."""

import pydoc

from support import lua, th

from mkltorch_lua import Runtime


def test_every_function_of_the_packages_has_help():
    missing = lua("""
        local topics = require '_app.repl.help.topics'
        for _, title in ipairs(topics.packages()) do
           for name, value in pairs(title ~= 'torch' and title ~= 'nn' and require(title) or {}) do
              local key = title .. '.' .. name
              if type(value) == 'function' and not name:find('^_') and not topics.find(key) then
                 print(key)
              end
           end
        end""")
    assert missing == ""


def test_help_loads_the_package():
    shown = th("-i", input="? optim.adam\n? image.scale\n? cjson.encode\nhelp(optim.sgd)").stdout
    for text in ("(optim has been loaded.)", "beta2 = 0.999", "'bicubic'", "JSON", "nesterov"):
        assert text in shown


def test_our_comments_never_show():
    shown = th("-i", input="? string.format\n? string.gsub").stdout
    assert shown == "".join(
        f"string.{name}(...)\n   A built-in function.\n" for name in ("format", "gsub")
    )


def test_help_in_python():
    with Runtime() as runtime:
        assert "beta2 = 0.999" in pydoc.render_doc(runtime.require("optim").adam)
        layer = runtime.require("nn").Linear(2, 3)
        assert "A fully connected layer" in pydoc.render_doc(layer)
        assert "m:forward(" in layer.forward.__doc__
        assert "stays in its runtime" in type(layer).__doc__


def test_hints():
    entries = "x = torch.ones(3)\nx[0]\nx.sum()\nx > 0.5\nnn.Tanh()\nx.shape[1]\nx:add('a')\nzz.y"
    said = th("-i", input=entries).stderr.splitlines()
    assert [line[6:] for line in said if line.startswith("hint: ")] == [
        "indices and dimensions count from 1",
        "a method is called with a colon: x:sum(...)",
        "tensors are compared by methods: x:gt(0.5)",
        "load it first: nn = require 'nn'",
        "the sizes of a tensor are x:size(), and one of them is x:size(1)",
    ]
