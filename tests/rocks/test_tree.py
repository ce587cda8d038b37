"""Installs that fail, are stopped or overlap leave the tree whole."""

import signal
import time

import pytest
from support import WINDOWS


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


def test_what_a_user_put_in_the_tree_outlasts_installs(world):
    for name in ("first", "second", "clash"):
        world.publish(*world.plain(name))
    world.rocks("install", "first")
    modules = world.tree / "share/lua/5.1"
    (modules / "first.lua").unlink()  # as `sed -i` does
    world.write(modules, {name: "return 'mine'" for name in ("first.lua", "my/a.lua", "clash.lua")})
    world.rocks("install", "second")
    assert world.value("require 'first' .. require 'my.a' .. require 'clash'") == "mine" * 3
    assert "clash.lua~" in world.rocks("install", "clash")
    assert world.value("require 'clash'") == "1.0-1"
    world.rocks("remove", "first", "second", "clash")
    assert sorted(path.name for path in modules.iterdir()) == ["clash.lua~", "my"]
    assert (modules / "clash.lua~").read_text() == "return 'mine'"


@pytest.mark.skipif(WINDOWS, reason="Windows reserves links for administrators")
def test_a_link_to_a_checkout_is_never_written_through(world, tmp_path):
    world.publish(*world.plain("first"))
    files, modules = {"a.lua": "return 'rock'"}, "modules = {['linked.a'] = 'a.lua'}"
    world.publish("linked", files, f"build = {{type = 'builtin', {modules}}}")
    world.rocks("install", "first")
    world.write(tmp_path / "checkout", {"a.lua": "return 'mine'"})
    (world.tree / "share/lua/5.1/linked").symlink_to(tmp_path / "checkout")
    world.rocks("remove", "first")
    assert world.value("require 'linked.a'") == "mine"
    world.rocks("install", "linked")
    assert world.value("require 'linked.a'") == "rock"
    world.rocks("remove", "linked")
    assert (world.tree / "share/lua/5.1/linked~/a.lua").read_text() == "return 'mine'"
