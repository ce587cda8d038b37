"""Runs the kernel. Jupyter starts this, as `kernelspec/kernel.json` tells it to."""

import os
import sys

if __name__ == "__main__":
    # The notebook's folder may hold files named like the modules that we import.
    if sys.path[0] == os.getcwd():
        del sys.path[0]

    from mkltorch_lua.host import extras

    application = extras.require("ipykernel.kernelapp", "notebook").IPKernelApp

    from mkltorch_lua.notebook.kernel import ITorchKernel

    application.launch_instance(kernel_class=ITorchKernel, capture_fd_output=False)
    # At exit, ipykernel stops its output thread, and a control thread that still writes would hang.
    if control := application.instance().control_thread:
        control.join(timeout=5)
