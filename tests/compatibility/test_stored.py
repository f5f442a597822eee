"""Today's tare opens what each release wrote. The numbers follow from the programs in subjects/."""

import gzip
import json
from pathlib import Path

from compatibility import subjects
from support import TARE, Case, column, run

STORED = Path(__file__).resolve().parent / "stored"

# calls.S, by function: `outer` runs 3 times, and `spin` 6.
INSTRUCTIONS = {"_start": 1 + 3 * 3 + 3, "outer": 3 * 3, "spin": 6 * (1 + 2 * 1000 + 1)}
BRANCHES = {"_start": 3 * 2, "outer": 3 * 3, "spin": 6 * (1000 + 1)}
TAKEN = {"_start": 3 + 2, "outer": 3 * 3, "spin": 6 * (999 + 1)}
TOTALS = {"instructions": sum(INSTRUCTIONS.values()), "branches": sum(BRANCHES.values())}
# regions.c
PASSES = [100, 200, 300, 400]
STEPS = [1 + 2 * passes for passes in PASSES]
STEP_TOTALS = {"instructions": sum(STEPS), "branches": sum(PASSES)}


def values(events):
    return {event["name"]: event["value"] for event in events}


class Stored(Case):
    def each(self, pattern):
        """The files of that name, from every release that wrote one."""
        paths = sorted(STORED.glob(f"*/{pattern}"))
        self.assertTrue(paths)
        return paths

    def tare(self, command, *words):
        run(TARE, command, "--format", "json", "-o", "out.json", *words, cwd=self.folder)
        return json.loads((self.folder / "out.json").read_text())


class Results(Stored):
    def compare(self, old, new):
        return self.tare("compare", "--strict", "-e", "instructions", old, new)["comparisons"]

    def test_counts_are_summed_and_compared_with_todays(self):
        subjects.build_calls(self.folder)
        self.tare("stat", "--backend", "soft", "./calls")
        today = (self.folder / "out.json").rename(self.folder / "today.json")
        for name in "stat.json", "stat-repeats.json", "stat-threads.json":
            for path in self.each(name):
                with self.subTest(path=path):
                    self.assertEqual(values(self.tare("report", path, path)["events"]),
                                     {name: 2 * total for name, total in TOTALS.items()})
                    (row,) = self.compare(path, today)
                    self.assertEqual((row["old"], row["verdict"]), (TOTALS["instructions"], "same"))

    def test_regions_from_the_command_and_the_library(self):
        for path in self.each("*regions.json"):
            with self.subTest(path=path):
                (region,) = self.tare("report", path)["regions"]
                self.assertEqual((region["name"], region["calls"]), ("step", len(STEPS)))
                self.assertEqual(values(region["events"]), STEP_TOTALS)
                self.assertEqual([row["old"] for row in self.compare(path, path)], [sum(STEPS)])

    def test_benchmarks(self):
        self.tare("bench", "--backend=soft", "--budget=10ms", "--name=nops", "--asm", "nop; nop")
        today = (self.folder / "out.json").rename(self.folder / "today.json")
        for path in self.each("bench.json"):
            (row,) = self.compare(path, today)
            self.assertEqual((row["old"], row["new"], row["verdict"]), (3, 2, "faster"))


class Recordings(Stored):
    def setUp(self):
        super().setUp()
        subjects.build_calls(self.folder)

    def reports(self, name, *words):
        reports = [self.tare("report", "--symbols", "calls", *words, p) for p in self.each(name)]
        self.assertTrue(all(report.get("is_whole", True) for report in reports))
        return reports

    def test_exact_profile(self):
        for report in self.reports("exact.rec"):
            self.assertEqual(values(report["events"]), TOTALS)
            self.assertEqual(column(report["functions"], "self"), INSTRUCTIONS)
        for report in self.reports("exact.rec", "-e", "branches"):
            self.assertEqual(column(report["functions"], "self"), BRANCHES)

    def test_call_paths(self):
        for report in self.reports("paths.rec"):
            self.assertEqual(column(report["functions"], "calls"),
                             {"_start": 0, "outer": 3, "spin": 6})
            self.assertEqual(column(report["functions"], "total"), {
                "_start": TOTALS["instructions"], "spin": INSTRUCTIONS["spin"],
                "outer": INSTRUCTIONS["outer"] + INSTRUCTIONS["spin"]})

    def test_samples(self):
        for report in self.reports("sampled.rec"):
            self.assertEqual(report["samples"], TOTALS["instructions"] // 100)
            self.assertEqual(column(report["functions"], "total")["_start"],
                             100 * report["samples"])

    def test_trace(self):
        for report in self.reports("trace.rec"):
            self.assertEqual(column(report["functions"], "self"), TAKEN)

    def test_last_branches_as_a_recording_and_as_raw_records(self):
        raw = [self.tare("report", "--list", "--binary", "calls", p) for p in self.each("ring.bts")]
        for listing in self.reports("ring.rec", "--list") + raw:
            self.assertEqual([branch["to_name"].split("+")[0] for branch in listing["branches"]],
                             ["spin"] * 8 + ["outer", "_start"])

    def test_region_that_the_library_recorded(self):
        for report in self.reports("region.rec"):
            self.assertEqual(values(report["columns"]), STEP_TOTALS)

    def test_frames(self):
        for report in self.reports("frames.rec", "--frames"):
            self.assertEqual([frame["total"] for frame in report["timelines"][0]["slowest"]],
                             STEPS[::-1])


class SharedMemory(Stored):
    """The program is a copy of files, so the command finds what an older library would have left."""

    def program(self, stored, variable):
        pages = self.folder / stored.parent.name
        pages.mkdir()
        for path in stored.iterdir():
            (pages / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        return "sh", "-c", f'cp "$0"/* "${variable}"', pages

    def test_ledger(self):
        for stored in self.each("ledger"):
            (region,) = self.tare("stat", "--regions", "--backend=soft", "-e", "instructions,branches",
                                  *self.program(stored, "TARE_LEDGER_DIRECTORY"))["regions"]
            self.assertEqual(values(region["events"]), STEP_TOTALS)
            self.assertEqual([region["events"][0][key] for key in ("min", "median", "max")],
                             [STEPS[0], STEPS[1], STEPS[3]])

    def test_timeline(self):
        for stored in self.each("timeline"):
            run(TARE, "record", "--timeline", "--options", "backend=soft", "-e", "instructions",
                *self.program(stored, "TARE_TIMELINE_DIRECTORY"), cwd=self.folder)
            (timeline,) = self.tare("report", "--frames")["timelines"]
            self.assertEqual([frame["total"] for frame in timeline["slowest"]], STEPS[::-1])
