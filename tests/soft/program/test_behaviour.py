"""C programs see under tare what they see natively."""

import signal
import sys
from pathlib import Path

from soft.program.harness import PLAIN_AND_STRAINS, PROGRAMS, ProgramTest, counts_of, ledgers, total
from support import need

DESCRIBE = PROGRAMS / "describe_self"


class SelfKnowledge(ProgramTest):
    def test_arguments_environment_auxv_proc_and_descriptors(self) -> None:
        self.environment.update({"EMPTY": "", "ODD": "a=b\nc"})
        for link in ("", "-no-pie", "-static", "-static-pie"):
            with self.subTest(link):
                self.assert_as_native([f"{DESCRIBE}{link}", "", "two words", "--help"])

    def test_the_same_after_exec(self) -> None:
        self.assert_as_native(["env", "-i", "ONLY=this", DESCRIBE, "argument"])

    def test_through_a_link_found_in_path(self) -> None:
        (self.folder / "alias").symlink_to(DESCRIBE)
        self.environment["PATH"] += f":{self.folder}"
        self.assert_as_native(["alias"])

    def test_as_an_interpreter(self) -> None:
        self.assert_as_native([self.write("script", f"#!{DESCRIBE} option\n"), "argument"])

    def test_exec_keeps_descriptors_limits_and_ignored_signals(self) -> None:
        setup = "trap '' USR1 SEGV; trap : USR2; ulimit -s 4000; exec 3<&0 9>&1 0<&-"
        self.assert_as_native(["sh", "-c", f"{setup}; exec {DESCRIBE}"])

    def test_exec_keeps_blocked_signals(self) -> None:
        block = "import os, signal; signal.pthread_sigmask(0, [1, 4, 11, 34, 63, 64])"
        self.assert_as_native([sys.executable, "-c", f"{block}; os.execl('{DESCRIBE}', 'x')"])

    def test_closing_every_descriptor_does_not_lose_the_count(self) -> None:
        program = PROGRAMS / "every_kind_of_branch"
        script = f"import os; os.closerange(0, 1 << 20); os.spawnl(os.P_WAIT, '{program}', 'x')"
        run = self.assert_as_native([sys.executable, "-c", script], "--per-process")
        self.assertEqual(len(run.report["processes"]), 2)
        least = min(counts_of(each)["instructions"] for each in run.report["processes"])
        self.assertGreater(least, ledgers(program)[0][1]["instructions"])

    def test_the_loaders_variables_act_on_the_program_alone(self) -> None:
        self.assert_as_native(["env", "LD_PRELOAD=/no/such.so", "true"])
        self.assert_as_native(["env", "LD_PRELOAD=/no/such.so", PROGRAMS / "exit_alone"])

    def test_a_limit_on_address_space_still_lets_children_run(self) -> None:
        self.assert_as_native(["sh", "-c", "ulimit -v 500000; env echo forked; exec echo replaced"])

    def test_a_long_command_line(self) -> None:
        self.assert_as_native(["sh", "-c", "/bin/echo $(seq 50000)"])


class Endings(ProgramTest):
    def test_the_exit_status_is_the_programs(self) -> None:
        for status in (1, 125, 127, 255):
            self.assert_as_native(["sh", "-c", f"exit {status}"], status=status)

    def test_a_parent_sees_the_fatal_signal(self) -> None:
        for number in (signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT, signal.SIGRTMAX):
            with self.subTest(number):
                child = self.write("child", f"#!/bin/sh\nkill -{int(number)} $$\n")
                self.assert_as_native([child], status=128 + number)
                self.assert_as_native([PROGRAMS / "spawn", child])


class Libc(ProgramTest):
    def test_a_dynamic_program_is_counted_from_the_loaders_first_instruction(self) -> None:
        # Addresses steer the string functions, and tare refuses rseq: allow for both.
        command = [need("true")]
        _, steps = self.stepped(command)
        self.assertAlmostEqual(self.stat(command).counts["instructions"], steps, delta=steps / 200)

    def test_work_in_libc_costs_exactly_its_single_steps(self) -> None:
        # Start-up depends on where the arguments lie, so it is held still and taken off.
        still = [need("setarch"), "-R"]
        if self.native([*still, "true"]).status:
            self.skipTest("address randomisation cannot be turned off here")
        idle, busy = ([str(PROGRAMS / "library_work"), amount] for amount in "01")
        steps = self.stepped(busy, still)[1] - self.stepped(idle, still)[1]
        runs = [self.stat(each, prefix=still) for each in (busy, idle)]
        self.assertEqual(runs[0].counts["instructions"] - runs[1].counts["instructions"], steps)

    def test_spawning_runs_programs_and_reports_errors(self) -> None:
        targets = [
            Path(need("false")),
            DESCRIBE,
            self.write("script", "#!/bin/sh\nexit 3\n"),
            self.write("plain", "exit 4\n"),
            self.write("forbidden", "", 0o644),
            self.write("orphan", "#!/no/such/interpreter\n"),
            self.write("circular", "#!./circular\n"),
            self.folder,
            self.folder / "missing",
        ]
        for target in targets:
            with self.subTest(target.name):
                self.assert_as_native([PROGRAMS / "spawn", target])

    def test_unloaded_code_is_forgotten(self) -> None:
        command = [PROGRAMS / "reload", PROGRAMS / "plugin1.so", PROGRAMS / "plugin2.so"]
        for flags in PLAIN_AND_STRAINS:
            self.assertEqual(self.assert_as_native(command, *flags).stdout, b"12" * 10)

    def test_cancelled_threads_unwind(self) -> None:
        for flags in PLAIN_AND_STRAINS:
            self.assert_as_native([PROGRAMS / "cancel"], *flags)

    def test_two_waves_of_64_threads_are_each_counted(self) -> None:
        run = self.assert_as_native([PROGRAMS / "many_threads", "2"], "--per-thread")
        threads = [counts_of(thread) for thread in run.report["threads"]]
        millions = sorted(counts["calls"] // 1000 / 1000 for counts in threads)
        self.assertEqual(millions[1:], [1] * 128)
        self.assertEqual(total(threads), run.counts)
