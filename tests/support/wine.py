"""Runs Windows programs under Wine, in one prefix for each build folder.

`python3 -m support.wine start` makes the prefix and leaves its server running, and `stop` ends it.
"""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from . import commands
from .needs import SKIPPED, installed
from .places import BUILD

PREFIX = BUILD / "wine-prefix"
READY = PREFIX / "ready"
WIDTHS = (64, 32)
COMPILERS = {64: "x86_64-w64-mingw32-gcc", 32: "i686-w64-mingw32-gcc"}
# How long the server outlives the last program, should nobody stop it.
LINGER_S = 300


def folder(bits: int) -> Path:
    return BUILD / f"win{bits}"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def environment(bits: int = 64) -> dict[str, str]:
    return {
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d",
        "WINEPATH": windows_path(folder(bits)),
        "LC_ALL": "C.UTF-8",
    }


def obstacle(bits: int) -> str | None:
    """Why programs of that width cannot be run here, if they cannot."""
    if not (folder(bits) / "tare.dll").exists():
        return f"{COMPILERS[bits]} is not installed"
    if not installed("wine"):
        return "wine is not installed"
    # Without its 32-bit half, Wine runs nothing and yet exits with 0.
    if bits == 32 and not (PREFIX / "drive_c/windows/syswow64/ntdll.dll").exists():
        return "wine32:i386 is not installed"
    return None


def require(bits: int) -> None:
    """Skips the present unittest unless programs of that width run."""
    if reason := obstacle(bits):
        raise unittest.SkipTest(reason)


def command(bits: int, program: str | Path, *arguments: str | Path) -> list[str]:
    """A relative `program` is in the build folder of that width."""
    return ["wine", str(folder(bits) / program), *map(str, arguments)]


def run(
    bits: int, program: str | Path, *arguments: str | Path, env=None, **options
) -> subprocess.CompletedProcess:
    """The options are those of support.run, but the test judges how the program ended."""
    # Files, since a service that Wine starts meanwhile would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        result = commands.run(*command(bits, program, *arguments), status=None, stdout=out,
                              stderr=err, env=environment(bits) | (env or {}), timeout=300,
                              **options)
        out.seek(0)
        err.seek(0)
        result.stdout, result.stderr = (file.read().decode(errors="replace").replace("\r\n", "\n")
                                        for file in (out, err))
    return result


def quietly(*words: str, status: int | None = 0, env: dict[str, str] | None = None) -> None:
    commands.run(*words, status=status, env=environment() | (env or {}), stdout=subprocess.DEVNULL,
                 stderr=subprocess.DEVNULL)


def stop() -> None:
    if PREFIX.exists():
        quietly("wineserver", "-k", status=None)
        quietly("wineserver", "-w", status=None)


def start() -> None:
    stop()
    if not READY.exists():
        shutil.rmtree(PREFIX, ignore_errors=True)
        quietly("wine", "wineboot", "-i")
        # Services cannot start under the server that made the prefix.
        quietly("wineserver", "-w")
        READY.touch()
    quietly("wineserver", f"-p{LINGER_S}")
    quietly("wine", "cmd", "/c", "exit")


if __name__ == "__main__":
    if not installed("wine"):
        print("skipped: wine is not installed")
        sys.exit(SKIPPED)
    {"start": start, "stop": stop}[sys.argv[1]]()
