"""`tare stat --regions`."""

import os
import signal
import unittest

from command import HELPERS, Case, by_name, rows_of, run

PROGRAM = HELPERS / "uses_regions"
FLAGS = ["--regions", "--backend", "soft", "-e", "branches"]


class Regions(Case):
    def totals(self, *command, **options):
        report = self.stat(*FLAGS, *command, **options)
        return [(region["name"], region["calls"], region["events"][0]["value"])
                for region in report["regions"]]

    def test_each_region_has_its_calls_and_the_program_has_no_total(self):
        self.assertEqual(self.totals(PROGRAM, "b", "a", "b"), [("b", 6, 6000), ("a", 3, 3000)])
        total = self.stat(*FLAGS, PROGRAM, "a")["events"][0]
        self.assertEqual((total["value"], total["quality"]), (None, "invalid"))
        self.assertIn("--regions", total["reason"])
        self.assertRegex(run("stat", *FLAGS, PROGRAM, "a").stderr,
                         r"\na +3 +branches +3,000( +1,000){4} +exact\n")

    def test_processes_are_summed(self):
        self.assertEqual(self.totals(PROGRAM, "a", "fork", "b"), [("a", 3, 3000), ("b", 6, 6000)])
        self.assertEqual(self.totals("sh", "-c", '"$0" a; cd /; "$0" a', PROGRAM, cwd=self.folder,
                                     env={"TMPDIR": "."}), [("a", 6, 6000)])

    def test_results_survive_a_kill_and_the_folder_is_removed(self):
        self.assertEqual(self.totals(PROGRAM, "a", "kill", "b", status=-signal.SIGKILL,
                                     env={"TMPDIR": str(self.folder)}), [("a", 3, 3000)])
        self.assertEqual(os.listdir(self.folder), [])

    def test_reproducible_fixes_the_environment_and_addresses(self):
        def describe(**variables):
            return run("stat", *FLAGS, "--reproducible", "sh", "-c",
                       'echo "$PADDING"; grep stack /proc/self/maps', env=variables)

        self.assertEqual(self.totals("--reproducible", PROGRAM, "a"), [("a", 3, 3000)])
        first, second = describe(PADDING="x"), describe(PADDING="x" * 5000)
        if "addresses may vary" in first.stderr:
            self.skipTest("personality() is refused here")
        self.assertRegex(first.stdout, r"^\n.*\[stack]")
        self.assertEqual(first.stdout, second.stdout)
        self.assert_fails(["stat", *FLAGS, "--reproducible=x86-64-v2", PROGRAM], 125, "CPU level")

    def test_many_regions(self):
        names = [str(number) for number in range(2000)]
        self.assertEqual(self.totals(PROGRAM, *names), [(name, 3, 3000) for name in names])

    def test_awkward_names(self):
        names = [b'a,"b"', b"line\nbreak", b"\xff\\", "é".encode(), b"\x1b[2J", b"=1+1"]
        shown = [name.decode(errors="replace") for name in names]
        self.assertEqual([name for name, _, _ in self.totals(PROGRAM, *names)], shown)
        rows = rows_of(run("stat", *FLAGS, "--format=csv", PROGRAM, *names).stderr)
        self.assertEqual([row["total"] for row in rows], ["3000"] * len(names))
        self.assertEqual([rows[i]["region"] for i in [0, 1, 3, 5]],
                         ['a,"b"', "line\nbreak", "é", "'=1+1"])
        self.assertNotIn("\x1b", run("stat", *FLAGS, PROGRAM, *names).stderr)

    def test_without_flags_the_environment_decides(self):
        report = self.stat("--regions", PROGRAM, "a", env={"TARE_EVENTS": "calls"})
        self.assertEqual(list(by_name(report["regions"][0]["events"])), ["calls"])
        self.assertNotIn("TARE_OPTIONS=", run("stat", "--regions", "env").stdout)

    def test_no_region_is_said_so(self):
        self.assertIn("No region was entered", run("stat", *FLAGS, "true").stderr)
        report = self.stat(*FLAGS, "true")
        self.assertEqual(report["regions"], [])
        self.assertIn("No region was entered", report["notes"][0])

    def test_lost_or_damaged_results_are_not_shown_as_whole(self):
        for script, message in [
            ('trap "" XFSZ; ulimit -f 0; "$0" a', "disk was full"),
            ('head -c 99999 /dev/zero | tr "\\0" x >"$TARE_LEDGER_DIRECTORY/f"', "damaged"),
            ('mkfifo "$TARE_LEDGER_DIRECTORY/f"', "lost"),
            ('rm -r "$TARE_LEDGER_DIRECTORY"', "cannot read"),
        ]:
            result = run("stat", *FLAGS, "sh", "-c", f'"$0" a; {script}', PROGRAM,
                         env={"TMPDIR": str(self.folder)})
            self.assertEqual(result.returncode, 125)
            self.assertIn(message, result.stderr)
            self.assertNotIn("3,000", result.stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_mistakes_are_found_before_the_run(self):
        self.assert_fails(["stat", "--regions", "-e", "brnches", "echo"], 125, "'branches'?")
        self.assert_fails(["stat", *FLAGS, "echo"], 125, "TMPDIR", env={"TMPDIR": "/nonexistent"})


if __name__ == "__main__":
    unittest.main()
