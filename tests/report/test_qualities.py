"""An estimate stays one in every view and export."""

import unittest

from report.reporting import ReportCase, build, document, forge, known, record, report, trace
from report.test_forged import AT, TRACE, start
from support import TARE, column, run

EVENTS = ["-e", "branches,instructions"]


def unknown():
    program = build("unknown.S")
    if run(program, status=None).returncode:
        raise unittest.SkipTest("this CPU has MPX turned on, and so refuses the instruction")
    return program


class UnknownInstruction(ReportCase):
    def test_the_profile(self):
        path = record(unknown(), *EVENTS)
        for words in [[path], [record(known(), *EVENTS), path]]:
            for key in "events", "columns":
                self.assertEqual(column(document(*words)[key], "quality"),
                                 {"branches": "estimated", "instructions": "exact"})
        text = report(path).stdout
        self.assertIn("by own branches (estimated)", text)
        self.assertNotIn("Exact profile", text)
        self.assertRegex(report(path, "--format", "callgrind").stdout, "branches.*: estimated")

    def test_branches_and_calls_of_a_profile_of_instructions_alone(self):
        self.assertIn("not seen as one", report(record(unknown(), "-e", "instructions")).stdout)

    def test_a_thread_of_a_trace(self):
        path = trace(unknown())
        (total,) = document(path, "--thread", str(document(path)["threads"][0]["tid"]))["events"]
        self.assertEqual((total["value"], total["quality"]), (999, "estimated"))
        self.assertIn("decoder", total["reason"])

    def test_exports_that_have_no_place_for_it(self):
        for words in [["--list"], *(["--format", kind, "-o", "out"]
                                    for kind in ["folded", "brstack", "bolt", "bts", "html"])]:
            self.assertIn("counts are estimated", report(trace(unknown()), *words).stderr)
            self.assertNotIn("estimated", report(trace(known()), *words).stderr)

    def test_a_difference_whichever_side_it_is_on(self):
        paths = [record(unknown(), *EVENTS), record(known(), *EVENTS)]
        for pair in paths, paths[::-1]:
            text = report("--diff", *pair).stdout
            self.assertEqual((text.count("branches (estimated)"), text.count("branches (exact)")),
                             (2, 0))

    def test_a_benchmark_and_its_comparison(self):
        run(TARE, "bench", "--budget", "1ms", "--backend", "soft", "-e", "branches", "-o", "b.json",
            "--", unknown())
        result = run(TARE, "compare", "--strict", "-e", "branches", "b.json", "b.json", status=1)
        self.assertRegex(result.stdout, "(?s)~1,?000 .*inconclusive.*decoder")


class Losses(ReportCase):
    def test_a_trace_with_a_gap(self):
        again = ("branch", 1, AT["looper"] + 0xf, AT["looper"] + 5, 0)
        for loss, quality in [([], "measured"), ([("loss", 1, 2, 0)], "estimated"),
                              ([("loss", 1, 4, 1)], "estimated")]:
            path = forge("gap.forged", *start(TRACE, 0, "taken-branches"), again, *loss, ("end", 1))
            for words in [], ["--thread", "7"]:
                reported = document(path, *words)
                self.assertEqual([reported[key][0]["quality"] for key in ("events", "columns")],
                                 [quality] * 2)
