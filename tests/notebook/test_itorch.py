"""The `itorch` package and the other pictures: inline in a real kernel, and elsewhere as files."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import lua


def picture(bundle):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))))


def has_colour(bundle, colour):
    return (picture(bundle)[..., :3] == colour).all(axis=2).any()


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ("torch.rand(4, 5)", (4, 5)),
        ("torch.rand(3, 4, 5):mul(255):byte()", (4, 5, 3)),
        ("{torch.rand(3, 4, 5), torch.rand(3, 4, 5)}", (6, 14, 3)),
        ("torch.rand(12, 1, 3, 3)", (10, 30)),
        ("torch.rand(2, 4, 3, 3)", (10, 20)),
        ("torch.rand(4, 3, 3), {nrow = 2}", (6, 6)),
        ("image.save('é.png', torch.rand(4, 5)) or 'é.png'", (4, 5, 3)),
    ],
)
def test_image(notebook, arguments, shape):
    cell = notebook.run(f"itorch.image({arguments})")
    assert [picture(each).shape for each in cell.shown] == [shape] and cell.result is None


def test_an_image_fills_the_range(notebook):
    [shown] = notebook.run("itorch.image(torch.Tensor{{-3, 5}})").shown
    assert picture(shown).tolist() == [[0, 255]]


def test_text_and_players(notebook):
    (notebook.folder / "a.mp3").write_bytes(b"sound")
    (notebook.folder / "a.ogv").write_bytes(b"film")
    cell = notebook.run("""print('first') id = itorch.html('old') itorch.html('<b>é</b>', id)
        itorch.markdown('# Title') itorch.svg('<svg/>') itorch.audio('a.mp3') itorch.video('a.ogv')
    """)
    page, text, drawing, audio, video = cell.shown
    assert (page["text/html"], text["text/markdown"]) == ("<b>é</b>", "# Title")
    assert drawing["image/svg+xml"] == '<svg xmlns="http://www.w3.org/2000/svg"/>'
    assert 'src="data:audio/mpeg;base64,c291bmQ="' in audio["text/html"]
    assert 'src="data:video/ogg;base64,ZmlsbQ=="' in video["text/html"]
    assert "text" in cell.all("stream", "display_data")[0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("itorch.image(3)", "expected a tensor"),
        ("itorch.image('absent.svg')", "absent.svg: No such file"),
        ("itorch.audio('a.txt')", "plays mp3"),
        ("itorch.Plot():line({1, 2}, {1})", "x has 2 elements, but y has 1"),
        ("itorch.Plot():line(torch.ones(2, 2), {1})", "must be a 1D tensor"),
        ("itorch.Plot():line({1}, {1}, 'rouge'):draw()", "got rouge"),
        ("itorch.Plot():histogram{1, 0 / 0}", "no NaN"),
    ],
)
def test_mistakes(notebook, code, message):
    assert re.search(rf"^\[cell \d+\]:1: .*{message}", notebook.run(code, "error").reply["evalue"])


def test_redraw_replaces_the_picture(notebook):
    cell = notebook.run("""plot = itorch.Plot():line({1, 2, 3}, {1, 2, 0 / 0}, 'red'):draw()
        plot:segment({1}, {2}, {2}, {2}, '#0000ff'):title('a $ sign'):legend(true):redraw()""")
    [shown] = cell.shown
    assert has_colour(shown, (255, 0, 0)) and has_colour(shown, (0, 0, 255))
    assert cell.result is None


def test_every_glyph_is_saved(notebook):
    notebook.run("""local x = torch.range(1, 3)
        itorch.Plot():gscatter(x, x, {5, 7, 5}):triangle(x, x, {'red', 'blue', 'rgb(0, 9, 0)'})
           :quad(x, x, x + 1, x + 1):quiver(torch.eye(2), torch.eye(2)):hist(x, 2, 0, 4, nil, 'h')
           :text(x, x, {'one', 'two', 'three'}):xaxis('across'):yaxis('up'):save('p.svg')
        itorch.Plot():circle({1}, {2.5}, nil, nil, {who = {'<me>'}})
           :hover_tool{{'at', '@x @y'}, {'name', '@who'}}:save('p.html')""")
    words = set(re.findall(r">([^<>]+)</text>", (notebook.folder / "p.svg").read_text()))
    assert {"Class 5", "Class 7", "h", "three", "across", "up"} <= words
    assert 'title="at: 1 2.5\nname: &lt;me&gt;"' in (notebook.folder / "p.html").read_text()


def test_gnuplot_and_windows_are_inline(notebook):
    [chart] = notebook.run("require('gnuplot').plot(torch.range(1, 3)) gnuplot.title('t')").shown
    assert picture(chart).shape[:2] == (480, 640)
    for last in (3, 4):
        cell = notebook.run(f"""for size = 2, {last} do
                                   window = image.display{{image = torch.eye(size), win = window}}
                                end""")
        assert [picture(each).shape[0] for each in cell.shown] == [last]


def test_a_graph_shows_once(notebook):
    notebook.run("require 'nngraph'; local x = nn.Tanh()(); net = nn.gModule({x}, {x})")
    for code in ("'T')", "'T', 'g')", "'T', 'g') itorch.image('g.svg')"):
        [shown] = notebook.run(f"graph.dot(net.fg, {code}").shown
        assert "nn.Tanh" in shown["image/svg+xml"]


def test_outside_a_notebook_they_write_files(tmp_path):
    code = """assert(not itorch) require 'itorch.Plot' assert(not itorch) require 'itorch'
        itorch.image(torch.rand(4, 5)) itorch.html('new', itorch.html('old'))
        itorch.Plot():line({1, 2}, {1, 2}):draw():redraw()
        require 'nngraph' local x = nn.Tanh()() graph.dot(nn.gModule({x}, {x}).fg)"""
    # With no `dot` on the path, the drawing is pygraphviz's.
    printed = lua(code, env={"TMPDIR": str(tmp_path), "PATH": str(tmp_path)})
    files = {title: Path(path) for title, path in re.findall(r"(.*): (.*)", printed)}
    assert sorted(files.values()) == sorted(tmp_path.iterdir())
    assert Image.open(files["itorch.image"]).size == (5, 4)
    assert Image.open(files["itorch.Plot"]).size == (640, 480)
    assert files["itorch.html"].read_text().endswith("new\n")
    assert "<svg" in files["graph.dot"].read_text()
