"""Runs the command for the tests beside this file."""

import csv
import io
import json
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

TARE = os.environ["TARE"]
TARE_ON_STAND_IN = os.environ["TARE_ON_STAND_IN"]
HELPERS = Path(os.environ["HELPERS"])
EXIT_SKIP = 77

for variable in ["TARE_EVENTS", "TARE_OPTIONS", "TARE_REPORT", "NO_COLOR"]:
    os.environ.pop(variable, None)
os.environ["TERM"] = "xterm"


def run(*words, program=TARE, env=None, **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run([program, *words], env={**os.environ, **(env or {})}, timeout=120,
                          encoding="utf-8", check=False, **options)


def on_stand_in(machine, program_counts=""):
    """Options for run(). The words are those of count/backends/perf/stand_in_from_environment.c."""
    return {"program": TARE_ON_STAND_IN,
            "env": {"STAND_IN": machine, "STAND_IN_PROGRAM": program_counts}}


def on_terminal(*words, **options):
    """What the command shows on a terminal. It must fit in the terminal's buffer."""
    screen, terminal = pty.openpty()
    run(*words, stdout=terminal, stderr=terminal, **options)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    return shown


def by_name(items):
    return {item["name"]: item for item in items}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


needs_perf = unittest.skipIf(run("stat", "-e", "page-faults", "true").returncode,
                             "perf_event_open is refused here")


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def make_file(self, name, content, mode=0o755):
        path = self.folder / name
        path.write_bytes(content)
        path.chmod(mode)
        return path

    def stat(self, *words, status=0, **options):
        """The JSON report."""
        result = run("stat", "--format", "json", *words, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stderr)

    def assert_fails(self, words, status, message, **options):
        with self.subTest(words=words):
            result = run(*words, **options)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(message, result.stderr)
            self.assertFalse(result.stdout)
