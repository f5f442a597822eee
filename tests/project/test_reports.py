"""Reads the reports that $TARE_REPORT asks for with Python's own JSON and CSV parsers."""

import csv
import json

from project.products import HERE
from support import INCLUDE, SHARED, Case, output_of, run

AWKWARD = ['say "hi"', "a,b;c", "back\\slash", "two\nlines", "tab\t\x1b[31m", "größe→😀", "n" * 255]
EVENTS = "branches,taken-branches"


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.program = self.folder / "program"
        run("cc", "-O2", *INCLUDE, HERE / "named_regions.c", *SHARED, "-o", self.program)

    def report(self, file, names, events=EVENTS):
        path = self.folder / file
        output = output_of(self.program, *names, env={
            "TARE_REPORT": path, "TARE_EVENTS": events, "TARE_OPTIONS": "backend=soft"})
        self.assertEqual(output, "")
        return path

    def regions(self, names, events=EVENTS):
        return json.loads(self.report("report.json", names, events).read_bytes())["regions"]

    def rows(self, names, events=EVENTS):
        with self.report("report.csv", names, events).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def test_json_has_the_documented_fields(self):
        report = json.loads(self.report("report.json", ["loop"]).read_bytes())
        (region,) = report.pop("regions")
        self.assertEqual(report, {"format": "tare-regions", "version": 1, "backend": "soft"})
        self.assertEqual((region["name"], region["backend"], region["calls"]), ("loop", "soft", 3))
        self.assertEqual(region["events"][0], {
            "name": "branches", "value": 60, "quality": "exact", "min": 10, "median": 20,
            "p99": 30, "max": 30, "median_quality": "exact", "p99_quality": "exact",
        })
        self.assertEqual(
            region["ratios"], [{"name": "taken-rate", "value": 57 / 60, "quality": "exact"}]
        )

    def test_csv_has_a_row_for_each_event_and_ratio(self):
        self.assertEqual(self.report("report.csv", ["loop"]).read_text().splitlines(), [
            "region,calls,event,total,min,median,p99,max,quality,median_quality,p99_quality,reason",
            "loop,3,branches,60,10,20,30,30,exact,exact,exact,",
            "loop,3,taken-branches,57,9,19,29,29,exact,exact,exact,",
            "loop,3,taken-rate,0.950000,,,,,exact,,,",
        ])

    def test_text_is_a_table(self):
        lines = [line.split() for line in self.report("report", ["loop"]).read_text().splitlines()]
        self.assertEqual(lines[0], "region calls event total min median p99 max quality".split())
        self.assertEqual(lines[1], "loop 3 branches 60 10 20 30 30 exact".split())
        self.assertEqual(lines[3], "taken-rate 95.00% exact".split())

    def test_awkward_names_survive_json_and_csv(self):
        names = [name.encode() for name in AWKWARD] + [b"bad\xff"]
        expected = [*AWKWARD, "bad\ufffd"]
        self.assertEqual([region["name"] for region in self.regions(names)], expected)
        self.assertEqual([row["region"] for row in self.rows(names, "branches")], expected)

    def test_spreadsheets_get_no_formula(self):
        self.assertEqual(self.rows(["=1+1"])[0]["region"], "'=1+1")

    def test_text_shows_control_characters_harmlessly(self):
        text = self.report("report.txt", ["two\nlines\x1b"]).read_text()
        self.assertIn("two\\x0alines\\x1b", text)

    def test_what_was_not_counted_is_never_a_number(self):
        time = self.regions(["loop"], "branches,time")[0]["events"][1]
        self.assertEqual((time["value"], time["max"], time["quality"]), (None, None, "invalid"))
        self.assertIn("separate run", time["reason"])
        row = self.rows(["loop"], "branches,time")[1]
        self.assertEqual((row["total"], row["quality"], row["reason"]), ("", "invalid", time["reason"]))

    def test_overlong_name_is_reported_as_invalid(self):
        (region,) = self.regions(["n" * 256])
        self.assertIn("over 255 bytes", region["events"][0]["reason"])

    def test_each_process_has_its_own_report_if_the_path_says_so(self):
        self.report("report-%p.json", ["parent"])
        reports = [json.loads(path.read_bytes()) for path in self.folder.glob("report-*.json")]
        used = [[r["name"] for r in report["regions"] if r["calls"]] for report in reports]
        self.assertEqual(sorted(used), [["child"], ["parent"]])

    def test_bad_events_leave_the_error_in_the_report(self):
        text = self.report("report.txt", ["loop"], "brunches").read_text()
        self.assertIn("did you mean 'branches'", text)
