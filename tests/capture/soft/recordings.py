"""Makes recordings and reads them back."""

import bisect
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from soft.program.harness import Command, Counts, ProgramTest
from support import BUILT, TARE, output_of

SUBJECTS = BUILT / "capture/soft"
WORK = 2002  # the instructions of the subjects' `work`
UNKNOWN = "[unknown caller]"
SIGNAL = 7  # the kind of branch that no instruction makes


class Row(NamedTuple):
    space: int
    thread: int
    stamp: int
    numbers: tuple[int, ...]  # see dump.c


class Mapping(NamedTuple):
    space: int
    stamp: int
    start: int
    end: int
    path: str


class Symbols:
    """The functions of a program with fixed addresses, according to nm."""

    def __init__(self, program: Path) -> None:
        text = output_of("nm", "-n", "--defined-only", program)
        rows = [line.split() for line in text.splitlines()]
        self.addresses = {name: int(address, 16) for address, _, name in rows}
        self.starts = [int(address, 16) for address, _, _ in rows]
        self.names = [name.partition(".")[0] for _, _, name in rows]

    def __getitem__(self, name: str) -> int:
        return self.addresses[name]

    def at(self, address: int) -> str:
        """The function there, or "" outside the program."""
        index = bisect.bisect(self.starts, address)
        return self.names[index - 1] if 0 < index < len(self.names) else ""


@dataclass
class Recording:
    status: int = 0
    stdout: bytes = b""
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    mappings: list[Mapping] = field(default_factory=list)
    totals: Counts = field(default_factory=dict)  # empty if it was cut short
    reasons: str = ""
    notes: str = ""

    @classmethod
    def read(cls, path: Path, only: str = "") -> "Recording":
        self = cls()
        text = output_of(SUBJECTS / "dump", path)
        for line in re.findall(f"^{only}.*", text.rstrip("\n"), re.MULTILINE) if text else []:
            kind, _, rest = line.partition(" ")
            if kind == "note":
                self.notes += rest
            elif kind == "total":
                name, value, reason = rest.split(" ", 2)
                self.totals[name] = int(value)
                self.reasons += reason
            elif kind == "mapping":
                space, stamp, start, end = map(int, rest.split(" ", 4)[:4])
                self.mappings.append(Mapping(space, stamp, start, end, rest.split(" ", 4)[4]))
            else:
                space, thread, stamp, *numbers = map(int, rest.split())
                self.rows[kind].append(Row(space, thread, stamp, tuple(numbers)))
        return self

    def sums(self, kind: str = "cost") -> Counts:
        rows = self.rows[kind]
        return {name: sum(row.numbers[2 + i] for row in rows) for i, name in enumerate(self.totals)}

    def costs(self, event: str) -> Counter[int]:
        column = 2 + list(self.totals).index(event)
        costs: Counter[int] = Counter()
        for row in self.rows["cost"]:
            costs[row.numbers[0]] += row.numbers[column]
        return +costs

    def taken(self) -> Counter[tuple[int, int]]:
        taken: Counter[tuple[int, int]] = Counter()
        for row in self.rows["edge"]:
            taken[row.numbers[0], row.numbers[1]] += row.numbers[3]
        return +taken

    def branches(self) -> list[list[tuple[int, int]]]:
        """Those that instructions made, for each thread that has any."""
        threads = defaultdict(list)
        for row in self.rows["branch"]:
            if row.numbers[2] != SIGNAL:
                threads[row.thread].append((row.numbers[0], row.numbers[1]))
        return list(threads.values())

    def samples(self) -> list[list[int]]:
        threads = defaultdict(list)
        for row in self.rows["sample"]:
            threads[row.thread].append(row.numbers[0])
        return list(threads.values())

    def file_of(self, row: Row, address: int) -> str:
        found = [
            mapping
            for mapping in self.mappings
            if mapping.space == row.space
            and mapping.stamp <= row.stamp
            and mapping.start <= address < mapping.end
        ]
        return Path(max(reversed(found), key=lambda mapping: mapping.stamp).path).name

    def stacks(self, symbols: Symbols) -> Counter[tuple[str, ...]]:
        """The first event, or the samples, by the program's own functions on the path."""
        callers: list[tuple[str, ...]] = [()]
        for row in self.rows["path"]:
            name = symbols.at(row.numbers[1])
            callers.append(callers[row.numbers[0]] + ((name,) if name else ()))
        stacks: Counter[tuple[str, ...]] = Counter()
        for row in self.rows["path-cost"] + self.rows["sample"]:
            address, path, value = row.numbers[:3]
            stacks[*callers[path], symbols.at(address)] += value
        return stacks


class CaptureTest(ProgramTest):
    @property
    def output(self) -> Path:
        return self.folder / "recording"

    def tare(self, action: str, command: Command, *flags: str) -> Command:
        return [TARE, action, "--backend", "soft", "-o", self.output, *flags, "--", *command]

    def capture(self, command: Command) -> Recording:
        """Runs a command that leaves a recording."""
        self.output.unlink(missing_ok=True)
        run = self.native(command)
        self.assertTrue(self.output.exists(), run.stderr)
        recording = Recording.read(self.output)
        recording.status, recording.stdout = run.status, run.stdout
        return recording

    def record(self, command: Command, *flags: str) -> Recording:
        return self.capture(self.tare("record", command, *flags))

    def trace(self, command: Command, *flags: str) -> Recording:
        return self.capture(self.tare("trace", command, *flags))

    def report(self, *flags: str) -> str:
        return output_of(TARE, "report", self.output, *flags)

    def folded(self) -> Counter[tuple[str, ...]]:
        """The latest recording's first event, by the functions on the path."""
        stacks: Counter[tuple[str, ...]] = Counter()
        for line in self.report("--format", "folded").splitlines():
            path, value = line.rsplit(" ", 1)
            stacks[tuple(path.split(";"))] += int(value)
        return stacks

    def assert_adds_up(self, recording: Recording, totals: Counts) -> None:
        self.assertEqual(recording.totals, totals, recording.reasons)
        self.assertEqual(recording.sums(), totals)
        if recording.rows["path"]:
            self.assertEqual(recording.sums("path-cost"), totals)
        if "taken-branches" in totals:
            self.assertEqual(recording.taken().total(), totals["taken-branches"])
            self.assertEqual(sum(e.numbers[2] for e in recording.rows["edge"]), totals["branches"])
