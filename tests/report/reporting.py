"""Builds programs, records them and reports on them."""

import atexit
import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

from support import BUILT, TARE, TESTS, Case, run

SANITIZED = BUILT / "report/report_sanitized"
PROGRAMS = TESTS / "report/programs"
# One working folder serves a whole suite, so that a program is built and recorded only once.
FOLDER = Path(tempfile.mkdtemp(prefix="tare-report-")).resolve()
atexit.register(shutil.rmtree, FOLDER)
os.chdir(FOLDER)

# For known.S, counted from its text: instructions of its own, with all that it calls, and calls.
KNOWN = {
    "_start": (15, 15 + 5384, 0),
    "top": (7, 7 + 5252 + 89 + 25 + 11, 1),
    "looper": (2 + 5 * 1000 + 250, 5252, 1),
    "leaf": (13 * 4, 52, 10 + 2 + 1),
    "recurse": (10 * 4 + 9, 49 + 40, 10),
    "ping": (3 * 3 + 2, 11 + 6 + 8, 3),
    "pong": (2 * 3, 25 - 4, 2),
    "tail_a": (2, 11, 1),
    "tail_b": (3, 9, 1),
    "tail_c": (2, 6, 1),
}
KNOWN_SUM = 5399
KNOWN_TAKEN = {"_start": 1 + 4, "top": 5, "looper": 750 + 999 + 1, "leaf": 13,
               "recurse": 10 + 1 + 9 + 10, "ping": 1 + 2 + 3, "pong": 6, "tail_a": 1, "tail_b": 1,
               "tail_c": 2}


@functools.cache
def build(source, *flags, name=None, compiler="gcc"):
    path = FOLDER / (name or Path(source).stem + "".join(flags).replace("/", ""))
    bare = ["-nostdlib", "-static"] if source.endswith(".S") else ["-O1"]
    run(compiler, "-g", "-Wl,--build-id", *bare, PROGRAMS / source, *flags, "-o", path)
    return path


def known(*flags):
    return build("known.S", *flags)


@functools.cache
def record(program, *flags, command="record"):
    path = FOLDER / f"{len(list(FOLDER.glob('*.rec')))}.rec"
    run(TARE, command, "--backend", "soft", *flags, "-o", path, "--", program)
    return path


def trace(program, *flags):
    return record(program, *flags, command="trace")


def forge(name, *lines):
    """Each line is a tuple of the words that forge.c reads."""
    run(BUILT / "report/report_forge", name,
        input="".join(" ".join(map(str, line)) + "\n" for line in lines))
    return name


def report(*words, **options):
    return run(SANITIZED, *words, timeout=300, **options)


def document(*words):
    return json.loads(report("--format", "json", *words).stdout)


def folded(*words):
    lines = report("--format", "folded", *words).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def addresses_in(program):
    rows = (line.split() for line in run("nm", "--defined-only", program).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def line_of(source, words):
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if words in line]
    return number


class ReportCase(Case):
    def assert_refuses(self, words, message):
        self.assert_fails(words, 2, message, program=SANITIZED)
