"""`cv`, against OpenCV's Python package."""

import os
import re

import numpy as np
import pytest
from PIL import Image
from support import ROOT, lua

cv2 = pytest.importorskip("cv2")

PICTURE = np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("in.png", PICTURE)
    start = """
        local check, npy, cv = require 'check', require 'npy4th', require 'cv.imgproc'
        local picture = cv.imread{'in.png'}
    """
    env = {"LUA_PATH": f"{ROOT}/tests/lua/?.lua;;", "TMPDIR": str(tmp_path)}
    return lambda code: lua(start + code, env=env)


def test_every_form_has_the_names_that_opencv_has(run):
    listing = run("for name, form in pairs(require '_standins.cv._forms') do print(name, form) end")
    forms = [line.split() for line in listing.splitlines()]
    assert len(forms) > 50
    for name, *words in forms:
        signature = getattr(cv2, name).__doc__.splitlines()[0]
        names = {re.match(r"\w+", word)[0] for word in words}
        assert names <= set(re.findall(r"\w+", signature)), name


def test_results_are_opencvs(run):
    run("""
        local grey = cv.cvtColor{picture, nil, cv.COLOR_BGR2GRAY}
        local turn = cv.getRotationMatrix2D{{10.5, 8}, 30, 1}
        local level, mask = cv.threshold{src = grey, thresh = 100.5, maxval = 9, type = 0}
        check.equal(level, 100)
        npy.savenpy('mask', mask)
        npy.savenpy('sized', cv.resize{picture:transpose(1, 2), {width = 7.9, height = 5}})
        npy.savenpy('scaled', cv.resize{picture:float(), fx = 0.5, fy = 1.5})
        npy.savenpy('turned', cv.warpAffine{picture, turn, borderValue = cv.Scalar(1, 2, 3)})
        npy.savenpy('flipped', cv.flip{grey})
        check.truthy(cv.imwrite{'out.jpg', picture, {cv.IMWRITE_JPEG_QUALITY, 40}})
        check.equal(cv.imdecode{cv.imencode{'.png', picture}, cv.IMREAD_COLOR}, picture)""")
    grey = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY)
    turn = cv2.getRotationMatrix2D((10.5, 8), 30, 1)
    for name, wanted in {
        "mask": (grey > 100) * 9,
        "sized": cv2.resize(PICTURE.transpose(1, 0, 2), (7, 5)),
        "scaled": cv2.resize(PICTURE.astype("f"), None, fx=0.5, fy=1.5),
        "turned": cv2.warpAffine(PICTURE, turn, (32, 24), borderValue=(1, 2, 3)),
        "flipped": grey[::-1],
    }.items():
        assert np.array_equal(np.load(name), wanted), name
    wanted = cv2.imencode(".jpg", PICTURE, [cv2.IMWRITE_JPEG_QUALITY, 40])[1]
    assert np.array_equal(np.fromfile("out.jpg", np.uint8), wanted)


def test_tensors_are_written_in_place(run):
    run("""
        local small, wanted = torch.ByteTensor(), cv.blur{picture, ksize = {3, 3}}
        check.truthy(rawequal(cv.resize{picture, {4, 2}, small}, small))
        check.equal(small:size(), {2, 4, 3})
        cv.blur{picture, picture, {3, 3}}
        check.equal(picture, wanted)

        local page = torch.ByteTensor(8, 6):zero()
        cv.rectangle{page:t(), {1, 2}, {4.7, 3}, {7}, -1}
        check.equal({page:sum(), page:sub(2, 5, 3, 4):min()}, {56, 7})
        local contours = cv.findContours{page, false, cv.RETR_LIST, cv.CHAIN_APPROX_SIMPLE}
        local box = cv.boundingRect{contours[1]}
        check.equal({#contours, box.x, box.y, box.width, box.height}, {1, 2, 1, 2, 4})
        cv.drawContours{page, contours, -1, {0}, cv.FILLED}
        check.equal({page:sum(), #cv.findContours{page, true, 1, 2}}, {0, 0})
        check.truthy(cv.getTextSize{'ab', cv.FONT_HERSHEY_PLAIN, 1, 1}.width > 0)""")


def test_videos_and_the_detector(run):
    cascade = f"{cv2.data.haarcascades}haarcascade_eye.xml"
    output = run(f"""
        local writer = cv.VideoWriter{{'a.avi', cv.VideoWriter.fourcc{{'M', 'J', 'P', 'G'}}, 5,
                                      {{32, 24}}}}
        for level = 50, 150, 100 do writer:write{{picture:clone():fill(level)}} end
        writer:release()
        local video, frame = cv.VideoCapture{{filename = 'a.avi'}}, torch.ByteTensor()
        check.equal({{video:isOpened(), video:get{{cv.CAP_PROP_FRAME_WIDTH}}}}, {{true, 32}})
        for level = 50, 150, 100 do
           check.truthy(video:read{{frame}})
           check.near(frame:float():mean(), level, 0.05)
        end
        check.equal({{video:read{{}}}}, {{false, {{}}}})

        local detector = cv.CascadeClassifier{{[[{cascade}]]}}
        check.equal(detector:detectMultiScale{{picture:clone():zero()}}.size, 0)
        local found = detector:detectMultiScale{{cv.resize{{picture, {{640, 480}}}}, 1.1, 0}}
        for i = 0, found.size - 1 do print(found.data[i].x, found.data[i].width) end""")
    found = cv2.CascadeClassifier(cascade).detectMultiScale(cv2.resize(PICTURE, (640, 480)), 1.1, 0)
    assert sorted(tuple(map(int, line.split())) for line in output.splitlines()) == sorted(
        map(tuple, found[:, ::2])
    )


def test_a_window_is_a_file(run, tmp_path):
    run("cv.namedWindow{'a'} cv.imshow{'a', picture} check.equal(cv.waitKey{0}, -1)")
    (shown,) = tmp_path.glob("th-*.png")
    assert np.array_equal(np.asarray(Image.open(shown).convert("RGB")), PICTURE[..., ::-1])


def test_bad_calls(run):
    run("""
        check.equal(cv.imread{'absent.png'}:dim(), 0)
        check.equal(cv.imwrite{'absent/a.png', picture}, false)
        check.equal(cv.NO_SUCH_CONSTANT, nil)
        check.raises('curly braces', cv.resize, picture)
        check.raises("missing required argument 'code'", cv.cvtColor, {picture})
        check.raises('inv_scale_x > 0', cv.resize, {picture})
        check.raises("'dsize' must be a cv.Size", cv.resize, {picture, 'large'})
        check.raises('cannot take a table', cv.flip, {{1}})
        check.raises('cv.grabCut is not supported', cv.grabCut, {})""")


def test_without_opencv_the_package_is_absent(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['cv2'] = None")
    output = lua("print(pcall(require, 'cv'))", env={"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    assert output.startswith("false")
    assert "pip install opencv-python-headless" in output
