"""Builds and boots what the tests beside this file look at."""

import subprocess

from support import output_of, run

QEMU = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-display", "none",
        "-monitor", "none", "-serial", "stdio", "-no-reboot"]
OPTIONS = {"stderr": subprocess.STDOUT, "errors": "replace", "timeout": 500}


def make(folder, *words):
    """Gives what make printed."""
    output = output_of("make", "-s", "-j2", "-C", folder, *words, **OPTIONS)
    if "warning" in output.lower():
        raise AssertionError(output)
    return output


def boot(kernel, command_line, *flags):
    return run(*QEMU, "-kernel", kernel, "-append", command_line, *flags, status=None, **OPTIONS)
