"""Runs the command for the tests beside this file."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from recording_file import Recording

TARE = os.environ["TARE"]
HELPERS = Path(os.environ["HELPERS"])

for variable in ["TARE_EVENTS", "TARE_OPTIONS", "TARE_REPORT", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                 "PMIX_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"]:
    os.environ.pop(variable, None)


def run(*words, program=TARE, env=None, **options):
    return subprocess.run([program, *map(str, words)], env={**os.environ, **(env or {})},
                          timeout=120, capture_output=True, encoding="utf-8",
                          errors="surrogateescape", check=False, **options)


needs_perf = unittest.skipIf(run("stat", "-e", "page-faults", "true").returncode,
                             "perf_event_open is refused here")
needs_clock = unittest.skipIf(
    run("record", "--backend", "clock", "-o", os.devnull, "true").returncode,
    "ptrace is refused here, or /proc has no schedstat")


@functools.cache
def functions_of(path):
    """From nm. In these programs an address in the file equals its offset, or the load address."""
    lines = [line.split() for line in run("-S", path, program="nm").stdout.splitlines()]
    return [(int(line[0], 16), int(line[1], 16), line[3]) for line in lines if len(line) == 4]


def function_at(recording, origin, address):
    """None outside the tests' own programs."""
    mapping = recording.mapping_at(origin, address)
    if not mapping or not (HELPERS / Path(mapping.path).name).is_file():
        return None
    places = (address, address - mapping.start + mapping.offset)
    return next((name for start, size, name in functions_of(mapping.path)
                 if any(0 <= place - start < size for place in places)), None)


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "out.rec"

    def record(self, verb, *words, status=0, **options):
        """The recording, with the command's `stdout` and `stderr`."""
        result = run(verb, "-o", self.path, *words, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        recording = Recording(self.path)
        recording.stdout, recording.stderr = result.stdout, result.stderr
        return recording

    def assert_fails(self, words, message, status=125, **options):
        with self.subTest(words=words):
            result = run(*words, cwd=self.folder, **options)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(message, result.stderr)

    def read_back(self, path):
        return run(path, program=HELPERS.parent / "recording/recording_read_back")


def main():
    result = unittest.main(exit=False, verbosity=2).result
    if len(result.skipped) >= result.testsRun and result.wasSuccessful():
        print("every test was skipped")
    sys.exit(not result.wasSuccessful())
