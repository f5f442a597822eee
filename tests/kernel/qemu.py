"""Builds and boots what the tests beside this file look at."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = Path(os.environ["WORK"])
EXIT_SKIP = 77
QEMU = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-display", "none",
        "-monitor", "none", "-serial", "stdio", "-no-reboot"]


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(EXIT_SKIP)


def require(program, package):
    if not shutil.which(program):
        skip(f"there is no {program}; install {package}")


def run(command, **options):
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
                          timeout=500, check=False, **options)


def make(folder, *words):
    """Gives what make printed. An outer make's flags and variables are kept from it."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "CC", "CFLAGS")}
    result = run(["make", "-s", "-j2", "-C", str(folder), *words], env=environment)
    if result.returncode or "warning" in result.stdout.lower():
        raise AssertionError(result.stdout)
    return result.stdout


def boot(kernel, command_line, *flags):
    return run([*QEMU, "-kernel", str(kernel), "-append", command_line, *flags])
