"""Runs `tare explain` for the tests beside this file."""

import json

from support import Case, tare


class ExplainCase(Case):
    def explain(self, cpu, text):
        paste = text.encode() if isinstance(text, str) else text
        result = tare("explain", "--cpu", cpu, "--format", "json", input=paste, encoding=None)
        self.assertIn(result.returncode, (0, 1, 3), result.stderr)
        report = json.loads(result.stdout)
        report["mistakes"] = [each for each in report["findings"] if each["severity"] != "note"]
        self.assertEqual(report["verdict"] == "mistaken", bool(report["mistakes"]))
        self.assertEqual(result.returncode,
                         {"sound": 0, "mistaken": 1, "incomplete": 3}[report["verdict"]])
        return report

    def assert_clean(self, cpu, text):
        report = self.explain(cpu, text)
        self.assertEqual(report["mistakes"], [])
        self.assertEqual([each for each in report["findings"] if each["unchecked"]
                          and "cannot work out" not in each["message"]], [])
        return report

    def assert_finds(self, cpu, text, severity, line, msr, *words):
        """That is the only mistake, or for a note there is none."""
        report = self.explain(cpu, text)
        found = [each for each in report["findings"]
                 if (each["severity"], each["line"], each["msr"]) == (severity, line, msr)
                 and all(word in each["message"] for word in words)]
        self.assertEqual(len(found), 1, report["findings"])
        self.assertEqual(report["mistakes"], [] if severity == "note" else found)
