import pickle

import numpy as np
import pytest
from support import ROOT, th

import mkltorch_lua as mt

FILES = ROOT / "tests" / "conformance" / "t7"
PROGRAM = "require 'cudnn'; return cudnn.ReLU():cuda():forward(torch.CudaTensor{-1, 2})"


def test_the_flag_comes_before_libraries():
    done = th("-l", "cunn", "--cuda-on-cpu", "-e", "io.write(torch.ones(1):cuda():type())")
    assert (done.stdout, done.stderr) == ("torch.CudaTensor", "")


@pytest.mark.parametrize("package", ["cutorch", "cunn", "cudnn", "nccl", "fbcunn", "ccn2", "cunnx"])
def test_without_the_flag_require_fails_with_a_hint(package):
    done = th("-e", f"require '{package}'")
    assert done.returncode == 1
    assert "--cuda-on-cpu" in done.stderr


def test_the_cpu_half_of_a_rock_stands_in_with_a_warning():
    define = "package.preload.libwarp = function() return 7 end "
    done = th("--cuda-on-cpu", "-e", define + "io.write((require 'libcuwarp'))")
    assert done.stdout == "7"
    assert "libcuwarp is CUDA code" in done.stderr
    assert "'libcuwarp' not found" in th("-e", define + "require 'libcuwarp'").stderr
    assert "'libcuother' not found" in th("--cuda-on-cpu", "-e", "require 'libcuother'").stderr


def test_an_installed_warp_ctc_gives_way_since_its_gpu_function_is_empty(tmp_path):
    (tmp_path / "warp_ctc.lua").write_text("function gpu_ctc() return {-999999} end")
    code = """require 'cutorch' require 'warp_ctc'
    local scores, slopes = torch.CudaTensor(1, 4):zero(), torch.CudaTensor(1, 4)
    io.write(('%.4f '):format(gpu_ctc(scores, slopes, {{1}}, {1})[1]), slopes[1][2])"""
    done = th("--cuda-on-cpu", "-e", code, env={"LUA_PATH": f"{tmp_path}/?.lua;;"})
    assert (done.stdout, done.stderr) == ("1.3863 -0.75", "")


def test_a_limit_on_threads_holds_in_workers_and_until_there_is_a_device():
    code = """local function show()
       io.write(torch.getnumthreads(), require('_backend.settings').threads(), ' ')
    end
    torch.setnumthreads(1) show()
    require 'cutorch' show()
    torch.setnumthreads(4) show()
    torch.setnumthreads(2) show()
    require('threads').Threads(1, function() require 'cutorch' torch.setnumthreads(1) end, show)"""
    done = th("--cuda-on-cpu", "-e", code, env={"OMP_NUM_THREADS": "3", "MKL_NUM_THREADS": ""})
    assert (done.stdout, done.stderr) == ("11 13 44 23 11 ", "")


def test_the_option_belongs_to_one_runtime():
    with mt.Runtime(cuda_on_cpu=True) as gpu, mt.Runtime() as cpu:
        assert gpu.run(PROGRAM).tolist() == [0, 2]
        with pytest.raises(mt.LuaError, match="cuda_on_cpu"):
            cpu.run(PROGRAM)


def test_a_checkpoint_loads_with_one_note():
    done = th("-e", f"torch.load('{FILES / 'convnet_cuda.t7'}')")
    (note,) = done.stderr.splitlines()
    assert "cudnn layers became their nn equals" in note


@pytest.mark.parametrize("options", [{}, {"cuda_on_cpu": True, "setup": "require 'cudnn'"}])
def test_a_gpu_model_equals_the_cpu_one(options):
    images = mt.load(FILES / "convnet_cuda.t7")["images"]
    model = mt.Model(FILES / "convnet_cuda.t7", field="model", **options)
    wanted = mt.Model(FILES / "convnet.t7", field="model")(images)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model))(images), wanted, atol=1e-5)


def test_region_pooling_loads_without_the_flag_or_its_package(tmp_path):
    save = "torch.save('roi.t7', inn.ROIPooling(1, 1):cuda())"
    assert th("--cuda-on-cpu", "-l", "inn", "-e", save, cwd=tmp_path).stderr == ""
    images, regions = np.arange(4.0).reshape(1, 1, 2, 2), np.array([[1.0, 1, 1, 3, 3]])
    assert mt.Model(tmp_path / "roi.t7")(images, regions).item() == 3


def test_several_devices_reach_workers():
    code = """
        local pool = require('threads').Threads(1, function() require 'cutorch' end)
        pool:addjob(function() return cutorch.getDeviceCount() end, io.write)
        pool:terminate()
    """
    assert th("--cuda-on-cpu=3", "-e", code).stdout == "3"
    with mt.Runtime(cuda_on_cpu=2) as gpu:
        assert gpu.eval("require('cutorch').getDeviceCount()") == 2


@pytest.mark.parametrize("count", ["0", "two", "", "1000"])
def test_a_bad_number_of_devices_is_refused(count):
    assert "takes 1 to 64 devices" in th(f"--cuda-on-cpu={count}", "-e", "").stderr
    with pytest.raises(ValueError, match="takes 1 to 64 devices"):
        mt.Runtime(cuda_on_cpu=count or -1)
