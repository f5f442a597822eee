"""Sampling through the real kernel, on its timer and its own events."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from capture.recorder import HELPERS, RecordCase, function_at
from recording.reading import read_back
from recording.recording_file import ESTIMATED, LOST_SAMPLES, MEASURED, Recording
from support import TARE, needs_perf, output_of, tare, wait_until

BUSY = HELPERS / "busy"
UNIT_NS = 60_000_000
NOBODY = 65534


@needs_perf
class Sampling(RecordCase):
    def check_times(self, recording):
        """The program spins by its CPU clock, which a host's other guests can stretch or hide."""
        times = Counter()
        for sample in recording.samples:
            times[function_at(recording, sample, sample.address)] += sample.period
        for name, units in [("one_unit", 1), ("two_units", 2), ("three_units", 3)]:
            self.assertGreater(times[name], 0.5 * units * UNIT_NS, times)
            self.assertLess(times[name], 2 * units * UNIT_NS, times)
        self.assertGreater(recording.end.totals[0].value, 0.95 * 6 * UNIT_NS)

    def test_timer_finds_each_thread_and_child(self):
        recording = self.record("record", "-e", "time", "-g", "sh", "-c", f"'{BUSY}'; true")
        self.check_times(recording)
        self.assertEqual((recording.run.backend, recording.end.totals[0].quality),
                         ("perf", MEASURED))
        self.assertIn(f"{len(recording.samples):,} samples of time", recording.stderr)
        threads, callers = {}, Counter()
        for sample in recording.samples:
            name = function_at(recording, sample, sample.address)
            threads[name] = recording.threads[sample.thread]
            if name == "three_units":
                callers[function_at(recording, sample, sample.chain[0])] += 1
        self.assertEqual(callers.most_common(1)[0][0], "main")
        self.assertEqual((threads["three_units"].name, threads["two_units"].name),
                         ("busy", "second"))
        self.assertEqual(threads["two_units"].space, threads["three_units"].space)
        self.assertEqual(recording.spaces[threads["one_unit"].space].parent,
                         threads["three_units"].space)

    def test_timer_needs_no_privilege(self):
        if os.geteuid():
            self.skipTest("the other tests already run without any")
        self.folder.chmod(0o777)
        copy, busy = shutil.copy(TARE, self.folder), shutil.copy(BUSY, self.folder)
        options = {"program": copy, "user": NOBODY, "group": NOBODY, "extra_groups": []}
        if tare("stat", "-e", "page-faults", "true", **options).returncode:
            self.skipTest("perf_event_open is refused to ordinary users here")
        self.check_times(self.record("record", "-e", "time", "-g", busy, **options))

    def test_modules_carry_their_build_ids(self):
        recording = self.record("record", "-e", "time", BUSY, "1")
        notes = output_of("readelf", "-n", BUSY)
        (mapping,) = [each for each in recording.mappings if each.path == str(BUSY.resolve())]
        self.assertIn(f"Build ID: {mapping.build_id.hex()}\n", notes)
        self.assertEqual(mapping.file_size, BUSY.stat().st_size)
        self.assertEqual([each.image[:4] for each in recording.mappings if each.kind == 3],
                         [b"\x7fELF"])

    def test_period_is_kept_for_the_kernels_events(self):
        for words, period in [([], 1), (["-c", 10], 10)]:
            recording = self.record("record", "-e", "page-faults", *words, BUSY, 3000)
            own = [sample for sample in recording.samples
                   if function_at(recording, sample, sample.address) == "touch_pages"]
            self.assertEqual({sample.period for sample in own}, {period})
            # Each CPU keeps a remainder of its own.
            self.assertAlmostEqual(len(own) * period, 3000, delta=(period - 1) * os.cpu_count())

    def test_lost_samples_are_counted(self):
        """The program stops tare, overflows the rings, and lets it go on."""
        script = (f"kill -STOP $PPID; for i in 1 2 3 4 5 6; do '{BUSY}' 10000; done; "
                  f"kill -CONT $PPID; sleep 0.5; '{BUSY}' 100")
        cpu = min(os.sched_getaffinity(0))
        recording = self.record("record", "-e", "page-faults", "--options", f"pin={cpu}", "sh",
                                "-c", script)
        lost = recording.lost(LOST_SAMPLES)
        self.assertGreater(lost, 40000)
        self.assertIn(f", {lost:,} lost,", recording.stderr)
        self.assertEqual(recording.end.totals[0].quality, ESTIMATED)
        # The kernel's count of lost records has those of mappings and forks too.
        self.assertAlmostEqual(len(recording.samples) + lost, recording.end.totals[0].value,
                               delta=200)

    def test_names_of_a_jit_are_copied_in(self):
        recording = self.record("record", "-e", "time", BUSY, "jit")
        names = Path(recording.stdout.strip())
        self.addCleanup(names.unlink)
        self.assertEqual([each.lines for each in recording.jit_names], [names.read_text()])
        start = int(names.read_text().split()[0], 16)
        self.assertEqual({recording.mapping_at(sample, sample.address).kind
                          for sample in recording.samples if 0 <= sample.address - start < 10}, {2})

    def test_killed_recording_is_at_its_path_and_opens(self):
        process = subprocess.Popen([TARE, "record", "-e", "time", "-o", self.path, "sh", "-c",
                                    "while :; do :; done"], start_new_session=True,
                                   env={**os.environ, "TMPDIR": str(self.folder)})
        try:
            wait_until(lambda: self.path.exists() and Recording(self.path).samples)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        result = read_back(self.path)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cut short", result.stderr)
        self.assertEqual(len(re.findall("^sample ", result.stdout, re.M)),
                         len(Recording(self.path).samples))

    def test_refusals_give_the_way_out(self):
        self.assert_refuses(["record", "-e", "time", "-c", "100", "true"], "give -c 10000 or more")
        self.assert_refuses(["record", "-e", "tsc", "true"], "use 'time'")
        self.assert_refuses(["record", "-e", "time", "-b", "true"], "no branch stack")
