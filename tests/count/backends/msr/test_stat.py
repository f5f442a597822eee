"""tare stat on the msr backend, on the model."""

import json
import os
import signal
import subprocess
import time
import unittest

from support import BUILT, Case, rows_of, run, tare, works

MSR_TARE = BUILT / "count/backends/msr/msr_tare"
MACHINE = MSR_TARE.with_name("msr_machine")
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = unittest.skipIf(len(CPUS) < 2, "there is only one CPU")


def machine(*words):
    return works(MACHINE, *words)


def stat(*words):
    return tare("stat", "--backend", "msr", *words, program=MSR_TARE)


def values(part):
    return [event["value"] for event in part["events"]]


class Stat(Case):
    def setUp(self):
        super().setUp()
        os.environ["MSR_STAND_IN"] = f"{self.folder}/machine"
        machine("create", "core2")

    def report(self, *words):
        result = stat("--format", "json", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stderr)

    def test_counts_by_ring_and_restores(self):
        report = self.report("-e", "branches,time,branches:k", MACHINE, "user", 1000, "kernel", 7,
                             "untouched", 0)
        self.assertEqual(report["backend"], "msr")
        self.assertEqual(values(report)[::2], [1000, 7])
        self.assertGreater(values(report)[1], 0)
        self.assertIn("per CPU", report["notes"][0])
        self.assertEqual([values(cpu) for cpu in report["cpus"]], [values(report)])
        self.assertTrue(machine("untouched", 1))

    def test_a_guests_counter_that_never_moves_is_not_measured(self):
        machine("create", "skylake", "guest", 1)
        report = self.report("-e", "branches,cycles,cache-misses", MACHINE, "user", 1000)
        self.assertEqual([(event["value"], event["quality"]) for event in report["events"]],
                         [(1000, "measured"), (None, "invalid"), (0, "estimated")])

    def test_bench_does_not_pass_other_counts_of_a_program_off_as_these(self):
        result = run(MSR_TARE, "bench", "--backend", "msr", "--budget", "1ms", "-e", "branches",
                     "--", "true")
        self.assertRegex(result.stderr, "Not counted: instructions.*use 'tare stat --backend msr'")
        self.assertTrue(machine("untouched", 1))

    def test_program_is_kept_on_the_cpu(self):
        result = stat("-e", "cycles", "--options", f"pin={CPUS[-1]}", "grep", "Cpus_allowed_list",
                      "/proc/self/status")
        self.assertEqual(result.stdout.split()[1], str(CPUS[-1]))
        self.assertIn(f"on CPU {CPUS[-1]}:", result.stderr)

    @needs_two_cpus
    def test_each_cpu_is_counted_in_every_format(self):
        first, second = CPUS[:2]
        words = ["-e", "branches", "-C", f"{first},{second}", MACHINE, "cpu", first, "user", 30,
                 "cpu", second, "user", 12]
        report = self.report(*words)
        self.assertEqual([(cpu["cpu"], values(cpu)) for cpu in report["cpus"]],
                         [(first, [30]), (second, [12])])
        self.assertEqual(values(report), [42])
        self.assertRegex(stat(*words).stderr, rf"CPU {second}\n +12  branches(.|\n)*Total\n +42")
        rows = rows_of(stat("--format", "csv", *words).stderr)
        self.assertEqual([(row["name"], row["value"]) for row in rows if row["scope"] == "cpu"],
                         [(f"CPU{first}", "30"), (f"CPU{second}", "12")])
        self.assertRegex(stat("-x,", *words).stderr, rf"^CPU{first},30,,branches,.*\nCPU{second},12,")

    def test_count_grows_past_the_counters_width(self):
        step = f"{MACHINE} user {2**39}; sleep 0.5; "
        report = self.report("-e", "branches", "-I", 10, "sh", "-c", 3 * step)
        self.assertEqual(values(report), [3 * 2**39])

    def test_repeats(self):
        report = self.report("-e", "branches", "-r", 3, MACHINE, "user", 5)
        self.assertEqual(report["events"][0]["values"], [5, 5, 5])

    def test_stolen_counter_is_not_shown_as_a_count(self):
        event = self.report("-e", "branches", MACHINE, "user", 5, "zero", 0x186)["events"][0]
        self.assertEqual((event["value"], event["quality"]), (None, "invalid"))

    def test_signals_restore(self):
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]:
            with self.subTest(signal=number), subprocess.Popen(
                    [MSR_TARE, "stat", "--backend", "msr", "sh", "-c", "echo; exec sleep 60"],
                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
                process.stdout.readline()
                self.assertTrue(machine("untouched", 0))
                os.killpg(process.pid, number)
                self.assertEqual(process.wait(), -number)
                deadline = time.monotonic() + (20 if number == signal.SIGKILL else 0)
                while not machine("untouched", 1) and time.monotonic() < deadline:
                    time.sleep(0.01)
                self.assertTrue(machine("untouched", 1))

    def test_mistakes_run_nothing(self):
        for words, message in [(["-C", "1-0"], "--cpus cannot be"), (["-C", "x"], "--cpus cannot"),
                               (["-C", "1023"], "CPU 1023"), (["-e", "loads"], "'loads'"),
                               (["-C", "0", "--backend", "soft"], "only on the msr backend")]:
            with self.subTest(words=words):
                result = stat(*words, "echo", "ran")
                self.assertEqual((result.returncode, result.stdout), (125, ""))
                self.assertIn(message, result.stderr)
        self.assertEqual(stat("no-such-program").returncode, 127)
        self.assertTrue(machine("untouched", 1))
