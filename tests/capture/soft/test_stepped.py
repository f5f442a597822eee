"""Recordings of the programs in soft/program/asm, against their ledgers and single steps."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from capture.soft.recordings import CaptureTest, Recording
from soft.program.harness import EXACT, Counts, Run
from soft.program.test_counts import NOT_STEPPED, AssemblyTest, expected

PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f2 f3") + bytes(range(0x40, 0x50))
PERIOD = 7
ELSEWHERE = -1


class Step(NamedTuple):
    """An instruction, and the registers after it."""

    address: int
    next_address: int
    flags: int
    rcx: int
    code: bytes

    def holds(self, condition: int) -> bool:
        carry, parity, zero, sign, overflow = (self.flags >> bit & 1 for bit in (0, 2, 6, 7, 11))
        less = sign ^ overflow
        even = (overflow, carry, zero, carry | zero, sign, parity, less, less | zero)
        return even[condition >> 1 & 7] != condition & 1

    def is_taken_branch(self) -> bool:
        """By the opcode map in volume 2 of Intel's manual."""
        opcode = self.code.lstrip(PREFIXES)
        count = self.rcx % 2**32 if self.code[0] == 0x67 else self.rcx
        if 0x70 <= opcode[0] <= 0x7F:
            return self.holds(opcode[0])
        if opcode[0] == 0x0F and 0x80 <= opcode[1] <= 0x8F:
            return self.holds(opcode[1])
        if 0xE0 <= opcode[0] <= 0xE2:  # loopne, loope, loop
            return count != 0 and (opcode[0] == 0xE2 or self.holds(0xE5 - opcode[0]))
        if opcode[0] == 0xE3:
            return count == 0
        if opcode[0] == 0xFF:
            return opcode[1] >> 3 & 7 in (2, 4)
        return opcode[0] in (0xC2, 0xC3, 0xCB, 0xE8, 0xE9, 0xEB)


def fixed(addresses: Iterable[int]) -> tuple[int, ...]:
    """The stack and what mmap gives lie somewhere else in each run."""
    return tuple(address if address < 2**32 else ELSEWHERE for address in addresses)


def ledger_of(program: Path, recording: Recording) -> Counts:
    return expected(program, Run(recording.status, recording.stdout, "", {}))


class Programs(CaptureTest, AssemblyTest):
    def steps_by_thread(self, program: Path) -> list[list[Step]]:
        self.environment["STEP_LOG"] = "log"
        self.stepped([program])
        threads = defaultdict(list)
        for line in (self.folder / "log").read_text().splitlines():
            thread, *numbers, code = line.split()
            address, next_address, flags, rcx = (int(number, 16) for number in numbers)
            threads[thread].append(Step(address, next_address, flags, rcx, bytes.fromhex(code)))
        return list(threads.values())

    def check_totals(self, program: Path, status: int) -> None:
        simulated = ["-e", ",".join([*EXACT, "sim.l1d-misses", "sim.branch-misses"])]
        for flags in (["--options", "code-cache=64K"], ["-g", "--options", "force-far"]):
            with self.subTest(flags):
                recording = self.record([program], *flags)
                self.assertEqual(recording.status, status)
                self.assert_adds_up(recording, ledger_of(program, recording))
        recording = self.record([f"{program}-pie"], "-g", *simulated)
        self.assertEqual(recording.status, status)
        self.assert_adds_up(recording, recording.totals | ledger_of(program, recording))

    def check_against_steps(self, program: Path) -> None:
        profile = self.record([program])
        if profile.stdout:
            return  # it reports how often it went round, which depends on timing
        threads = self.steps_by_thread(program)
        branches = [[fixed(s[:2]) for s in steps if s.is_taken_branch()] for steps in threads]
        addresses = [fixed(step.address for step in steps) for steps in threads]
        traced = [list(map(fixed, each)) for each in self.trace([program]).branches()]
        self.assertCountEqual(map(fixed, profile.taken().elements()), chain(*branches))
        self.assertCountEqual(chain(*traced), chain(*branches))
        if program.name.startswith("exec_"):
            return  # each image has its own threads, and the stepper's have no such break
        self.assertCountEqual(traced, [each for each in branches if each])
        self.assertCountEqual(fixed(profile.costs("instructions").elements()), chain(*addresses))
        self.assertCountEqual(
            map(fixed, self.record([program], "-c", str(PERIOD)).samples()),
            [each[PERIOD - 1 :: PERIOD] for each in addresses if len(each) >= PERIOD],
        )

    def check_program(self, program: Path, status: int) -> None:
        if program.name in ("count_past_32_bits", "many_distinct_blocks"):
            # The second has more exits than a journal has counters, and too many rows to read here.
            self.native(self.tare("record", [program]))
            recording = Recording.read(self.output, "total")
            self.assertEqual(recording.totals, ledger_of(program, recording))
            return
        self.check_totals(program, status)
        if not NOT_STEPPED.fullmatch(program.name):
            self.check_against_steps(program)


Programs.for_each_program(lambda self, program, status: self.check_program(program, status))
