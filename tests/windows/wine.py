"""Runs Windows programs under Wine, in one prefix for each build folder, $TARE_BUILD.

As a script, `start` makes the prefix and leaves its server running, and `stop` ends that server.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TARE_BUILD"]).resolve()
PREFIX = BUILD / "wine-prefix"
READY = PREFIX / "ready"
WIDTHS = (64, 32)
COMPILERS = {64: "x86_64-w64-mingw32-gcc", 32: "i686-w64-mingw32-gcc"}
SKIPPED = 77
# How long the server outlives the last program, should nobody stop it.
LINGER_S = 300


def skip(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def folder(bits: int) -> Path:
    return BUILD / f"win{bits}"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def environment(bits: int = 64) -> dict[str, str]:
    dropped = ("TARE_", "WINE", "DISPLAY", "WAYLAND_DISPLAY")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | {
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
    if not shutil.which("wine"):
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
    bits: int,
    program: str | Path,
    *arguments: str | Path,
    variables: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout_s: float = 300,
) -> "subprocess.CompletedProcess[str]":
    # Files, since a service that Wine starts meanwhile would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        words = command(bits, program, *arguments)
        status = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            env=environment(bits) | dict(variables or {}),
            cwd=cwd,
            timeout=timeout_s,
            check=False,
        ).returncode
        out.seek(0)
        err.seek(0)
        texts = [file.read().decode(errors="replace").replace("\r\n", "\n") for file in (out, err)]
    return subprocess.CompletedProcess(words, status, *texts)


def main() -> NoReturn:
    """As unittest.main, but it reports a skip if nothing could run."""
    result = unittest.main(exit=False, verbosity=2).result
    if result.wasSuccessful() and len(result.skipped) >= result.testsRun:
        skip("; ".join(sorted({reason for _, reason in result.skipped})))
    sys.exit(not result.wasSuccessful())


def quietly(*words: str, check: bool = True) -> None:
    nothing = subprocess.DEVNULL
    subprocess.run(
        words, stdin=nothing, stdout=nothing, stderr=nothing, env=environment(), check=check
    )


def stop() -> None:
    if PREFIX.exists():
        quietly("wineserver", "-k", check=False)
        quietly("wineserver", "-w", check=False)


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
    if not shutil.which("wine"):
        skip("wine is not installed")
    {"start": start, "stop": stop}[sys.argv[1]]()
