"""Compiles Pascal for Linux and Windows. What Debian lacks for Windows is built from its sources."""

import unittest
from pathlib import Path

from support import BUILD, ROOT, installed, need, run

CACHE = BUILD / "pascal"
SOURCES = max(Path("/usr/share/fpcsrc").glob("[0-9]*"), default=None)


def build_x86_compiler(folder):
    source = SOURCES / "compiler"
    messages = Path(need("ppcx64")).resolve().parent / "msg/errore.msg"
    run("fpc", f"-FE{folder}", source / "utils/msg2inc.pp")
    run("./msg2inc", messages, "msg", "msg", cwd=folder)
    paths = [f"-F{kind}{source / part}" for part in ("i386", "x86", "systems", ".") for kind in "iu"]
    run("fpc", "-di386", "-Sg", f"-Fi{folder}", *paths, f"-FE{folder}", "-oppc386", source / "pp.pas")


def windows_compiler(bits):
    """The words that start it."""
    folder, rtl = CACHE / f"win{bits}", SOURCES / "rtl"
    compiler = "fpc" if bits == 64 else folder / "compiler/ppc386"
    words = [compiler, "-n", f"-Twin{bits}", f"-Fu{folder}"]
    if (folder / "ready").exists():
        return words
    (folder / "compiler").mkdir(parents=True, exist_ok=True)
    if bits == 32:
        build_x86_compiler(folder / "compiler")
    parts = ["inc", "x86_64" if bits == 64 else "i386", "win", f"win{bits}"]
    flags = ["-Sg", f"-FU{folder}", *(f"-Fi{rtl / part}" for part in parts)]
    run(*words, *flags, "-Us", rtl / f"win{bits}/system.pp")
    start = "win64/sysinit.pp" if bits == 64 else "win32/sysinitpas.pp"
    for unit in ("inc/fpintres.pp", "objpas/objpas.pp", start):
        run(*words, *flags, rtl / unit)
    (folder / "ready").touch()
    return words


def build(source, folder, bits=None, flags=()):
    """For Windows of that width, or else for Linux. Gives the program."""
    if not installed("fpc") or (bits and not SOURCES):
        raise unittest.SkipTest("fp-compiler or fpc-source is not installed")
    compiler = windows_compiler(bits) if bits else ["fpc", f"-Fl{BUILD}"]
    run(*compiler, *flags, f"-Fu{ROOT}/bindings", f"-FE{folder}", source)
    return folder / (source.stem + (".exe" if bits else ""))
