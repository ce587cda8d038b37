"""A tree, an index on loopback and local git repositories, for `th-rocks` to work on."""

import functools
import http.server
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading

import pytest
import support


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class World:
    def __init__(self, root, url):
        self.root, self.url = root, url
        self.tree = root / "the user's tree é"
        self.listed = {}
        self.env = {
            "MKLTORCH_ROCKS": str(self.tree),
            "MKLTORCH_ROCKS_SERVERS": url,
            "no_proxy": "127.0.0.1",
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"url.file://{root}/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://example.invalid/",
            "GIT_CONFIG_KEY_1": "protocol.file.allow",
            "GIT_CONFIG_VALUE_1": "always",
        }
        self.write("index", {"manifest": "repository = {}"})

    def write(self, folder, files):
        for name, content in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.root / folder

    def project(self, name, files, fields, version="1.0-1"):
        spec = f"package = '{name}' version = '{version}' {fields}"
        return self.write(f"projects/{name}", files | {f"rocks/{name}-{version}.rockspec": spec})

    def plain(self, name, fields="", code=None, version="1.0-1"):
        """The files and fields of a rock with one module, which returns its version."""
        build = f"build = {{type = 'builtin', modules = {{['{name}'] = 'main.lua'}}}} {fields}"
        return name, {"main.lua": code or f"return '{version}'"}, build, version

    @staticmethod
    def tar(files):
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(f"top/{name}")
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        return data.getvalue()

    def publish(self, name, files, fields, version="1.0-1"):
        stem = f"{name}-{version}"
        source = f"source = {{url = '{self.url}/{stem}.tar.gz'}}"
        spec = f"package = '{name}' version = '{version}' {source} {fields}"
        self.write("index", {f"{stem}.tar.gz": self.tar(files), f"{stem}.rockspec": spec})
        self.listed.setdefault(name, []).append(f"['{version}'] = {{{{arch = 'rockspec'}}}}")
        rows = ",".join(f"['{n}'] = {{{','.join(rows)}}}" for n, rows in self.listed.items())
        self.write("index", {"manifest": f"repository = {{{rows}}}"})

    def git(self, folder, *words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words]
        env = os.environ | self.env
        subprocess.run(command, cwd=self.root / folder, env=env, check=True, capture_output=True)

    def commit(self, folder, files):
        self.write(folder, files)
        for words in ("init -b main", "add -A", "commit -m files"):
            self.git(folder, *words.split())

    def without_tools(self):
        """Leave no compiler, cmake or make on PATH."""
        folder = self.root / "bin"
        folder.mkdir()
        (folder / "git").symlink_to(shutil.which("git"))
        self.env |= {"PATH": str(folder), "CC": "", "CXX": ""}

    def start(self, *words, cwd=None):
        return subprocess.Popen(
            [sys.executable, "-m", "mkltorch_lua.rocks", *map(str, words)],
            cwd=cwd or self.root,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def rocks(self, *words, status=0, cwd=None):
        with self.start(*words, cwd=cwd) as child:
            output = child.communicate(timeout=support.PATIENCE)[0]
        assert child.returncode == status, output
        assert "Traceback" not in output
        return output

    def lua(self, code, **options):
        return support.lua(code, env=self.env, **options)

    def value(self, expression, **options):
        """What a Lua expression gives, or its error."""
        code = f"io.write(tostring((select(2, pcall(function() return {expression} end)))))"
        return self.lua(code, **options)

    def snapshot(self):
        paths = (path for path in self.tree.rglob("*") if path.name != ".lock")
        return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def world(tmp_path):
    handler = functools.partial(Quiet, directory=tmp_path / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield World(tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
