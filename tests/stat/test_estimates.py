"""A count that is only an estimate says so, with its reason, in every view."""

import json
import os
import shutil
import sys
import unittest

from support import (SKIPPED, TARE, WITHOUT_PERF, Case, by_name, needs_perf, rows_of, run,
                     stat_json, tare, works)

SOFT = ["--backend", "soft", "-e", "instructions"]
PERF = ["--backend", "perf", "-e", "task-clock"]
CLOCK = ["--backend", "clock", "-e", "time"]
# Each leaves a process that reads standard input, which stays open until the test ends.
READER = "cat <&3 >/dev/null 2>&1"
LEAVES_A_CHILD = ["sh", "-c", f"exec 3<&0; {READER} &"]
LEAVES_A_DAEMON = ["sh", "-c", f"exec 3<&0; (setsid {READER} &); sleep 0.05"]
WAITS = ["sh", "-c", "(true &); true & wait; sleep 0.2"]
LEAVES_A_ZOMBIE = [sys.executable, "-c", """
import os, signal
child = os.fork() or signal.pause()
os.kill(child, signal.SIGKILL)
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
"""]
# The parent runs bndmov with a register that does not exist, which is a NOP without MPX.
UNKNOWN_IN_PARENT = """
.globl _start
_start: mov $57, %eax
    syscall
    test %eax, %eax
    jz 1f
    .byte 0x66, 0x0f, 0x1a, 0xe0
    mov %eax, %edi
    xor %esi, %esi
    xor %edx, %edx
    xor %r10d, %r10d
    mov $61, %eax
    syscall
1:  mov $60, %eax
    xor %edi, %edi
    syscall
"""


class Survivors(Case):
    def setUp(self):
        super().setUp()
        self.input, open_end = os.pipe()
        self.addCleanup(os.close, self.input)
        self.addCleanup(os.close, open_end)

    def shown(self, *words, before=()):
        result = run(*before, TARE, *words, status=None, stdin=self.input)
        if result.returncode == SKIPPED:
            self.skipTest("seccomp filters cannot be installed here")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def check(self, way, quality, before=()):
        def total(command):
            shown = self.shown("stat", *way, "--format", "json", "--", *command, before=before)
            return json.loads(shown)["events"][0]

        for command in (LEAVES_A_CHILD, LEAVES_A_DAEMON):
            event = total(command)
            self.assertEqual(event["quality"], "estimated", command)
            self.assertIn("outlived", event["reason"])
        for command in (WAITS, LEAVES_A_ZOMBIE):
            self.assertEqual(total(command)["quality"], quality, command)

    def test_on_soft(self):
        self.check(SOFT, "exact")

    @needs_perf
    def test_on_perf(self):
        self.check(PERF, "measured")

    def test_on_the_clock(self):
        self.check(CLOCK, "measured")

    def test_on_the_clock_where_perf_event_open_kills(self):
        self.check(CLOCK, "measured", before=[WITHOUT_PERF, "--kill"])

    def test_a_child_that_tare_inherited_is_not_the_programs(self):
        before = ["sh", "-c", f'exec 3<&0; {READER} & exec "$@"', "-", WITHOUT_PERF]
        self.assertIn("time  measured", self.shown("stat", *CLOCK, "true", before=before))

    def test_in_a_pid_namespace(self):
        unshare = ["unshare", "-Urp"]
        if not works(*unshare, "true"):
            self.skipTest("namespaces cannot be made here")
        for command, quality in ((LEAVES_A_CHILD, "estimated"), (["-f", *LEAVES_A_CHILD], "exact")):
            report = stat_json(*SOFT, "--", *unshare, *command, stdin=self.input)
            self.assertEqual(report["events"][0]["quality"], quality, report)

    def test_in_every_format(self):
        for way in (SOFT, CLOCK):
            for flags in ([], ["-r", "2"]):
                words = ["stat", *way, *flags]
                self.assertRegex(self.shown(*words, "--", *LEAVES_A_CHILD), r"estimated \[1\]")
                row = rows_of(self.shown(*words, "--format", "csv", "--", *LEAVES_A_CHILD))[0]
                self.assertEqual(row["quality"], "estimated")
                columns = self.shown(*words, "-x,", "--", *LEAVES_A_CHILD).split(",")
                self.assertEqual(len(columns), 8 if flags else 7)
                self.assertRegex(columns[-1], "estimated: .*outlived")

    def test_only_the_survivor_is_an_estimate(self):
        report = stat_json(*SOFT, "--per-process", "--", *LEAVES_A_CHILD, stdin=self.input)
        qualities = sorted(each["events"][0]["quality"] for each in report["processes"])
        self.assertEqual(qualities, ["estimated", "exact"])

    def test_in_a_recording(self):
        path = self.folder / "run.rec"
        for way in (SOFT, ["--backend", "clock"]):
            self.assertIn("outlived", self.shown("record", *way, "-o", path, "--", *LEAVES_A_CHILD))
            report = json.loads(tare("report", "--format", "json", path).stdout)
            self.assertEqual(report["events"][0]["quality"], "estimated")


