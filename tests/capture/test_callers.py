"""The callers of samples in a program with no frame pointers, on each backend that unwinds."""

import json
import shutil
from collections import Counter

from capture.recorder import HELPERS, RecordCase, function_at
from support import needs_clock, needs_perf, run, tare

NESTED = HELPERS / "nested"


class Callers:
    def chains(self, *words):
        """Of the samples in `spin`, with only the program's own functions."""
        recording = self.record("record", "--backend", self.backend, "-e", "time", "-g", *words)
        report = json.loads(tare("report", "--format", "json", self.path).stdout)
        self.notes = "".join(report["notes"])
        chains = Counter(
            " ".join(filter(None, (function_at(recording, sample, address - 1)
                                   for address in sample.chain)))
            for sample in recording.samples
            if function_at(recording, sample, sample.address) == "spin")
        self.assertGreater(sum(chains.values()), 5)
        return set(chains)

    def test_through_the_c_library_and_a_signal(self):
        self.assertEqual(self.chains(NESTED), {"handler compare sorts main _start"})
        self.assertNotIn("lack their outer callers", self.notes)

    def test_a_stripped_program(self):
        stripped = shutil.copy(NESTED, self.folder)
        run("strip", stripped)
        recording = self.record("record", "--backend", self.backend, "-e", "time", "-g", stripped)
        depths = Counter(
            sum(recording.mapping_at(sample, address - 1).path.endswith("/nested")
                for address in sample.chain) for sample in recording.samples)
        self.assertEqual(depths.most_common(1)[0][0], len("handler compare sorts main _start".split()))

    def test_a_stack_deeper_than_its_copy_is_pointed_out(self):
        self.assertEqual(self.chains("--stack-bytes", 4096, NESTED, "large"), {"large"})
        self.assertIn("Raise --stack-bytes", self.notes)
        self.assertEqual(self.chains("--stack-bytes", 32768, NESTED, "large"),
                         {"large main _start"})


@needs_perf
class OnPerf(Callers, RecordCase):
    backend = "perf"

    def test_frame_pointers_take_over_where_the_copy_ends(self):
        self.assertEqual(self.chains("--stack-bytes", 4096, HELPERS / "nested_with_pointers",
                                     "large"), {"large main"})

    def test_fast_samples_have_only_frame_pointers_and_say_so(self):
        self.record("record", "-e", "page-faults", "-g", "true")
        self.assertIn("found by frame pointers", tare("report", self.path).stdout)


@needs_clock
class OnClock(Callers, RecordCase):
    backend = "clock"
