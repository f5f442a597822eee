"""Builds programs, records them and reports on them, for the tests beside this file."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TARE = os.environ["TARE"]
SANITIZED = os.environ["SANITIZED"]
LIBRARY = Path(os.environ["LIBRARY"])
PROGRAMS = Path(__file__).resolve().parent / "programs"
ROOT = PROGRAMS.parents[2]
FOLDER = Path(tempfile.mkdtemp(prefix="tare-report-")).resolve()
atexit.register(shutil.rmtree, FOLDER)
os.chdir(FOLDER)
for variable in ["TARE_EVENTS", "TARE_OPTIONS", "TARE_REPORT", "SLURM_PROCID", "PMI_RANK"]:
    os.environ.pop(variable, None)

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


def run(*words, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("encoding", "utf-8")
    result = subprocess.run(list(map(os.fspath, words)), stderr=subprocess.PIPE, timeout=300,
                            check=False, **options)
    assert status is None or result.returncode == status, (words, result.returncode, result.stderr)
    return result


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
    run(os.environ["FORGE"], name, input="".join(" ".join(map(str, line)) + "\n" for line in lines))
    return name


def report(*words, **options):
    return run(SANITIZED, *words, **options)


def document(*words):
    return json.loads(report("--format", "json", *words).stdout)


def by_name(items):
    return {item["name"]: item for item in items}


def column(items, key):
    return {item["name"]: item[key] for item in items}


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


def tool(*names):
    """The first of these programs that is installed. Without one, the test is skipped."""
    for name in names:
        if shutil.which(name):
            return shutil.which(name)
    raise unittest.SkipTest(f"{names[0]} is not installed")


class Case(unittest.TestCase):
    maxDiff = None

    def assert_refuses(self, words, message):
        with self.subTest(words=words):
            result = report(*words, status=2)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stdout, "")


def main():
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