@needs_perf
class Setuid(Case):
    """Linux takes its counters from a program that is setuid, or that its user cannot read."""

    BUSY = "i=0; while [ $i -lt 500000 ]; do i=$((i+1)); done"

    def setUp(self):
        super().setUp()
        self.shell = shutil.copy("/bin/sh", self.folder / "shell")
        if os.geteuid():
            os.chmod(self.shell, 0o111)
        elif os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("this folder is mounted nosuid")
        else:
            os.chown(self.shell, 65534, -1)
            os.chmod(self.shell, 0o4755)

    def recorded(self, *command):
        path = self.folder / "run.rec"
        tare("record", *PERF, "-o", path, "--", *command)
        return json.loads(tare("report", "--format", "json", path).stdout)["events"][0]

    def counted(self, *command):
        return stat_json(*PERF, "--", *command)["events"][0]

    def check(self, total):
        self.assertEqual(total(self.shell, "-c", ":")["quality"], "invalid")
        event = total("sh", "-c", f"{self.shell} -c :; true")
        self.assertEqual(event["quality"], "estimated")
        self.assertIn("setuid", event["reason"])
        self.assertEqual(total("sh", "-c", "env sh -c :; true")["quality"], "measured")

    def test_in_a_recording(self):
        self.check(self.recorded)

    @unittest.skipIf(os.sysconf("SC_NPROCESSORS_CONF") > 16, "execs are not watched on so many CPUs")
    def test_in_a_count(self):
        self.check(self.counted)

    def test_a_large_loss_shows_when_the_news_of_execs_is_lost(self):
        maps = "import mmap; [mmap.mmap(-1, 1, mmap.MAP_PRIVATE, 5).close() for _ in range(2000)]"
        flood = f"kill -STOP $PPID; {sys.executable} -S -c '{maps}'; kill -CONT $PPID"
        for shell, quality in ((self.shell, "estimated"), ("sh", "measured")):
            event = self.counted("sh", "-c", f"{flood}; {shell} -c '{self.BUSY}'; true")
            self.assertEqual(event["quality"], quality)


class UnknownInstruction(Case):
    EVENTS = ["--backend", "soft", "-e", "instructions,branches,taken-branches"]

    def setUp(self):
        super().setUp()
        self.program = self.folder / "unknown"
        run("cc", "-nostdlib", "-static", "-xassembler", "-", "-o", self.program,
            input=UNKNOWN_IN_PARENT)
        if not works(self.program):
            self.skipTest("this CPU refuses the instruction")
        if stat_json(*self.EVENTS, self.program)["events"][1]["quality"] == "exact":
            self.skipTest("this Zydis knows the instruction")

    def shown(self, *flags):
        return tare("stat", *self.EVENTS, *flags, self.program).stderr

    def test_only_the_task_that_ran_it_is_an_estimate(self):
        report = stat_json(*self.EVENTS, "--per-thread", "--per-process", self.program)
        for view in ("threads", "processes"):
            tasks = {task["events"][0]["value"]: task for task in report[view]}
            for instructions, quality in ((14, "estimated"), (5, "exact")):
                events = by_name(tasks[instructions]["events"])
                self.assertEqual(events["instructions"]["quality"], "exact")
                self.assertEqual(events["branches"]["quality"], quality)
                self.assertEqual("reason" in events["branches"], quality == "estimated")
                self.assertEqual(tasks[instructions]["ratios"][0]["quality"], quality)

    def test_in_text_csv_and_perfs_columns(self):
        self.assertEqual(self.shown("--per-thread").count(" branches        estimated"), 2)
        self.assertIn("(taken-rate)  estimated", self.shown("-r", "2"))
        rows = rows_of(self.shown("--per-process", "--format", "csv"))
        self.assertEqual(sorted(row["quality"] for row in rows if row["event"] == "branches"),
                         ["estimated", "estimated", "exact"])
        lines = [line.split(",") for line in self.shown("--per-thread", "-x,").splitlines()]
        self.assertEqual([line[3] for line in lines if "estimated" in line[7]],
                         ["branches", "taken-branches"])
