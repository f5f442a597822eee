"""Sampling time with no perf_event, by stopping threads with ptrace."""

import os
import shutil
import signal
from collections import Counter

from capture.recorder import HELPERS, RecordCase, function_at
from recording.recording_file import MEASURED, Recording
from support import TARE, WITHOUT_PERF, needs_clock, tare

BUSY = HELPERS / "busy"
UNIT_NS = 60_000_000
NOBODY = 65534
CLOCK = ["record", "--backend", "clock"]


@needs_clock
class Clock(RecordCase):
    def check_times(self, recording):
        """The program spins by the same CPU clocks that weigh the samples."""
        times = Counter()
        for sample in recording.samples:
            times[function_at(recording, sample, sample.address)] += sample.period
        for name, units in [("one_unit", 1), ("two_units", 2), ("three_units", 3)]:
            self.assertGreater(times[name], 0.4 * units * UNIT_NS, times)
            self.assertLess(times[name], 2 * units * UNIT_NS, times)
        total = recording.end.totals[0]
        self.assertEqual((recording.run.backend, total.quality), ("clock", MEASURED))
        self.assertGreater(total.value, 0.95 * max(6 * UNIT_NS, sum(times.values())))

    def test_each_thread_and_child_is_found(self):
        recording = self.record(*CLOCK, "sh", "-c", f"'{BUSY}'; true")
        self.check_times(recording)
        self.assertLessEqual({"busy", "second"},
                             {recording.threads[each.thread].name for each in recording.samples})

    def test_sleep_is_not_time(self):
        recording = self.record(*CLOCK, "sleep", "0.3")
        self.assertLess(sum(sample.period for sample in recording.samples), 100_000_000)

    def test_it_serves_where_perf_is_blocked_with_no_privilege(self):
        self.folder.chmod(0o777)
        launcher, copy, busy = (shutil.copy(path, self.folder)
                                for path in (WITHOUT_PERF, TARE, BUSY))
        options = {"program": launcher}
        if not os.geteuid():
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        if tare("/bin/true", **options).returncode:
            self.skipTest("seccomp filters cannot be set here")
        for words in [[copy, "record", "-e", "time"], ["--kill", copy, "record", "-F", "2000"]]:
            result = tare(*words, "-o", self.path, busy, **options)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.check_times(Recording(self.path))
        self.assert_refuses([copy, "record", "--backend", "perf", "-e", "time", "true"], "seccomp",
                            **options)

    def test_the_program_is_not_disturbed(self):
        for way, status in [("signals", 0), ("waits", 0), ("children", 0), ("job", 0),
                            ("second-thread-executes", 7), ("first-thread-ends", 7)]:
            with self.subTest(way=way):
                self.record(*CLOCK, "-g", "-F", 100000, HELPERS / "restless", way, status=status)

    def test_the_program_outlives_a_kill_of_tare(self):
        result = tare(*CLOCK, "-F", 100000, "-o", self.path, "sh", "-c",
                      f"'{BUSY}' & sleep 0.1; kill -KILL $PPID; wait; echo done")
        self.assertEqual((result.returncode, result.stdout), (-signal.SIGKILL, "done\n"))

    def test_refusals(self):
        self.assert_refuses([*CLOCK, "-e", "tsc", "true"], "only 'time'")
        self.assert_refuses([*CLOCK, "-b", "true"], "no branches")
        self.assert_refuses(["trace", "--backend", "clock", "true"], "no branches")
