"""Builds the programs whose counts are known."""

from pathlib import Path

from support import run

SOURCES = Path(__file__).resolve().parent / "subjects"
# Fixed, so that a stored recording finds its symbols whatever linked the program.
LINK_FLAGS = "-Wl,--build-id=0x0123456789abcdef0123456789abcdef01234567,-z,separate-code"


def build_calls(folder):
    run("cc", "-nostdlib", "-static", LINK_FLAGS, SOURCES / "calls.S", "-o", folder / "calls")


def build_regions(folder, include, library_folder):
    run("cc", "-O2", f"-I{include}", SOURCES / "regions.c", f"-L{library_folder}", "-ltare",
        f"-Wl,-rpath,{library_folder}", "-o", folder / "regions")
