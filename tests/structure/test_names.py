"""What programs and saved files can name keeps its name."""

from pathlib import Path

from support import ROOT, lua

HERE = Path(__file__).parent
NAMES = (HERE / "require_names.txt").read_text().split()


def test_every_public_name_loads():
    listed = ", ".join(f"'{name}'" for name in NAMES)
    code = f"for _, name in ipairs{{{listed}}} do require(name) end io.write('loaded')"
    assert "loaded" in lua(code)


def test_the_public_packages_are_those_listed():
    # A new one would hide a user's module of that name, since ours are found first.
    present = {path.stem for path in (ROOT / "lua").iterdir() if path.name[0] not in "_."}
    assert present == {name.split(".")[0] for name in NAMES}


def test_functions_saved_by_an_earlier_version_still_run():
    # Commit cee1c31 wrote the file. What `trepl` gives names that version's private modules.
    code = """
        local saved = torch.load('saved_functions.t7')
        local function slope(x) return 0, torch.ones(1) end
        io.write(torch.type(saved.copy:double():forward(torch.ones(1))), ' ')
        io.write(saved.sgd(slope, torch.ones(1), {learningRate = 0.25})[1], ' ')
        io.write(('%.3f '):format(saved.adam(slope, torch.ones(1))[1]))
        io.write(saved.softmax(torch.ones(4))[1], ' ')
        local pool = require('threads').Threads(1)
        pool:addjob(saved.job, function(result) io.write(result:sum(), ' ') end, 2)
        pool:terminate()
        saved.who()
        saved.repl()
    """
    output = lua(code, cwd=HERE, input="6 * 7\n")
    assert output.startswith("torch.FloatTensor 0.75 0.999 0.25 10 ")
    assert "42" in output
