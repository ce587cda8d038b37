"""Installs that fail, are stopped or overlap leave the tree whole."""

import signal
import time

import pytest


def command(text):
    return f"build = {{type = 'command', build_command = [[{text}]]}}"


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def held(world):
    """A rock whose build has installed a file, and goes on until `go` exists."""
    script = f"""echo 'return 2' > $(LUADIR)/held.lua; touch '{world.root}/started'
    until [ -e '{world.root}/go' ]; do sleep 0.05; done"""
    child = world.start("install", world.project("held", {}, command(script)))
    wait_for(world.root / "started")
    return child


def test_a_failed_install_keeps_the_old_version_and_no_dependency(world):
    world.rocks("install", world.project(*world.plain("thing")))
    before = world.snapshot()
    world.publish(*world.plain("needed"))
    script = "echo x > $(LUADIR)/thing.lua; echo the cause; exit 1"
    world.publish("thing", {"a": ""}, "dependencies = {'needed'}" + command(script), "2.0-1")
    assert "the cause" in world.rocks("install", "thing", "2.0", status=1)
    assert world.snapshot() == before


@pytest.mark.parametrize("name", ["SIGTERM", pytest.param("SIGKILL", marks=pytest.mark.slow)])
def test_a_stopped_install(world, name):
    with held(world) as child:
        child.send_signal(getattr(signal, name))
        child.wait()
        (world.root / "go").touch()
    assert not (world.tree / "share").exists()
    world.rocks("install", world.project(*world.plain("thing")))
    assert not any("held" in str(path.relative_to(world.tree)) for path in world.snapshot())


def test_installs_at_the_same_time_both_count(world):
    with held(world) as first, world.start("install", world.project(*world.plain("b"))) as second:
        line = second.stdout.readline()
        (world.root / "go").touch()
        assert "waiting for another" in line
        assert (first.wait(60), second.wait(60)) == (0, 0)
    assert world.value("require 'held' .. require 'b'") == "21.0-1"


def test_a_folder_with_other_contents_is_refused(world):
    world.write(world.tree, {"lib/mine": "kept"})
    folder = world.project(*world.plain("thing"))
    assert "has a `lib` of its own" in world.rocks("install", folder, status=1)
    assert (world.tree / "lib/mine").read_text() == "kept"
