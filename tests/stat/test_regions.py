"""`tare stat --regions`."""

import json
import os
import shutil
import signal
import subprocess
import unittest

from support import BUILT, TARE, Case, by_name, output_of, rows_of, stat_json, tare, works

PROGRAM = BUILT / "stat/uses_regions"
FLAGS = ["--regions", "--backend", "soft", "-e", "branches"]
AS_NOBODY = ["setpriv", "--reuid=65534"]

needs_root = unittest.skipIf(os.geteuid() or not works(*AS_NOBODY, "true"),
                             "only root can become another user")


class Regions(Case):
    def totals(self, *command, **options):
        report = stat_json(*FLAGS, *command, **options)
        return [(region["name"], region["calls"], region["events"][0]["value"])
                for region in report["regions"]]

    def test_each_region_has_its_calls_and_the_program_has_no_total(self):
        self.assertEqual(self.totals(PROGRAM, "b", "a", "b"), [("b", 6, 6000), ("a", 3, 3000)])
        total = stat_json(*FLAGS, PROGRAM, "a")["events"][0]
        self.assertEqual((total["value"], total["quality"]), (None, "invalid"))
        self.assertIn("--regions", total["reason"])
        self.assertRegex(tare("stat", *FLAGS, PROGRAM, "a").stderr,
                         r"\na +3 +branches +3,000( +1,000){4} +exact\n")

    def test_processes_are_summed(self):
        self.assertEqual(self.totals(PROGRAM, "a", "fork", "b"), [("a", 3, 3000), ("b", 6, 6000)])
        self.assertEqual(self.totals("sh", "-c", '"$0" a; cd /; "$0" a', PROGRAM, cwd=self.folder,
                                     env={"TMPDIR": "."}), [("a", 6, 6000)])

    def test_results_survive_a_kill_and_the_folder_is_removed(self):
        self.assertEqual(self.totals(PROGRAM, "a", "kill", "b", status=-signal.SIGKILL,
                                     env={"TMPDIR": str(self.folder)}), [("a", 3, 3000)])
        self.assertEqual(os.listdir(self.folder), [])

    def rows(self, *command, **options):
        report = stat_json(*FLAGS, *command, **options)
        return " ".join(report["notes"]), {
            region["name"]: (region["calls"], event["value"], event["quality"])
            for region in report["regions"] for event in region["events"]}

    def test_a_call_that_never_ends_is_told_of(self):
        for way in "exit", "_exit", "exec", "kill", "thread":
            with self.subTest(way=way):
                status = -signal.SIGKILL if way == "kill" else 0
                notes, rows = self.rows(PROGRAM, "a", "b", f"end-by-{way}", status=status)
                self.assertEqual(rows, {"a": (3, 3000, "estimated"), "b": (3, 3000, "exact")})
                self.assertIn("left out: 1.", notes)
                _, rows = self.rows(PROGRAM, f"end-by-{way}", status=status)
                self.assertEqual(rows, {"a": (0, None, "invalid")})

    def test_a_child_that_outlives_the_program_marks_the_totals(self):
        reader, writer = os.pipe()
        with open(reader), open(writer):
            _, rows = self.rows(PROGRAM, "a", "leave-child", stdin=reader)
        self.assertEqual(rows, {"a": (3, 3000, "estimated")})

    def test_a_process_without_the_environment_is_counted(self):
        both = {"a": (6, 6000, "exact")}
        self.assertEqual(self.rows("sh", "-c", '"$0" a; env -i "$0" a', PROGRAM), ("", both))
        self.assertEqual(self.rows(PROGRAM, "clearenv", "closefrom", "fork", "a"), ("", both))
        # As sudo does.
        script = '"$0" a; prlimit --locks=unlimited env -i SUDO_USER=root "$0" a'
        self.assertEqual(self.rows("sh", "-c", script, PROGRAM), ("", both))

    def program_for_anyone(self):
        self.folder.chmod(0o755)
        return shutil.copy(PROGRAM, self.folder)

    @needs_root
    def test_a_process_that_gives_up_root_is_counted(self):
        names = [str(number) for number in range(300)]
        for word in "setuid", "chroot":
            with self.subTest(word=word):
                _, rows = self.rows(PROGRAM, "a", word, "fork", "a", *names, cwd=self.folder,
                                    env={"TMPDIR": str(self.folder)})
                self.assertEqual(rows, {"a": (9, 9000, "exact")}
                                 | {name: (6, 6000, "exact") for name in names})
                self.assertEqual(os.listdir(self.folder), [])
        self.assertEqual(self.rows(*AS_NOBODY, self.program_for_anyone(), "a"),
                         ("", {"a": (3, 3000, "exact")}))

    @needs_root
    def test_calls_that_cannot_be_handed_over_spoil_only_their_regions(self):
        script = f'"$0" a b; env -i {" ".join(AS_NOBODY)} "$0" b c'
        notes, rows = self.rows("sh", "-c", script, self.program_for_anyone())
        self.assertEqual(rows, {"a": (3, 3000, "exact"), "b": (3, None, "invalid")})
        self.assertIn("perhaps whole regions", notes)

    def test_no_descriptor_is_left_open(self):
        listing = ["sh", "-c", "ls /proc/$$/fd"]
        self.assertEqual(tare("stat", *FLAGS, *listing).stdout, output_of(*listing))

    def test_a_thousand_names_in_eight_threads_fit_in_40_mb(self):
        path, program = self.folder / "report.json", BUILT / "stat/many_names"
        script = '"$0"; du -sk "$TARE_LEDGER_DIRECTORY" >&2'
        variables = {"TARE_OPTIONS": "backend=soft"}
        for words, more in [
            ([program], {"TARE_REPORT": path}),
            ([TARE, "stat", "--regions", "--format=json", "-o", path, "sh", "-c", script, program], {}),
        ]:
            with self.subTest(words=words), subprocess.Popen(
                    words, env=os.environ | variables | more, stderr=subprocess.PIPE) as process:
                disk_kib = int((process.stderr.read().split() or [0])[0])
                resident_kib = os.wait4(process.pid, 0)[2].ru_maxrss
                self.assertLess(max(disk_kib, resident_kib) * 1024, 40_000_000)
                regions = json.loads(path.read_text())["regions"]
                self.assertEqual(len(regions), 1000)
                for region in regions:
                    event = by_name(region["events"])["branches"]
                    self.assertEqual(
                        [event[key] for key in ("value", "min", "median", "p99", "max", "quality")],
                        [8 * sum(n * n for n in range(1, 21)), 1, 100, 400, 400, "exact"])

    def test_reproducible_fixes_the_environment_and_addresses(self):
        def describe(**variables):
            return tare("stat", *FLAGS, "--reproducible", "sh", "-c",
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
        rows = rows_of(tare("stat", *FLAGS, "--format=csv", PROGRAM, *names).stderr)
        self.assertEqual([row["total"] for row in rows], ["3000"] * len(names))
        self.assertEqual([rows[i]["region"] for i in [0, 1, 3, 5]],
                         ['a,"b"', "line\nbreak", "é", "'=1+1"])
        self.assertNotIn("\x1b", tare("stat", *FLAGS, PROGRAM, *names).stderr)

    def test_without_flags_the_environment_decides(self):
        report = stat_json("--regions", PROGRAM, "a", env={"TARE_EVENTS": "calls"})
        self.assertEqual(list(by_name(report["regions"][0]["events"])), ["calls"])
        self.assertNotIn("TARE_OPTIONS=", tare("stat", "--regions", "env").stdout)

    def test_no_region_is_said_so(self):
        self.assertIn("No region was entered", tare("stat", *FLAGS, "true").stderr)
        report = stat_json(*FLAGS, "true")
        self.assertEqual(report["regions"], [])
        self.assertIn("No region was entered", report["notes"][0])

    def test_lost_or_damaged_results_are_not_shown_as_whole(self):
        for script, message in [
            ('trap "" XFSZ; ulimit -f 0; "$0" a', "disk was full"),
            ('head -c 99999 /dev/zero | tr "\\0" x >"$TARE_LEDGER_DIRECTORY/f"', "damaged"),
            ('mkfifo "$TARE_LEDGER_DIRECTORY/f"', "lost"),
            ('rm -r "$TARE_LEDGER_DIRECTORY"', "cannot read"),
        ]:
            result = tare("stat", *FLAGS, "sh", "-c", f'"$0" a; {script}', PROGRAM,
                          env={"TMPDIR": str(self.folder)})
            self.assertEqual(result.returncode, 125)
            self.assertIn(message, result.stderr)
            self.assertNotIn("3,000", result.stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_mistakes_are_found_before_the_run(self):
        self.assert_fails(["stat", "--regions", "-e", "brnches", "echo"], 125, "'branches'?")
        self.assert_fails(["stat", *FLAGS, "echo"], 125, "TMPDIR", env={"TMPDIR": "/nonexistent"})
