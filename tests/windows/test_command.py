"""tare.exe, as a user would run it."""

import json
import socket
from pathlib import Path

from support import TARE, Case, medians, output_of, rows_of, wine

LOOP = "loop é€"
ODD_NAME = "résultat 測定 😀"


class Command:
    bits = 0

    def setUp(self):
        wine.require(self.bits)
        super().setUp()
        self.folder /= ODD_NAME
        self.folder.mkdir()
        self.regions = wine.windows_path(wine.folder(self.bits) / "tests/regions.exe")
        self.subjects = wine.windows_path(wine.folder(self.bits) / "tests/subjects.dll")

    def tare(self, *words, status=0):
        result = wine.run(self.bits, "tare.exe", *words, cwd=self.folder)
        self.assertEqual(result.returncode, status % 256, result.stderr)
        return result

    def stat(self, *words, status=0):
        return self.tare("stat", "--regions", "--backend", "step", *words, status=status)

    def assert_two_loops(self, report):
        (region,) = report["regions"]
        branches = next(event for event in region["events"] if event["name"] == "branches")
        self.assertEqual((region["name"], region["calls"]), (LOOP, 2))
        self.assertEqual((branches["value"], branches["quality"]), (200, "exact"))

    def test_doctor_checks_the_step_backend(self):
        report = json.loads(self.tare("doctor", "--format", "json").stdout)
        step = next(backend for backend in report["backends"] if backend["name"] == "step")
        self.assertEqual(step["status"], "works")
        self.assertEqual([check["value"] for check in step["checks"]][:3], [0, 2001, 1000])

    def test_doctor_decodes_a_cpu_as_on_linux(self):
        words = ["doctor", "--cpu", "skylake", "--format", "json"]
        on_linux = output_of(TARE, *words)
        self.assertEqual(self.tare(*words).stdout, on_linux)

    def test_doctor_plans_events_as_on_linux(self):
        words = ["doctor", "--cpu", "core2", "-e", "instructions,r412e:k", "--format", "json"]
        self.assertEqual(self.tare(*words).stdout, output_of(TARE, *words))

    def test_list_tells_what_is_here(self):
        events = json.loads(self.tare("list", "--format", "json").stdout)["events"]
        backends = {event["name"]: event["backends"] for event in events}
        self.assertIn("step", backends["branches"])
        self.assertEqual((backends["loads"], backends["tsc"]), ([], ["clock"]))

    def test_what_needs_linux_says_so(self):
        self.assertIn("needs Linux", self.tare("record", status=2).stderr)
        self.assertIn("needs Linux", self.tare("stat", "--", self.regions, status=125).stderr)
        self.assertIn("--repeat needs Linux", self.stat("-r", "2", self.regions, status=125).stderr)
        self.assertIn("needs Linux", self.tare("bench", "--asm", "nop", status=2).stderr)

    def test_stat_replaces_a_file_with_a_unicode_name(self):
        path = self.folder / f"{ODD_NAME}.json"
        path.write_text("old")
        self.stat("--format", "json", "-o", path.name, "--", self.regions, "exit", "7", status=7)
        report = json.loads(path.read_text())
        self.assert_two_loops(report)
        self.assertEqual((report["format"], report["exit_status"]), ("tare-stat", 7))
        self.assertEqual((report["reproducible"], report["cpu_level"], report["rank"]),
                         (False, "host", None))
        self.assertEqual(report["host"].lower(), socket.gethostname().split(".")[0].lower())
        self.assertIn(f"model name\t: {report['cpu']}\n", Path("/proc/cpuinfo").read_text())
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_regions_outlive_a_crash(self):
        text = self.stat("-e", "branches", self.regions, "crash", status=0xC0000005).stderr
        self.assertRegex(text, rf"{LOOP} +2 +branches +200 (.|\n)*an access violation")

    def test_words_reach_the_program_unchanged(self):
        words = [ODD_NAME, "", 'a"b', "c:\\a b\\", '\\\\" x', "*", "%PATH%"]
        result = self.stat("--format", "csv", "--", self.regions, "echo", *words)
        echoed = [bytes.fromhex(line).decode("utf-16-be") for line in result.stdout.splitlines()]
        self.assertEqual(echoed, words)
        self.assertEqual(rows_of(result.stderr)[0]["total"], "402")

    def test_mistakes_are_told_before_the_run(self):
        self.assertIn("not found", self.stat("no-such-program", status=127).stderr)
        self.assertIn("cannot write", self.stat("-o", "no/x", self.regions, status=125).stderr)
        self.assertIn("batch file", self.stat("run.bat", "a&b", status=126).stderr)

    def test_library_writes_reports_to_long_and_unicode_paths(self):
        folder = self.folder / ("d" * 150) / ("e" * 150)
        folder.mkdir(parents=True)
        paths = [folder / ODD_NAME, self.folder / f"{ODD_NAME}.json"]
        variables = {"TARE_REPORT": wine.windows_path(paths[1]), "TARE_OPTIONS": "backend=step"}
        words = ["report", wine.windows_path(paths[0])]
        result = wine.run(self.bits, "tests/regions.exe", *words, env=variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        for path in paths:
            self.assert_two_loops(json.loads(path.read_text()))

    def medians(self, text):
        return medians(json.loads(text))

    def test_dll_benchmarks_a_chain_of_multiplies(self):
        words = ["--budget", "100ms", "--backend", "step", "--format", "json"]
        rows = self.medians(wine.run(self.bits, "tests/harness.exe", *words).stdout)
        self.assertEqual(rows["imul_chain"]["instructions"], 1000)
        # No x86 multiplies in less than 3 cycles. `make bench` holds it to 3%.
        self.assertTrue(2000 < rows["imul_chain"]["cycles"] < 30000, rows)
        self.assertIsNone(rows["slow"].get("instructions"))

    def test_bench_steps_a_slow_call_only_if_the_event_is_named(self):
        words = ["bench", f"{self.subjects}:imul_2000", "--budget", "1ms", "--backend", "step",
                 "--format", "json"]
        for events, count in [([], None), (["-e", "instructions"], 2000)]:
            (row,) = self.medians(self.tare(*words, *events).stdout).values()
            self.assertEqual(row["instructions"], count)

    def test_bench_and_compare(self):
        for times in (1000, 2000):
            words = ["--budget", "50ms", "--name", "chain", "--backend", "step", "-e", "branches"]
            self.tare("bench", f"{self.subjects}:imul_{times}", *words, "-o", f"é{times}.json")
            row = self.medians((self.folder / f"é{times}.json").read_text())["chain"]
            self.assertEqual(row["instructions"], times)
        words = ["-e", "instructions", "--format", "json", "é1000.json", "é2000.json"]
        (saved,) = json.loads(self.tare("compare", *words, status=1).stdout)["comparisons"]
        self.assertEqual((saved["verdict"], saved["ratio"]), ("slower", 2))
        words = [f"{self.subjects}:imul_2000", f"{self.subjects}:imul_1000", "--format", "json"]
        (live,) = json.loads(self.tare("compare", *words).stdout)["comparisons"]
        self.assertEqual(live["verdict"], "faster")

    def test_bench_outlives_bad_functions(self):
        for symbol, status, words in [
            ("crashes", 1, "an illegal instruction"),
            ("hangs", 1, "hung"),
            ("changes_esi", 1, "si, which the calling convention"),
            ("table", 2, "is data"),
            ("imul_100", 2, "did you mean 'imul_1000'"),
        ]:
            timeout = ["--timeout", "0.3s"] if symbol == "hangs" else []
            result = self.tare("bench", *timeout, f"{self.subjects}:{symbol}", status=status)
            self.assertIn(words, result.stderr)

    def test_bench_times_a_program(self):
        words = ["--budget", "1ms", "--format", "json", "-o", "a.json", "--", "cmd", "/c", "exit"]
        self.tare("bench", *words)
        (row,) = self.medians((self.folder / "a.json").read_text()).values()
        self.assertGreater(row["real_time"], 0)
        self.assertIsNone(row.get("instructions"))


class X64(Command, Case):
    bits = 64


class X86(Command, Case):
    bits = 32
