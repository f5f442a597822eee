"""What a program does with its address space has the effect that it has natively."""

import itertools
import re
import shutil
import signal
from pathlib import Path

from soft.program.harness import EXACT, PROGRAMS, ProgramTest
from soft.program.test_counts import expected
from support import SKIPPED, need


class Patches(ProgramTest):
    def test_code_runs_as_it_was_last_written(self) -> None:
        places = ["library", "file", "memfd"]
        ways = ["mem", "seek", "write", "vector", "view", "early-view", "far-view", "ptrace"]
        for place, way, writer in itertools.product(places, ways, ["self", "child"]):
            if (way, writer) == ("ptrace", "self"):
                continue
            with self.subTest(place=place, way=way, writer=writer):
                command = [PROGRAMS / "patch", place, way, writer, self.folder / "library.so"]
                shutil.copy(PROGRAMS / "patchable.so", command[-1])
                if self.native(command).status:
                    self.skipTest("the kernel refuses this way of writing code")
                shutil.copy(PROGRAMS / "patchable.so", command[-1])
                run = self.stat(command)
                self.assertEqual((run.stdout, run.qualities), (b"1 2 3 4\n", {"exact"}))


class NearAddresses(ProgramTest):
    def test_there_is_room_near_the_program_and_near_its_libraries(self) -> None:
        # Of 128 places. LuaJIT tries 31 at random, so with a fifth free it fails once in 1000.
        for flags in ([], ["--reproducible"]):
            with self.subTest(flags):
                heap, *places = self.stat([PROGRAMS / "near_code"], *flags).stdout.split()
                self.assertEqual(heap, b"kept")
                self.assertGreaterEqual(min(map(int, places)), 128 // 5)

    def test_luajit_compiles_in_a_reproducible_run(self) -> None:
        script = """local events = {}
            jit.attach(function(what) events[what] = true end, "trace")
            local sum = 0
            for i = 1, 100000 do sum = sum + i % 7 end
            print(events.stop, events.abort)"""
        run = self.assert_as_native([need("luajit"), "-e", script], "--reproducible")
        self.assertEqual(run.stdout.split(), [b"true", b"nil"])

    def test_a_reproducible_layout_takes_nothing_from_a_limit_on_addresses(self) -> None:
        script = "import resource as r; r.setrlimit(r.RLIMIT_AS, (1 << 30, -1)); bytes(500 << 20)"
        self.assert_as_native([need("python3"), "-Sc", script], "--reproducible")


class NoWritableCode(ProgramTest):
    def forbidding(self, how: str) -> list[str]:
        prefix = [str(PROGRAMS / "no_writable_code"), how]
        if self.native([*prefix, "true"]).status == SKIPPED:
            self.skipTest(f"this kernel cannot forbid writable code by {how}")
        return prefix

    def test_threads_and_children_start_and_the_ban_holds(self) -> None:
        script = "for i in 1 2 3; do (echo $i | tr 0-9 a-j) & wait; done"
        for how in ("prctl", "filter"):
            with self.subTest(how):
                run = self.assert_as_native([*self.forbidding(how), "sh", "-c", script])
                self.assertEqual(run.stdout.split(), [b"b", b"c", b"d"])

    def test_counts_are_those_in_the_source(self) -> None:
        names = """every_kind_of_branch fork_inside_a_handler faults_show_original_state
            threads_are_summed signal_breaks_a_tight_loop vfork_shares_memory"""
        for name, more in itertools.product(names.split(), [[], ["sim.l1d-misses"]]):
            with self.subTest(name, more=more):
                program = PROGRAMS / f"{name}-pie"
                run = self.stat([program], events=[*EXACT, *more], prefix=self.forbidding("prctl"))
                self.assertEqual(run.status, 0, run.stderr)
                counts = {event: run.counts[event] for event in EXACT}
                self.assertEqual(counts, expected(program, run))


class Cores(ProgramTest):
    def stacks(self, way: str, number: int) -> str:
        gdb = need("gdb")
        if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
            self.skipTest("cores are not written to the working folder here")
        allow = ["sh", "-c", 'ulimit -c $(ulimit -H -c); exec "$@"', "sh"]
        run = self.stat([*allow, PROGRAMS / "crash", way])
        self.assertEqual(run.status, 128 + number)
        cores = list(self.folder.glob("core*"))
        if not cores:
            self.skipTest("cores are turned off here")
        self.assertLess(cores[0].stat().st_size, 64 << 20, "three threads' stacks take 24 MB")
        commands = ["-ex", "print $r10", "-ex", "thread apply all backtrace"]
        shown = self.native([gdb, "-nx", "-batch", *commands, PROGRAMS / "crash", cores[0]])
        return shown.stdout.decode()

    def assert_has_every_stack(self, shown: str) -> None:
        for callee, caller in (("die", "main"), ("spin", "spinner"), ("doze", "sleeper")):
            self.assertRegex(shown, rf"\b{callee} \(.*\n#\d+ +\w+ in {caller} \(")

    def test_a_fault_shows_its_instruction_and_registers(self) -> None:
        shown = self.stacks("fault", signal.SIGSEGV)
        self.assertIn("$1 = 12345", shown)
        self.assertTrue(re.search(r"^#0 .*\bdie \(", shown, re.MULTILINE), shown)
        self.assert_has_every_stack(shown)

    def test_abort_shows_every_thread(self) -> None:
        self.assert_has_every_stack(self.stacks("abort", signal.SIGABRT))

    def test_quit_shows_every_thread(self) -> None:
        self.assert_has_every_stack(self.stacks("quit", signal.SIGQUIT))
