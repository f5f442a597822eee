"""Runs programs natively and under `tare stat`."""

import json
import os
import random
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import BUILT, SKIPPED, TARE, TESTS, Case, need, run

PROGRAMS = BUILT / "soft/program"
SOURCES = TESTS / "soft/program"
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


class ProgramTest(Case):
    """Each test has a scratch folder, which is also its programs' working folder."""

    timeout_s = 60

    def setUp(self) -> None:
        super().setUp()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LC_ALL": "C"}

    def other_user(self) -> list[str]:
        """A prefix that drops every privilege. That user can read the scratch folder."""
        if os.geteuid():
            self.skipTest("changing user takes root")
        self.folder.chmod(0o755)
        return [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]

    def native(self, command: Command, stdin: bytes = b"") -> Run:
        ended = run(*command, status=None, input=stdin, encoding=None, cwd=self.folder,
                    env=self.environment, inherit=False, start_new_session=True,
                    timeout=self.timeout_s)
        status = ended.returncode if ended.returncode >= 0 else 128 - ended.returncode
        return Run(status, ended.stdout, ended.stderr.decode(errors="replace"), {})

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
        ended = self.native([*prefix, *stat, "-o", path, *flags, "--", *command], stdin)
        text = path.read_text() if path.exists() else ""
        return Run(ended.status, ended.stdout, ended.stderr, json.loads(text or '{"events": []}'))

    def stepped(self, command: Command, prefix: Command = ()) -> tuple[Run, int]:
        """A single-stepped run, and the number of instructions in it."""
        ended = self.native([*prefix, PROGRAMS / "step_counter", "steps", *command])
        if ended.status == SKIPPED:
            self.skipTest("ptrace is forbidden here")
        return ended, int((self.folder / "steps").read_text())

    def assert_as_native(
        self, command: Command, *flags: str, status: int = 0, stdin: bytes = b""
    ) -> Run:
        """The program is counted, and has the output and the status that it has natively."""
        native = self.native(command, stdin)
        self.assertEqual(native.status, status, native.stderr)
        ended = self.stat(command, *flags, stdin=stdin)
        self.assertEqual((ended.status, ended.stderr), (native.status, native.stderr))
        if ended.stdout != native.stdout:
            self.assertEqual(ended.stdout.splitlines()[:200], native.stdout.splitlines()[:200])
            self.fail("the output differs after its first 200 lines")
        self.assertEqual(ended.qualities, {"exact"}, ended.report)
        self.assertGreater(ended.counts["instructions"], 0)
        return ended
