"""The slowest frames, and the timeline."""

import json

from report.reporting import ReportCase, build, document, forge, record, report
from support import INCLUDE, SHARED, by_name, column

BEGIN, END, FRAME = 1, 2, 3
UPDATE, PHYSICS, AUDIO = 1, 2, 3
MS = 1000000


def game():
    """Frames of 10, 30 and 10 ms. A second thread's region lasts from 5 to 25 ms."""
    marks = [(1, FRAME, 0, 0), (1, BEGIN, UPDATE, 1), (1, END, UPDATE, 4), (1, FRAME, 0, 10),
             (1, BEGIN, UPDATE, 11), (1, BEGIN, PHYSICS, 12), (1, BEGIN, PHYSICS, 14),
             (1, END, PHYSICS, 20), (1, END, PHYSICS, 32), (1, END, UPDATE, 38), (1, FRAME, 0, 40),
             (1, END, UPDATE, 41), (1, BEGIN, UPDATE, 47), (1, FRAME, 0, 50),
             (2, BEGIN, AUDIO, 5), (2, END, AUDIO, 25)]
    return forge("game.forged", ("run", 4, 0, -1, "time"), ("space", 70, 0, 0),
                 ("thread", 1, 70, "main"), ("thread", 1, 71, "mixer"), ("region", "update"),
                 ("region", "physics"), ("region", 'au"dio'),
                 *(("mark", *mark[:3], mark[3] * MS) for mark in marks), ("end", 50 * MS))


class Frames(ReportCase):
    def test_the_slowest_by_region(self):
        [timeline] = document(game(), "--frames", "-n", "1")["timelines"]
        self.assertEqual([timeline[key] for key in ("frames", "min", "median", "p99", "max")],
                         [3, 10 * MS, 10 * MS, 30 * MS, 30 * MS])
        [frame] = timeline["slowest"]
        self.assertEqual((frame["number"], frame["total"], frame["outside_regions"]),
                         (2, 30 * MS, 3 * MS))
        self.assertEqual([(r["name"], r["calls"], r["total"] / MS, r["self"] / MS)
                          for r in frame["regions"]], [("update", 1, 27, 7), ("physics", 2, 20, 20),
                                                       ('au"dio', 1, 15, 15)])
        self.assertEqual(frame["regions"][0]["mean_per_frame"], (3 + 27 + 3) * MS / 3)
        self.assertRegex(report(game()).stdout,
                         r"Frame 2 took 30.000 ms:\n\n.*\n +27.000 +7.000 +11.000 +1 +update\n")
        self.assert_refuses([game(), "--format", "folded"], "only regions and frames")

    def test_trace_events(self):
        events = json.loads(report(game(), "--format", "timeline").stdout)["traceEvents"]
        tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        slices = sorted((tracks[e["tid"]], e["ts"] / 1000, e["dur"] / 1000, e["name"])
                        for e in events if e["ph"] == "X")
        self.assertEqual(slices, [
            ("frames", 0, 10, "frame"), ("frames", 10, 30, "frame"), ("frames", 40, 10, "frame"),
            ("main", 1, 3, "update"), ("main", 11, 27, "update"), ("main", 12, 20, "physics"),
            ("main", 14, 6, "physics"), ("main", 47, 3, "update"), ("mixer", 5, 20, 'au"dio')])
        self.assertEqual({e["pid"] for e in events}, {70})
        twice = json.loads(report(game(), game(), "--format", "timeline").stdout)["traceEvents"]
        self.assertEqual(len({e["pid"] for e in twice}), 2)

    def test_a_real_program_in_branches(self):
        program = build("frames.c", *INCLUDE, *SHARED, name="frames")
        path = record(program, "--timeline", "-e", "branches")
        [timeline] = document(path)["timelines"]
        self.assertEqual((timeline["axis"], timeline["frames"]), ("branches", 10))
        self.assertEqual(by_name(timeline["regions"])["physics"]["total"], 9 * 100 + 5000)
        [slow] = [frame for frame in timeline["slowest"][:2] if frame["number"] == 7]
        self.assertEqual(column(slow["regions"], "total"), {"physics": 5000, "draw": 300})
        self.assertNotIn(" ms", report(path).stdout)
        self.assertIn("not time", report(path, "--format", "timeline").stdout)
