"""Regions and frames on a timeline."""

import json
from collections import Counter

from capture.recorder import HELPERS, RecordCase
from recording.recording_file import BEGIN, END, EXACT, FRAME, INVALID, LOST_MARKS, MEASURED
from support import needs_perf, output_of, tare

MARKED = HELPERS / "marked"
COUNTED = ["--timeline", "-e", "instructions", "--backend", "soft"]


class Timeline(RecordCase):
    def test_counts_are_exact_and_say_that_they_are_counts(self):
        recording = self.record("record", *COUNTED, MARKED, "counted")
        (marks,) = recording.marks.values()
        self.assertEqual([(each.kind, each.name, each.position) for each in marks],
                         [(FRAME, 0, 0), (BEGIN, "outer", 0), (BEGIN, "inner", 201),
                          (END, 0, 2202), (FRAME, 0, 2202), (END, 0, 2223),
                          (BEGIN, "after", 2223), (END, 0, 2234), (FRAME, 0, 2234)])
        self.assertEqual({(each.axis, each.quality) for each in marks}, {("instructions", EXACT)})
        self.assertEqual(recording.end.totals[0].quality, INVALID)

    def test_call_that_a_longjmp_left_is_taken_back(self):
        path = self.folder / "jumps.rec"
        tare("record", "-o", path, *COUNTED, MARKED, "jumps")
        report = json.loads(tare("report", "--frames", "--format", "json", path).stdout)
        (region,) = report["timelines"][0]["regions"]
        self.assertEqual(region["name"], "around")
        self.assertIn(region["total"], range(200001, 201000))
        self.assertIn("'jumped' that a longjmp", "".join(report["notes"]))

    def check_times(self, recording):
        ((begin, end, frame),) = recording.marks.values()
        clock = [int(line) for line in recording.stdout.split()]
        times = [clock[0], begin.position, clock[1], clock[2], end.position, clock[3],
                 frame.position, clock[4]]
        self.assertEqual(times, sorted(times))
        self.assertEqual((begin.name, begin.axis, begin.quality), ("nap", "time", MEASURED))

    def test_times_lie_between_the_programs_own_readings(self):
        self.check_times(self.record("record", "--timeline", MARKED, "timed"))

    @needs_perf
    def test_sampling_brings_the_timeline_along(self):
        self.check_times(self.record("record", "-e", "time", MARKED, "timed"))

    def test_threads_children_and_a_kill_lose_nothing(self):
        pages = self.folder / "pages"
        pages.mkdir()
        recording = self.record("record", "--timeline", MARKED, "spread", status=-9,
                                env={"TMPDIR": str(pages)})
        self.assertCountEqual(
            [Counter(each.name for each in marks) for marks in recording.marks.values()],
            [{"parent": 10000, "fatal": 1, 0: 10000}, {"child": 10000, 0: 10000},
             {"x" * 255: 10000, 0: 10000}])
        for marks in recording.marks.values():
            positions = [each.position for each in marks]
            self.assertEqual(positions, sorted(positions))
        self.assertEqual((len(recording.spaces) - 1, recording.losses), (2, []))
        self.assertEqual(list(pages.iterdir()), [])

    def test_translated_region_is_never_timed(self):
        recording = self.record("record", "--timeline", MARKED, "own-set")
        self.assertEqual((dict(recording.marks), recording.lost(LOST_MARKS)), ({}, 2))
        self.assertIn("left out", recording.stderr)

    def test_region_without_the_event_is_not_shown_as_empty(self):
        recording = self.record("record", *COUNTED, MARKED, "own-set")
        self.assertEqual(dict(recording.marks), {})
        self.assertIn("does not count 'instructions'", recording.stderr)

    def test_spoilt_pages_are_a_loss(self):
        script = (f"'{MARKED}' counted; for page in \"$TARE_TIMELINE_DIRECTORY\"/*; do "
                  "printf '\\377\\377\\377' | dd of=\"$page\" bs=1 seek=$0 conv=notrunc; done")
        for offset in [0, 8, 48, 72]:
            recording = self.record("record", "--timeline", "sh", "-c", script, offset)
            self.assertEqual(dict(recording.marks), {})
            self.assertIn("timeline was lost", recording.stderr)

    def test_program_without_markers_gets_a_hint(self):
        self.assertIn("passed no marker", self.record("record", "--timeline", "true").stderr)

    def test_frame_marker_costs_a_region_nothing(self):
        self.assertEqual(output_of(MARKED, "frame-in-region"), "42\n")

    def test_game_hitches_where_its_source_says(self):
        (marks,) = self.record("record", *COUNTED, HELPERS / "recorded_game").marks.values()
        starts = [each.position for each in marks if each.kind == FRAME]
        self.assertEqual(len(starts), 121)
        slowest = sorted(range(120), key=lambda frame: starts[frame] - starts[frame + 1])
        self.assertEqual(sorted(slowest[:3]), [20, 60, 100])
