"""Real kernels, started by jupyter_client from the kernelspec that the wheel ships."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from support import PATIENCE, ROOT

jupyter_client = pytest.importorskip("jupyter_client")


@dataclass
class Cell:
    reply: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)

    def all(self, *kinds):
        return [each["content"] for each in self.messages if each["msg_type"] in kinds]

    def stream(self, name="stdout"):
        text = "".join(each["text"] for each in self.all("stream") if each["name"] == name)
        return text.replace(os.linesep, "\n")

    @property
    def result(self):
        return next((each["data"]["text/plain"] for each in self.all("execute_result")), None)

    @property
    def traceback(self):
        return "\n".join(self.reply["traceback"])

    @property
    def shown(self):
        """What a front end ends up with, once the updates have replaced their outputs."""
        shown = self.all("display_data", "update_display_data")
        return list({each["transient"]["display_id"]: each["data"] for each in shown}.values())


class Notebook:
    def __init__(self, manager, client, folder):
        self.manager, self.client, self.folder = manager, client, folder

    def run(self, code, status="ok", answers=None, interrupt=False):
        """Run a cell. With `interrupt`, stop it once it has printed."""
        cell = Cell()

        def receive(message):
            cell.messages.append(message)
            if interrupt and message["msg_type"] == "stream":
                self.manager.interrupt_kernel()

        cell.reply = self.client.execute_interactive(
            code,
            timeout=PATIENCE,
            stop_on_error=False,
            output_hook=receive,
            allow_stdin=answers is not None,
            stdin_hook=lambda _: answers and self.client.input(answers.pop(0)),
        )["content"]
        assert cell.reply["status"] == status, cell.reply
        return cell

    def ask(self, request, *arguments):
        identifier = getattr(self.client, request)(*arguments)
        reply = self.client.get_shell_msg(timeout=PATIENCE)
        assert reply["parent_header"]["msg_id"] == identifier
        return reply["content"]


@pytest.fixture(scope="session")
def open_notebook(tmp_path_factory):
    @contextmanager
    def start(kernel="itorch", **variables):
        folder = tmp_path_factory.mktemp("a notebook")
        shutil.copytree(ROOT / "mkltorch_lua/notebook/kernelspec", folder / "kernels/itorch")
        specs = jupyter_client.kernelspec.KernelSpecManager(kernel_dirs=[str(folder / "kernels")])
        manager = jupyter_client.KernelManager(kernel_name=kernel, kernel_spec_manager=specs)
        manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder)} | variables)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(PATIENCE)
            yield Notebook(manager, client, folder)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)

    return start


@pytest.fixture(scope="session")
def notebook(open_notebook):
    with open_notebook() as opened:
        yield opened
