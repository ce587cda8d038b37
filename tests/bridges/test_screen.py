"""Programs with a viewer run without a screen, and leave each window's last frame in a file."""

import threading
from pathlib import Path

import pytest
from PIL import Image
from support import th

from mkltorch_lua.bridges.screen import frames

FORM = """<ui version="4.0"><widget class="QWidget" name="Form">
  <property name="windowTitle"><string>Demo</string></property>
  <widget class="QSlider" name="slider">
    <property name="value"><number>3</number></property></widget>
  <widget class="QFrame" name="frame"><property name="geometry">
    <rect><x>0</x><y>0</y><width>8</width><height>6</height></rect></property></widget>
</widget></ui>"""


@pytest.fixture
def run(tmp_path):
    def run(code):
        (tmp_path / "main.lua").write_text(code)
        done = th("main.lua", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
        lines = done.stdout.splitlines() + done.stderr.splitlines()
        return done, dict(line.split(": ") for line in lines if f": {tmp_path}/th-" in line)

    return run


def pixels(path):
    with Image.open(path) as picture:
        return picture.size, picture.convert("RGB").getpixel((0, 0))


def test_frames_in_between_are_never_drawn_and_the_last_is_written_unasked(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    drawn, last = [], threading.Event()

    def frame(number):
        drawn.append(number)
        if number == 99:
            last.set()
        return b"%d" % number

    feed = frames.new(b".txt")
    with frames.lock:
        paths = [feed.offer(lambda number=number: frame(number)) for number in range(100)]
    assert last.wait(30)
    with frames.lock:
        assert (drawn, Path(paths[0].decode()).read_text()) == ([0, 99], "99")


@pytest.mark.parametrize("ending", ["", "os.exit(3)", "error('late')"])
def test_the_last_frame_is_kept_however_the_program_ends(run, ending):
    _, files = run(f"""require 'image'
        local picture, win = torch.Tensor(3, 2, 4)
        for level = 1, 255 do
           win = image.display{{image = picture:fill(level), min = 0, max = 255, win = win}}
        end
        picture:zero() {ending}""")
    assert pixels(files["image.display"]) == ((4, 2), (255, 255, 255))


def test_display_panes(run):
    done, files = run("""local display = require 'display'
        display.configure{port = 1}
        for i = 1, 3 do
           display.image(torch.rand(5, 3, 4, 4), {win = 1, title = 'batch'})
           display.plot({{1, 2, 0 / 0}, {2, i}}, {win = 2, title = 'loss $', labels = {'t', 'a'}})
           display.text('step ' .. i, {win = 3, title = 'log'})
        end
        display.images({torch.zeros(2, 2), torch.ones(3, 4, 4)},
                       {title = 'mixed', labels = {nil, 2}})
        io.write(display.image(torch.zeros(2, 2), {win = 'flat'}))""")
    assert (done.returncode, done.stdout, len(files)) == (0, "flat", 5), done.stderr
    assert pixels(files["batch"])[0] == (12, 8)
    assert pixels(files["mixed"]) == ((8, 4), (0, 0, 0))
    assert pixels(files["loss $"]) == ((640, 480), (255, 255, 255))
    assert Path(files["log"]).read_text() == "step 3"


def test_timers_run_after_the_script_as_under_qlua(run, tmp_path):
    (tmp_path / "g.ui").write_text(FORM)
    done, files = run("""require 'qtuiloader' require 'qtwidget' require 'qttorch'
        local form = qtuiloader.load('g.ui')
        local painter, timer, count = qt.QtLuaPainter(form.frame), qt.QTimer(), 0
        timer.singleShot = true
        qt.connect(timer, 'timeout()', function()
           count = count + 1
           painter:gbegin()
           painter:setcolor(0, 0, count / form.slider.value)
           painter:rectangle(0, 0, painter.width, painter.height)
           painter:fill()
           painter:gend()
           if count < form.slider.value then timer:start() end
        end)
        form:show() timer:start()""")
    assert done.returncode == 0, done.stderr
    assert pixels(files["Demo"]) == ((8, 6), (0, 0, 255))


def test_an_error_in_a_timer_fails_the_program(run):
    done, _ = run("""local timer = require('qt').QTimer()
        qt.connect(timer, 'timeout()', function() error('in the slot') end) timer:start(1)""")
    assert done.returncode == 1
    assert "in the slot" in done.stderr


def test_a_viewer_can_be_painted_on(run):
    done, files = run("""require 'image'
        local viewer = image.display{image = torch.zeros(4, 4), legend = 'viewer'}
        torch.serialize{viewer}
        viewer.window:setWindowTitle('other')
        local window, painter = image.window()
        window.size = qt.QSize{width = 3, height = 2}
        for _, each in ipairs{viewer.painter, painter} do
           each:setcolor('red') each:rectangle(0, 0, 1, 1) each:fill()
        end""")
    assert done.returncode == 0, done.stderr
    assert pixels(files["viewer"]) == ((4, 4), (255, 0, 0))
    assert pixels(files["image.window"]) == ((3, 2), (255, 0, 0))


def test_the_debugger_goes_on_without_a_terminal(run):
    done, _ = run("require('fb.debugger').enter() io.write('after')")
    assert done.stdout == "after"
    assert "not a terminal" in done.stderr


def test_the_display_server_says_that_it_is_not_needed():
    done = th("-ldisplay.start", "8000")
    assert (done.returncode, done.stderr) == (0, "")
    assert "No display server is needed" in done.stdout
