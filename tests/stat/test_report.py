"""The numbers and formats of `tare stat`."""

import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from support import (TARE, Case, by_name, needs_perf, on_stand_in, output_of, rows_of, stat_json,
                     tare, works)

SOFT = ["--backend", "soft", "-e", "instructions"]
TOUCH = """
import mmap, sys
pages = mmap.mmap(-1, 4096 * 5001, mmap.MAP_PRIVATE)
pages.madvise(mmap.MADV_NOHUGEPAGE)
for page in range(int(sys.argv[1])):
    pages[4096 * page] = 1
"""
ONE_THREAD = "import threading; threading.Thread(target=int).start()"


class Formats(Case):
    def test_json(self):
        report = stat_json("-e", "time", "-etsc", "true", b'\xff"\n', "é")
        events = report.pop("events")
        self.assertIn(f": {report.pop('cpu')}", Path("/proc/cpuinfo").read_text())
        self.assertEqual(report, {
            "host": os.uname().nodename, "rank": None, "reproducible": False, "cpu_level": "host",
            "format": "tare-stat", "version": 1, "backend": "clock", "exit_status": 0,
            "signal": None, "command": ["true", '\ufffd"\n', "é"], "ratios": [], "notes": []})
        self.assertEqual([(event["name"], event["quality"]) for event in events],
                         [("time", "measured"), ("tsc", "measured")])

    def test_what_was_not_counted_is_never_0(self):
        words = [*SOFT, "-e", "time", "true"]
        time = stat_json(*words)["events"][1]
        self.assertEqual((time["value"], time["quality"]), (None, "invalid"))
        self.assertRegex(tare("stat", *words).stderr,
                         r"(?s)not counted +time +invalid \[1\].*\[1\] "
                         + re.escape(time["reason"]))
        self.assertIn("\n<not counted>,ns,time,0,100.00,,\n", tare("stat", "-x,", *words).stderr)
        row = rows_of(tare("stat", "--format=csv", *words).stderr)[1]
        self.assertEqual((row["value"], row["reason"]), ("", time["reason"]))

    def test_flags_come_on_top_of_the_environment(self):
        environment = {"TARE_EVENTS": "branches", "TARE_OPTIONS": "backend=clock"}
        self.assert_fails(["stat", "true"], 125, "clock backend", env=environment)
        report = stat_json("--backend=soft", "true", env=environment)
        self.assertEqual(list(by_name(report["events"])), ["branches"])

    def test_a_file_is_replaced_only_by_a_whole_report(self):
        path = self.write("report", b"old")
        result = tare("stat", "-e", "time", "-I1", "-o", path, "cat", path)
        self.assertEqual((result.stdout, result.stderr), ("old", ""))
        self.assertIn("Counts for", path.read_text())
        self.assertEqual(os.listdir(self.folder), ["report"])

    def test_a_report_that_cannot_be_written_is_not_lost(self):
        (self.folder / "gone").mkdir()
        for path, command in [("/dev/full", ["true"]), ("gone/report", ["rmdir", "gone"])]:
            result = tare("stat", "-e", "time", "-o", path, *command, cwd=self.folder)
            self.assertEqual(result.returncode, 125)
            self.assertRegex(result.stderr, r"(?s)\d +time +measured.*cannot write")
        self.assertEqual(tare("stat", "true", preexec_fn=lambda: os.close(2)).returncode, 125)


