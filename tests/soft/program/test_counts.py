"""Every program in asm/ behaves as it does natively and gives exactly the counts in its ledgers.

A program's opening comment may say "Dies of SIGNAME" and "Needs cpu_flag."
"""

import re
import signal
from collections.abc import Callable
from pathlib import Path

from soft.program.harness import (EXACT, PLAIN_AND_STRAINS, PROGRAMS, SOURCES, Counts, ProgramTest,
                                  Run, counts_of, ledgers, total)
from support import need, need_cpu

# Too long to single-step, or in need of the trap flag themselves.
NOT_STEPPED = re.compile("count_past_32_bits|many_distinct_blocks|more_weights_.*|timer_.*|trap_.*")


def expected(program: Path, run: Run) -> Counts:
    repeats = int.from_bytes(run.stdout, "little")
    parts = [
        {event: value * (repeats if name == "each" else 1) for event, value in counts.items()}
        for name, counts in ledgers(program)
    ]
    return total(parts)


class AssemblyTest(ProgramTest):
    @classmethod
    def for_each_program(cls, check: Callable[["AssemblyTest", Path, int], None]) -> None:
        def add(source: Path) -> None:
            def test(self: AssemblyTest) -> None:
                claim = source.read_text().partition("*/")[0]
                for feature in re.findall(r"Needs (\w+)\.", claim):
                    need_cpu(feature)
                death = re.search(r"Dies of (SIG\w+)", claim)
                check(self, PROGRAMS / source.stem, 128 + signal.Signals[death[1]] if death else 0)

            setattr(cls, f"test_{source.stem}", test)

        for source in SOURCES.glob("asm/*.S"):
            add(source)

    def check_ledger(self, program: Path, status: int) -> None:
        for built in (program, Path(f"{program}-pie")):
            self.assertEqual(self.native([built]).status, status, "the line of a failed check")
        if not NOT_STEPPED.fullmatch(program.name):
            run, steps = self.stepped([program])
            self.assertEqual((run.status, steps), (status, expected(program, run)["instructions"]))

    def check_counts(self, program: Path, status: int) -> None:
        variants = [(program, flags, EXACT) for flags in PLAIN_AND_STRAINS]
        variants.append((Path(f"{program}-pie"), [], EXACT))
        variants.append((program, [], ["instructions"]))
        variants.append((program, [], [*EXACT, "sim.l1d-misses", "sim.branch-misses"]))
        for built, flags, events in variants:
            with self.subTest(program=built.name, flags=flags, events=len(events)):
                run = self.stat([built], *flags, events=events)
                self.assertEqual(run.status, status, f"the line of a failed check {run.stderr}")
                wanted = {k: v for k, v in expected(built, run).items() if k in events}
                self.assertEqual({k: v for k, v in run.counts.items() if k in EXACT}, wanted)
                self.assertLessEqual(run.qualities, {"exact", "simulated"})


class Ledgers(AssemblyTest):
    """Checks the tests themselves, without tare: natively, and against single steps."""


class Exact(AssemblyTest):
    """Static and static-PIE, with a tiny code cache, with far addressing and with simulators."""


Ledgers.for_each_program(AssemblyTest.check_ledger)
Exact.for_each_program(AssemblyTest.check_counts)


class Splits(ProgramTest):
    def test_each_thread_has_its_own_ledger(self) -> None:
        for name in ("threads_are_summed", "clone3_thread_and_process", "vfork_shares_memory"):
            with self.subTest(name):
                threads = self.stat([PROGRAMS / name], "--per-thread").report["threads"]
                wanted = [counts for _, counts in ledgers(PROGRAMS / name)]
                self.assertCountEqual([counts_of(thread) for thread in threads], wanted)
                self.assertEqual(len({thread["tid"] for thread in threads}), len(wanted))
                self.assertEqual({thread["name"] for thread in threads}, {name[:15]})

    def test_a_process_sums_its_threads(self) -> None:
        program = PROGRAMS / "clone3_thread_and_process"
        main, thread, child = (counts for _, counts in ledgers(program))
        processes = self.stat([program], "--per-process").report["processes"]
        self.assertCountEqual(map(counts_of, processes), [total([main, thread]), child])
        self.assertEqual(len({process["pid"] for process in processes}), 2)

    def test_exec_stays_in_the_same_process(self) -> None:
        program = PROGRAMS / "exec_carries_the_count"
        processes = self.stat([program], "--per-process").report["processes"]
        self.assertEqual([counts_of(each) for each in processes], [ledgers(program)[0][1]])


class Sizes(ProgramTest):
    def test_every_size_of_code_cache_works_or_is_refused(self) -> None:
        program = PROGRAMS / "every_kind_of_branch"
        for size in ("1M", "128M", "256M", "512M", "4G"):
            with self.subTest(size):
                run = self.stat([program], "--options", f"code-cache={size}")
                if run.report["events"] or size == "1M":
                    self.assertEqual((run.status, run.counts), (0, ledgers(program)[0][1]))
                else:
                    self.assertIn("'code-cache' cannot be", run.stderr)


class Scripts(ProgramTest):
    def test_a_script_costs_what_its_interpreter_does(self) -> None:
        program = PROGRAMS / "every_kind_of_branch"
        inner = self.write("inner", f"#!{program}\n")
        outer = self.write("outer", f"#! {inner} argument\n")
        for script in (inner, outer):
            self.assertEqual(self.assert_as_native([script]).counts, ledgers(program)[0][1])

    def test_an_interpreter_gets_the_kernels_arguments(self) -> None:
        inner = self.write("inner", f"#!{need('echo')}  one  argument \t\n")
        self.write("outer", f"#!{inner}")
        self.assert_as_native(["./outer", "last"])
        self.assert_as_native(["sh", "-c", "./outer last"])
