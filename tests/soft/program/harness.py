"""Runs programs natively and under `tare stat`. As a script, runs the named test modules.

TARE names the command, and TARE_PROGRAMS the folder of programs built for these tests.
"""

import contextlib
import json
import os
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TARE = os.environ["TARE"]
PROGRAMS = Path(os.environ["TARE_PROGRAMS"])
SOURCES = Path(__file__).resolve().parent
SKIPPED = 77
EXACT = "instructions branches taken-branches conditional-branches calls loads stores".split()
STRAINS = [["--options", "code-cache=64K"], ["--options", "force-far"]]
PLAIN_AND_STRAINS: list[list[str]] = [[], *STRAINS]

Command = Sequence[str | Path]
Counts = dict[str, int]


@dataclass(frozen=True)
class Run:
    status: int  # as a shell reports it
    stdout: bytes
    stderr: str
    report: dict[str, Any]

    @property
    def counts(self) -> Counts:
        return counts_of(self.report)

    @property
    def qualities(self) -> set[str]:
        return {event["quality"] for event in self.report["events"]}

    @property
    def notes(self) -> str:
        return "\n".join(self.report.get("notes", []))


def counts_of(scope: dict[str, Any]) -> Counts:
    return {event["name"]: event["value"] for event in scope["events"]}


def ledgers(program: Path) -> list[tuple[str, Counts]]:
    """The counts worked out in a program's source: see asm/ledger.inc."""
    found = re.findall(rb"ledger:(\w+)\0(.{56})", program.read_bytes(), re.DOTALL)
    return [(name.decode(), dict(zip(EXACT, struct.unpack("7q", raw)))) for name, raw in found]


def total(parts: Sequence[Counts]) -> Counts:
    return {event: sum(part[event] for part in parts) for event in EXACT}


def sample_text(lines: int) -> str:
    """Seeded lines of words, which compress and sort as prose does."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(2000)]
    return "".join(" ".join(rng.choices(words, k=8)) + "\n" for _ in range(lines))


class ProgramTest(unittest.TestCase):
    """Each test has a scratch folder, which is also its programs' working folder."""

    maxDiff = None
    timeout_s = 60

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="tare-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.environment = {"PATH": os.environ["PATH"], "HOME": scratch.name, "LC_ALL": "C"}

    def write(self, name: str, content: str | bytes, mode: int = 0o755) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def need(self, program: str) -> str:
        path = shutil.which(program, path=os.defpath) or shutil.which(program)
        if not path:
            self.skipTest(f"{program} is not installed")
        return path

    def need_cpu(self, feature: str) -> None:
        if feature not in Path("/proc/cpuinfo").read_text().split():
            self.skipTest(f"this CPU lacks {feature}")

    def other_user(self) -> list[str]:
        """A prefix that drops every privilege. That user can read the scratch folder."""
        if os.geteuid():
            self.skipTest("changing user takes root")
        self.folder.chmod(0o755)
        return [self.need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]

    def native(self, command: Command, stdin: bytes = b"") -> Run:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self.folder,
            env=self.environment,
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=self.timeout_s)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        status = process.returncode if process.returncode >= 0 else 128 - process.returncode
        return Run(status, stdout, stderr.decode(errors="replace"), {})

    def stat(
        self,
        command: Command,
        *flags: str,
        events: Sequence[str] = EXACT,
        stdin: bytes = b"",
        prefix: Command = (),
    ) -> Run:
        path = self.folder / "report.json"
        path.unlink(missing_ok=True)
        stat = [TARE, "stat", "--backend", "soft", "-e", ",".join(events), "--format", "json"]
        run = self.native([*prefix, *stat, "-o", path, *flags, "--", *command], stdin)
        text = path.read_text() if path.exists() else ""
        return Run(run.status, run.stdout, run.stderr, json.loads(text or '{"events": []}'))

    def stepped(self, command: Command, prefix: Command = ()) -> tuple[Run, int]:
        """A single-stepped run, and the number of instructions in it."""
        run = self.native([*prefix, PROGRAMS / "step_counter", "steps", *command])
        if run.status == SKIPPED:
            self.skipTest("ptrace is forbidden here")
        return run, int((self.folder / "steps").read_text())

    def assert_as_native(
        self, command: Command, *flags: str, status: int = 0, stdin: bytes = b""
    ) -> Run:
        """The program is counted, and has the output and the status that it has natively."""
        native = self.native(command, stdin)
        self.assertEqual(native.status, status, native.stderr)
        run = self.stat(command, *flags, stdin=stdin)
        self.assertEqual((run.status, run.stderr), (native.status, native.stderr))
        if run.stdout != native.stdout:
            self.assertEqual(run.stdout.splitlines()[:200], native.stdout.splitlines()[:200])
            self.fail("the output differs after its first 200 lines")
        self.assertEqual(run.qualities, {"exact"}, run.report)
        self.assertGreater(run.counts["instructions"], 0)
        return run


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    result = unittest.main(module=None, exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
