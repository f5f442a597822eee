"""Many recordings, or many results of `tare stat`, as one."""

import json
import os
from pathlib import Path

from report.reporting import KNOWN_SUM, ReportCase, document, known, record, report
from support import TARE, by_name, column, needs, run

LONGER = "-DPASSES=2000"


def spread(item):
    return item["min"], item["mean"], item["max"]


def result(name, events, regions=None, encoding="utf-8"):
    def listed(values):
        return [{"name": event, "value": value, "quality": "invalid" if value is None else "exact",
                 "reason": "no PMU" * (value is None)} for event, value in values.items()]

    made = {"format": "tare-stat", "version": 1, "backend": "soft", "events": listed(events)}
    if regions:
        made["regions"] = [{"name": region, "calls": 2, "events": listed(values)}
                           for region, values in regions.items()]
    Path(name).write_text(json.dumps(made, indent=1), encoding=encoding, newline="\r\n")
    return name


class Recordings(ReportCase):
    @needs("mpirun.openmpi")
    def test_two_ranks_under_mpirun(self):
        command = [TARE, "record", "--backend", "soft", "-g", "-o", "job.%r.out", "--"]
        run("mpirun.openmpi", *["--allow-run-as-root"] * (os.geteuid() == 0),
            "--oversubscribe", "--host", "localhost:2", "--mca", "btl", "self,vader", "--mca",
            "oob_tcp_if_include", "lo", "-n", "1", *command, known(), ":", "-n", "1", *command,
            known(LONGER))
        merged = document("job.1.out", "job.0.out")
        self.assertEqual([rank["rank"] for rank in merged["ranks"]], [1, 0])
        self.assertEqual(spread(merged["events"][0]),
                         (KNOWN_SUM, KNOWN_SUM + 2625, KNOWN_SUM + 5250))
        self.assertRegex(report("job.0.out", "job.1.out").stdout,
                         r"16,048 +instructions +exact +5,399 +8,024 +10,649 +rank 1\n")

    def test_a_function_that_one_rank_never_ran(self):
        whole, part = (record(known(), "--function", *names, command="trace")
                       for names in (["looper", "--function", "pong"], ["looper"]))
        for files, at in ([whole, part, whole], 1), ([part, whole, whole], 0):
            functions = by_name(document(*files)["functions"])
            self.assertEqual((spread(functions["pong"]), functions["pong"]["min_at"]),
                             ((0, 4, 6), at))
            self.assertEqual(spread(functions["looper"]), (1750, 1750, 1750))

    def test_events_are_matched_by_name(self):
        files = [
            record(known(), "-g", "-e", events)
            for events in ("instructions,calls", "calls,instructions")
        ]
        looper = by_name(document(*files)["functions"])["looper"]
        self.assertEqual((looper["self_values"], looper["total"], looper["calls"]),
                         ([10504, 0], 10504, 2))
        self.assertEqual(document("--diff", *files)["differences"], [])
        self.assert_refuses([files[0], record(known())], "different events")


class Results(ReportCase):
    def test_of_real_runs(self):
        for name, flags in ("a.json", []), ("b.json", [LONGER]):
            run(TARE, "stat", "--backend", "soft", "-r", "2",
                "-e", "instructions,branches,taken-branches", "--format", "json", "-o", name,
                known(*flags))
        merged = document("a.json", "b.json")
        self.assertEqual(merged["events"][0]["value"], 2 * KNOWN_SUM + 5250)
        self.assertEqual(spread(merged["events"][0]),
                         (KNOWN_SUM, KNOWN_SUM + 2625, KNOWN_SUM + 5250))
        self.assertEqual([ratio["name"] for ratio in merged["ratios"]], ["taken-rate"])
        self.assertRegex(report("--diff", "a.json", "b.json").stdout, r"5,399 +10,649 +\+5,250")
        self.assert_refuses(["a.json", record(known())], "only one is a recording")
        self.assert_refuses(["a.json", "--format", "folded"], "tare record")

    def test_what_one_rank_did_not_count_has_no_sum(self):
        events = by_name(document(result("a.json", {"cycles": 5, "time": -3, "loads": 1}),
                                  result("b.json", {"cycles": None, "time": -7}))["events"])
        self.assertEqual((events["time"]["value"], *spread(events["time"])), (-10, -7, -5, -3))
        for name, reason in ("cycles", "no PMU"), ("loads", "not asked for"):
            self.assertEqual((events[name]["value"], events[name]["min"]), (None, None))
            self.assertRegex(events[name]["reason"], "b.json.*" + reason)
        self.assertRegex(report("a.json", "b.json").stdout, "not counted +cycles")

    def test_regions(self):
        files = [result("a.json", {}, {"solve": {"loads": 10}}),
                 result("b.json", {}, {"write": {"loads": 6}, "solve": {"loads": 30}})]
        regions = by_name(document(*files)["regions"])
        self.assertEqual(column(regions.values(), "calls"), {"solve": 4, "write": 2})
        self.assertEqual(spread(regions["solve"]["events"][0]), (10, 20, 30))
        self.assertEqual(spread(regions["write"]["events"][0]), (0, 3, 6))
        self.assertRegex(report(*files).stdout, r"Region 'solve', 4 calls:\n\n.*\n +40 +loads")

    def test_as_windows_saves_them(self):
        files = [result(f"{encoding}.json", {"loads": 7}, encoding=encoding)
                 for encoding in ("utf-8-sig", "utf-16")]
        self.assertEqual(document(*files)["events"][0]["value"], 14)

    def test_other_json_is_refused(self):
        for text, message in [('{"format": "tare-list"}', "not from 'tare stat'"),
                              ('{"format": "tare-stat", "version": 2}', "later version"),
                              ('{"format": "tare-stat", "regions": [{"name": "r", "calls": 1, '
                               '"events": []}]}', "damaged"),
                              ('{"format": "tare-stat", "events": [{"name": "a", "value": "1"}]}',
                               "damaged"), ('{\n"format": ', "stops at line 2"),
                              ('{"a": ' + "[" * 100000, "not valid JSON")]:
            Path("other.json").write_text(text)
            self.assert_refuses(["other.json"], message)
