"""Overflow sampling, LBR and BTS on a real PMU. Each test is skipped where its part is missing."""

from collections import Counter

from capture.recorder import HELPERS, RecordCase, function_at
from recording.recording_file import LOST_BRANCHES
from support import tare


class Hardware(RecordCase):
    def on_perf(self, verb, *words):
        trial = tare(verb, "--backend", "perf", "-o", "/dev/null", *words[:-1], "true")
        if trial.returncode:
            self.skipTest(trial.stderr)
        return self.record(verb, "--backend", "perf", *words)

    def test_samples_of_cycles_fall_where_the_time_goes(self):
        recording = self.on_perf("record", "-e", "cycles", "-g", HELPERS / "busy")
        cycles = Counter()
        for sample in recording.samples:
            cycles[function_at(recording, sample, sample.address)] += sample.period
        self.assertEqual({name for name, _ in cycles.most_common(3)},
                         {"one_unit", "two_units", "three_units"})

    def test_branch_stacks_show_the_loop(self):
        recording = self.on_perf("record", "-e", "cycles", "-b", HELPERS / "busy")
        branches = [each for sample in recording.samples for each in sample.branches
                    if function_at(recording, sample, sample.address) == "three_units"]
        self.assertGreater(sum(0 < each.source - each.target < 64 for each in branches),
                           len(branches) / 2)

    def test_trace_store_has_every_pass_of_a_loop(self):
        recording = self.on_perf("trace", "--function", "loop", HELPERS / "crashes")
        if any(loss.kind == LOST_BRANCHES for loss in recording.losses):
            self.skipTest("the machine was too busy to keep up with the store")
        self.assertEqual(sum(each.source - each.target == 2 for taken in recording.branches.values()
                             for each in taken), 999)