class Series(Case):
    def test_repeats_give_the_mean_and_the_spread(self):
        report = stat_json("-e", "time", "-r", "5", "sh", "-c", "echo >>runs", cwd=self.folder)
        time = report["events"][0]
        values = time["values"]
        self.assertEqual((report["runs"], len(values)), (5, 5))
        self.assertEqual((self.folder / "runs").read_text(), "\n" * 5)
        self.assertEqual((time["min"], time["max"]), (min(values), max(values)))
        self.assertEqual(time["value"], round(statistics.mean(values)))
        self.assertAlmostEqual(time["stddev"], statistics.stdev(values), 2)
        self.assertIn("the mean of 2 runs", tare("stat", "-etime", "-r2", "true").stderr)
        row = rows_of(tare("stat", "-etime", "-r2", "--format=csv", "true").stderr)[0]
        self.assertEqual(int(row["value"]), (int(row["min"]) + int(row["max"]) + 1) // 2)

    def test_a_later_success_does_not_hide_a_failure(self):
        stat_json("-etime", "-r2", "sh", "-c", "test -e ran || { >ran; exit 3; }", status=3,
                  cwd=self.folder)

    def test_intervals_add_up_to_the_total(self):
        for flags in [["-e", "time"], SOFT]:
            report = stat_json(*flags, "-I", "10", "sleep", "0.3")
            ends = [interval["time_ns"] for interval in report["intervals"]]
            self.assertGreater(len(ends), 1)
            self.assertEqual(ends, sorted(ends))
            self.assertEqual(sum(part["events"][0]["value"] for part in report["intervals"]),
                             report["events"][0]["value"])
        result = tare("stat", "-etime", "-I10", "--format=csv", "sleep", ".1")
        *parts, total = rows_of(result.stderr)
        self.assertEqual(sum(int(row["value"]) for row in parts), int(total["value"]))

    def test_intervals_are_shown_while_the_program_runs(self):
        for flags in [[], ["-x,"], ["--format=csv"]]:
            with subprocess.Popen([TARE, "stat", "-etime", "-I10", *flags, "cat"],
                                  stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
                self.assertIn(b"time", process.stderr.readline())
                process.communicate()


@needs_perf
class KernelEvents(Case):
    def faults(self, pages):
        report = stat_json("-e", "page-faults", "sh", "-c", '"$@"; true', "sh", sys.executable,
                           "-Sc", TOUCH, pages)
        return report["events"][0]["value"]

    def test_a_childs_page_faults_are_counted(self):
        self.assertAlmostEqual(self.faults("5000") - self.faults("0000"), 5000, delta=100)

    def test_context_switches_need_no_privilege(self):
        self.folder.chmod(0o755)
        copy = shutil.copy(TARE, self.folder)
        drop = None if os.geteuid() else lambda: os.setuid(65534)
        report = stat_json("-e", "cs,faults", "sleep", "0.05", program=copy, preexec_fn=drop)
        self.assertTrue(all(event["value"] > 0 for event in report["events"]))

    def test_the_columns_are_perfs(self):
        if not works("perf", "stat", "true"):
            self.skipTest("perf is missing")

        def shapes(program, flags):
            text = tare("stat", "-x;", "-e", "task-clock,page-faults,duration_time", *flags,
                        "sleep", "0.01", program=program, env={"LC_ALL": "C"}).stderr
            rows = [line.replace(":u", "").split(";") for line in text.splitlines()]
            # The last two columns are a metric, which each tool chooses for itself.
            return [[re.sub(r"\d", "0", re.sub(r"^ *\d+", "N", cell)) for cell in row[:-2]]
                    for row in rows]

        for flags in [[], ["-r", "2"], ["-I", "60000"]]:
            self.assertEqual(shapes(TARE, flags), shapes("perf", flags))


class StandInPmu(Case):
    def event(self, name, machine, counts):
        event = stat_json("-e", name, "true", **on_stand_in(machine, counts))["events"][0]
        return event["value"], event["quality"]

    def test_qualities(self):
        ms = "000000"
        for name, machine, counts, expected in [
            ("cycles", "", "1000 8 8", (1000, "measured")),
            ("cycles", "", "1000 8 2", (4000, "estimated")),
            ("cycles", "lent-pmu", "1000 8 8", (1000, "measured")),
            ("cycles", "no-exclusion", "1000 8 8", (1000, "measured")),
            ("r1", "", "0 8 8", (0, "measured")),
            ("r1", "guest", "0 8 8", (0, "estimated")),
            ("r1", "guest", "5 8 8", (5, "measured")),
            ("cache-misses", "guest", "0 8 8", (0, "measured")),
            ("cycles", "guest", "0 8 8", (None, "invalid")),
            ("cycles", "", "0 8 0", (None, "invalid")),
            ("cycles", "", "0 0 0", (None, "invalid")),
            ("cycles", "hybrid", f"300 8{ms} 2{ms} 400 8{ms} 6{ms}", (700, "measured")),
            ("cycles", "hybrid", f"300 8{ms} 2{ms} 400 8{ms} 2{ms}", (1400, "estimated")),
            ("branch-misses", "hybrid", f"300 8{ms} 8{ms}", (300, "measured")),
            ("branch-misses", "hybrid", f"300 8{ms} 2{ms}", (None, "invalid")),
        ]:
            with self.subTest(machine=machine, counts=counts):
                self.assertEqual(self.event(name, machine, counts), expected)

    def test_a_scaled_count_shows_its_share_of_the_time_and_its_ratio(self):
        words = ["stat", "-e", "instructions,cycles"]
        options = on_stand_in("", "1000 8 2")
        self.assertEqual(tare(*words, "-x,", "true", **options).stderr,
                         "4000,,instructions,2,25.00,1.00,instructions per cycle\n"
                         "4000,,cycles,2,25.00,,\n")
        self.assertEqual(stat_json(*words[1:], "true", **options)["ratios"],
                         [{"name": "ipc", "value": 1.0, "quality": "estimated"}])

    def test_without_a_pmu_perf_defaults_to_the_kernels_events(self):
        report = stat_json("--backend", "perf", "true", **on_stand_in("no-pmu", "1 1 1"))
        self.assertEqual(list(by_name(report["events"])),
                         ["task-clock", "context-switches", "page-faults", "time"])
        self.assertIn("inside system calls", report["notes"][0])

    def test_a_hypervisor_that_filters_every_event_leaves_soft(self):
        options = on_stand_in("guest filters-all", "0 8 8")
        self.assertEqual(stat_json("true", **options)["backend"], "soft")
        self.assertIn("hypervisor filters", tare("stat", "-e", "cycles", "true", **options).stderr)

    def test_a_split_by_thread_chooses_soft(self):
        self.assertEqual(stat_json("true", **on_stand_in(""))["backend"], "perf")
        self.assertEqual(stat_json("--per-thread", "true", **on_stand_in(""))["backend"], "soft")


class SoftFlags(Case):
    def test_tasks_are_merged_across_exec_and_add_up(self):
        self.write("snake", f"#!{sys.executable} -S\n{ONE_THREAD}".encode())
        words = [*SOFT, "--per-thread", "--per-process", "sh", "-c", "./snake; exec env true"]
        report = stat_json(*words, cwd=self.folder)
        self.assertEqual(sorted(task["name"] for task in report["processes"]), ["snake", "true"])
        self.assertEqual(len({task["tid"] for task in report["threads"]}), 3)
        for tasks in [report["threads"], report["processes"]]:
            self.assertEqual(sum(task["events"][0]["value"] for task in tasks),
                             report["events"][0]["value"])

    def test_tasks_in_the_other_formats(self):
        shell = shutil.copy(shutil.which("sh"), self.folder / "a,b")
        words = [*SOFT, "--per-thread", shell, "-c", ":"]
        self.assertRegex(tare("stat", *words).stderr, r"Thread \d+ of process \d+ \(a,b\)")
        self.assertRegex(tare("stat", "-x,", *words).stderr, r"^a_b-\d+,\d+,,instructions,")
        rows = rows_of(tare("stat", "--format=csv", *words).stderr)
        self.assertEqual([(row["scope"], row["name"]) for row in rows],
                         [("thread", "a,b"), ("total", "")])

    def test_reproducible_fixes_the_environment(self):
        result = tare("stat", "--reproducible=host", "--env", "KEPT", "--env", "UNSET", "--env",
                      "TZ=CET", "env", env={"KEPT": "1", "DROPPED": "2"})
        self.assertEqual(result.stdout.split(), [
            "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/nonexistent", "LC_ALL=C", "TZ=CET", "KEPT=1"])

    def test_the_last_env_flag_for_a_name_wins(self):
        for first, last, wanted in [("A=set", "A", "own"), ("A", "A=set", "set")]:
            result = tare("stat", "-e", "time", "--env", first, "--env", last, "printenv", "A",
                          env={"A": "own"})
            self.assertEqual(result.stdout.strip(), wanted)

    def test_reproducible_runs_agree(self):
        result = tare("stat", "--reproducible=x86-64-v2", "-r3", "cat", "/proc/self/maps")
        stacks = re.findall(r".*\[stack\]", result.stdout)
        self.assertEqual(stacks, stacks[:1] * 3)
        self.assertIn("the same in every run", result.stderr)

    def test_the_cpu_level_reaches_the_program(self):
        loader = "/lib64/ld-linux-x86-64.so.2"
        line = "x86-64-v2 (supported"
        if line not in output_of(loader, "--help"):
            self.skipTest("the dynamic linker does not list x86-64-v2")
        for flags in [["--cpu-level", "x86-64-v1"], ["--reproducible=x86-64-v1"]]:
            self.assertNotIn(line, tare("stat", *flags, loader, "--help").stdout)
        self.assertIn(line, tare("stat", "--reproducible=x86-64-v2", loader, "--help").stdout)

    def test_a_smaller_cache_misses_more(self):
        def misses(cache, *flags):
            return stat_json("-e", f"sim.{cache}-misses", *flags, "true")["events"][0]["value"]

        for cache in ["l1i", "l1d", "llc"]:
            self.assertGreater(misses(cache, f"--sim-{cache}", "1K:1:64"),
                               misses(cache, "--sim-cache", "default"))
