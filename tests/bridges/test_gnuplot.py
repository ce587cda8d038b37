"""`gnuplot`: what reaches matplotlib, and when."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import lua

from mkltorch_lua import LuaError, Runtime

pytest.importorskip("matplotlib")

from mkltorch_lua.bridges import display, plots
from mkltorch_lua.bridges.plots import drawing, splines


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Runtime() as runtime:
        runtime.run("require 'gnuplot'; x, y = torch.Tensor{1, 2, 4}, torch.IntTensor{5, 3, 8}")
        yield runtime.run


@pytest.fixture
def drawn(monkeypatch):
    """The axes of every drawing, as in a notebook."""
    found = []
    monkeypatch.setattr(plots, "render", lambda p, _: found.append(drawing.build(p).axes[0]) or b"")
    monkeypatch.setattr(display, "in_notebook", lambda: True)
    monkeypatch.setattr(display, "show", lambda *_: None)
    return found


@pytest.mark.parametrize(
    ("arguments", "xs"),
    [
        ("y", [[1, 2, 3]]),
        ("'name', x, y, '+-'", [[1, 2, 4]]),
        ("x:cat(y:double(), 2), 'with lines lw 2 lc rgb \"red\"'", [[1, 2, 4]]),
        ("{y, '.'}, {'b', x, y}", [[1, 2, 3], [1, 2, 4]]),
        ("{{x, y}, {y}}", [[1, 2, 4], [1, 2, 3]]),
    ],
)
def test_the_forms_of_plot_keep_the_values_of_the_call(run, drawn, arguments, xs, capsys):
    run(f"gnuplot.plot({arguments}); x:zero(); y:zero()")
    (axes,) = drawn
    assert [list(line.get_xdata()) for line in axes.lines] == xs
    assert all(list(line.get_ydata()) == [5, 3, 8] for line in axes.lines)
    assert not capsys.readouterr().err


def test_settings_and_raw_commands(run, drawn, capsys):
    run("""
        gnuplot.plot('a', y); gnuplot.title('say "x"; #1'); gnuplot.axis{0, 9, '', 20}
        gnuplot.raw([[set log y; set xtics ("one" 1, "two" 2)
                      set xlabel 'steps' # why]])
        gnuplot.raw('set multiplot'); gnuplot.raw('set multiplot')
    """)
    (axes,) = drawn
    assert (axes.get_title(), axes.get_xlabel()) == ('say "x"; #1', "steps")
    assert (axes.get_xlim(), axes.get_ylim()[1], axes.get_yscale()) == ((0, 9), 20, "log")
    assert [label.get_text() for label in axes.get_xticklabels()] == ["one", "two"]
    assert capsys.readouterr().err.count("set multiplot") == 1


def test_histograms_images_arrows_and_surfaces(run, drawn):
    assert run("local h = gnuplot.hist(x, 2); return h[1].nb, h[2].val, h.max") == (2, 3.25, 1)
    run("gnuplot.imagesc(torch.eye(2), 'color')")
    run("gnuplot.plot(torch.Tensor{{1, 2}}, torch.Tensor{{3, 4}}, 'v')")
    run("gnuplot.splot(torch.eye(3)); gnuplot.zlabel('z')")
    run("gnuplot.scatter3('cloud', x, y, x)")
    bars, image, arrows, surface, cloud = drawn
    assert [bar.get_height() for bar in bars.patches] == [2, 1]
    assert image.images[0].get_array().tolist() == [[1, 0], [0, 1]]
    arrow = arrows.collections[0]
    assert [arrow.X[0], arrow.U[0], arrow.Y[0], arrow.V[0]] == [1, 2, 3, 4]
    assert surface.get_zlabel() == "z"
    assert cloud.get_legend().get_texts()[0].get_text() == "cloud"


def test_splines_interpolate_or_tend_to_the_regression_line():
    x, y = np.array([0.0, 1, 2]), np.array([0.0, 1, 0])
    assert np.interp(0.5, *splines.cubic(x, y, 0)) == pytest.approx(0.6875, abs=1e-4)
    assert splines.cubic(x, y, 1e9)[1] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("kind", "start"), [("png", "\x89PNG"), ("pdf", "%PDF"), ("svg", "<?xm"), ("eps", "%!PS")]
)
def test_a_file_figure_is_there_when_the_script_looks(run, kind, start):
    code = f"gnuplot.{kind}figure('a'); gnuplot.plot(y); return io.open('a'):read(4):byte(1, 4)"
    assert run(code) == tuple(map(ord, start))


def test_plotflush_draws_the_last_state(run):
    assert "last" in run("""
        gnuplot.svgfigure('a'); gnuplot.plot(y); gnuplot.plot('last', x); gnuplot.plotflush()
        return io.open('a'):read('*a')
    """)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("gnuplot.plot(x, torch.ones(2))", r"got \(3 tensor, 2 tensor\)"),
        ("gnuplot.plot({1, 2})", r"got \(number, number\)"),
        ("gnuplot.imagesc(x)", "expects a matrix"),
        ("gnuplot.pngfigure('absent/a.png')", "directory does not exist"),
        ("gnuplot.movelegend('top', 'left')", "left, center or right"),
    ],
)
def test_mistakes_are_named(run, code, message):
    with pytest.raises(LuaError, match=message):
        run(code)


LOGGING = """
    local logger = require('optim').Logger('log')
    for i = 1, 300 do logger:add{loss = i}; logger:style{loss = '-'}; logger:plot() end
"""


def test_a_logger_is_drawn_seldom_and_to_the_end(run, drawn):
    run(LOGGING)
    assert len(drawn) < 30
    assert [len(axes.lines[0].get_ydata()) for axes in drawn[-2:]] == [300, 300]


def test_a_screen_figure_is_announced_once_and_the_last_state_is_drawn_at_exit(tmp_path):
    code = LOGGING + "gnuplot.svgfigure('a'); gnuplot.plot(torch.ones(2)); gnuplot.title('late')"
    printed = lua(code, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    (path,) = re.findall(r"figure 1 is in (\S+)", printed)
    assert Path(path).read_bytes().startswith(b"\x89PNG")
    assert "late" in (tmp_path / "a").read_text()


def test_without_matplotlib_a_logger_warns_once(tmp_path):
    (tmp_path / "matplotlib.py").write_text("raise ModuleNotFoundError(name='matplotlib')")
    printed = lua(LOGGING, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert printed.count("pip install matplotlib") == 1


@pytest.mark.parametrize(
    ("text", "shown"),
    [('a "b"\nc', 'a "b"\nc'), ("C:\\", "C:\\"), ('a\\\\"; set title "b', 'a\\"; set title "b')],
)
def test_a_title_stays_text(run, drawn, text, shown):
    run("gnuplot.plot(y); gnuplot.title(text)", text=text)
    assert drawn[-1].get_title() == shown
