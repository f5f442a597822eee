"""tare run, with the ring-0 core, libtare, PAPI and msr-tools as its programs."""

import json
import os
import re
import signal
import unittest
from pathlib import Path

from support import BUILT, TARE, Case, needs, output_of, tare

PROFILES = json.loads(tare("doctor", "--cpu", "list", "--format", "json").stdout)["profiles"]
HELPERS = BUILT / "vpmu"
TOOLS_PATH = os.environ["PATH"] + ":/usr/sbin"


def line_of(comment):
    lines = Path(__file__).with_name("faults.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


class Run(Case):
    def output(self, cpu, *words, **options):
        result = tare("run", *(["--cpu", cpu] if cpu else []), *words, **options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout.strip()

    def report(self, *words, status=0):
        path = self.folder / "report.json"
        result = tare("run", "--format", "json", "-o", path, "--cpu", "skylake", *words)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(path.read_text())

    def test_core_counts_0_and_1000_on_every_profile(self):
        for cpu in [None, *PROFILES]:
            with self.subTest(cpu=cpu):
                self.assertEqual(
                    self.output(cpu, HELPERS / "run_core", "count", "branches,instructions"),
                    "0 1000 2001")

    def test_ring_can_be_fixed(self):
        for ring, counts in [("user", "0 1000 0"), ("kernel", "0 0 1000")]:
            self.assertEqual(self.output("core2", "--ring", ring, HELPERS / "run_core", "count",
                                         "branches:u,branches:k"), counts)

    def test_core_drains_the_real_branches(self):
        for cpu in ["pentium4", "core-duo", "core2", "skylake", "lunar-lake-e"]:
            with self.subTest(cpu=cpu):
                self.assertEqual(self.output(cpu, HELPERS / "run_core", "bts"), 999 * "a" + "bcd")

    def test_lbr_filters_the_real_branches(self):
        for cpu in ["haswell", "skylake", "alder-lake-p", "zen4"]:
            with self.subTest(cpu=cpu):
                self.assertEqual(self.output(cpu, HELPERS / "run_core", "lbr"), "d")

    def test_librarys_hardware_backends_read_0_and_1000(self):
        for cpu in [None, "core2", "lunar-lake-p", "zen4"]:
            for options in ["backend=perf", "backend=perf,rdpmc=off", "backend=msr"]:
                with self.subTest(cpu=cpu, options=options):
                    self.assertEqual(self.output(cpu, HELPERS / "run_library", options).split()[1:],
                                     "0 measured 0 measured 1000 measured 2001 measured".split())

    def test_stat_counts_a_program_through_the_device(self):
        def branches(passes):
            path = self.folder / "stat.json"
            self.output("skylake", TARE, "stat", "--backend", "msr", "-e", "branches", "--format",
                        "json", "-o", path, "sh", "-c", f"for i in {'x ' * passes}; do :; done")
            return json.loads(path.read_text())["events"][0]["value"]

        self.assertGreater(branches(2000) - branches(0), 2000)

    @unittest.skipUnless((HELPERS / "run_papi").exists(), "PAPI is not installed")
    def test_papi_grows_by_exactly_the_work_added(self):
        for cpu in ["core2", "nehalem", "haswell", "skylake", "k8", "zen3"]:
            with self.subTest(cpu=cpu):
                counts = [int(word) for word in self.output(cpu, HELPERS / "run_papi").split()]
                self.assertEqual((counts[2] - counts[0], counts[3] - counts[1]), (10000, 5000))

    @needs("wrmsr")
    def test_msr_tools_script_counts_across_processes(self):
        script = "wrmsr -a 0x186 0x4100c0; rdmsr -a -u 0x186; /bin/true; rdmsr -a -u 0xc1"
        numbers = self.output("core2", "sh", "-c", script, env={"PATH": TOOLS_PATH}).split()
        cpus = len(numbers) // 2
        self.assertEqual(numbers[:cpus], cpus * [str(0x4100c0)])
        self.assertGreater(sum(int(number) for number in numbers[cpus:]), 100000)

    @needs("cpuid")
    def test_cpuid_has_the_pmu_and_no_feature_that_the_host_lacks(self):
        def features(text):
            leaf_1, leaf_7 = (re.search(rf"0x0000000{leaf} 0x00: (.*)", text)[1] for leaf in "17")
            words = [int(word, 16) for word in re.findall("=(0x\\w+)", leaf_1 + " " + leaf_7)]
            pmu_bits = [0x80208014, 0x00200220, 0, 0, 0x0008a000]
            return [word & ~bits for word, bits in zip(words[2:4] + words[5:], pmu_bits)]

        host = features(output_of("cpuid", "-r", "-1"))
        for cpu in PROFILES:
            with self.subTest(cpu=cpu):
                dump = self.write("dump", self.output(cpu, "cpuid", "-r", "-1").encode() + b"\n")
                self.assertEqual([word & ~has for word, has in zip(features(dump.read_text()), host)],
                                 5 * [0])
                seen, wanted = (json.loads(tare("doctor", "--cpu", each, "--format", "json").stdout)
                                for each in [dump, cpu])
                for key in ["vendor", "family", "model", "general_counters", "fixed_counters", "ds"]:
                    self.assertEqual(seen["cpu"][key], wanted["cpu"][key], key)

    def test_real_program_runs_on_either_vendor(self):
        for cpu in ["pentium", "skylake", "zen4"]:
            self.assertEqual(self.output(cpu, "sh", "-c", "seq 100000 | sort -rn | head -1"), "100000")

    def test_fault_stops_the_program_and_names_the_line(self):
        for mistake, msr in [("reserved", "0x38f"), ("caller", "0xc0010200"), ("index", None)]:
            with self.subTest(mistake=mistake):
                report = self.report(HELPERS / "run_faults", mistake, status=-signal.SIGSEGV)
                (finding,) = report["findings"]
                self.assertEqual((finding["severity"], finding["msr"]), ("fault", msr))
                self.assertEqual([(place["line"], Path(place["file"]).name)
                                  for place in finding["places"] if place["function"] == "main"],
                                 [(line_of(mistake), "faults.c")])

    def test_fault_has_the_text_that_explain_gives(self):
        result = tare("run", "--cpu", "core2", HELPERS / "run_faults", "reserved")
        explained = tare("explain", "--cpu", "core2", "--format", "json",
                         input="wrmsr 0x38f 0x80000000")
        self.assertIn(json.loads(explained.stdout)["findings"][0]["message"], result.stderr)
        self.assertIn(f"faults.c:{line_of('reserved')}, in main", result.stderr)
        self.assertEqual(result.stdout, "")

    def test_fault_through_the_device_is_eio_and_is_explained(self):
        (finding,) = self.report(HELPERS / "run_faults", "device", status=5)["findings"]
        self.assertEqual((finding["msr"], finding["stopped_program"]), ("0x38f", False))

    def test_other_privileged_instructions_fault_as_usual(self):
        self.assertEqual(self.report(HELPERS / "run_faults", "halt", status=11)["findings"], [])

    def test_counter_that_cannot_count_is_pointed_out(self):
        self.assertIn("0x114", self.report(HELPERS / "run_faults", "unmodelled")["notes"][0])

    def test_reading_a_counter_that_never_runs_is_a_finding(self):
        (finding,) = self.report(HELPERS / "run_faults", "never-enabled")["findings"]
        self.assertEqual(finding["severity"], "wrong")
        self.assertIn("fixed counter 1", finding["message"])
        self.assertEqual(self.report(HELPERS / "run_faults", "read-first")["findings"], [])
        for words in [["run_core", "count", "branches"], ["run_library", "backend=msr"],
                      ["run_library", "backend=perf"]]:
            self.assertEqual(self.report(HELPERS / words[0], *words[1:])["findings"], [])

    def test_dropped_interrupt_is_pointed_out(self):
        self.assertIn("not delivered", self.report(HELPERS / "run_faults", "overflow")["notes"][0])
        self.assertEqual(self.report(HELPERS / "run_faults", "read-first")["notes"], [])

    @needs("wrmsr")
    def test_counter_of_kernel_mode_is_pointed_out(self):
        script = f"PATH={TOOLS_PATH}; wrmsr -a 0x186 0x4200c0; rdmsr -a 0xc1"
        self.assertIn("kernel mode", self.report("sh", "-c", script)["notes"][0])

    def test_unknown_instruction_makes_an_estimate(self):
        self.assertEqual(self.report(HELPERS / "run_faults", "unknown")["events"],
                         [{"name": "instructions", "quality": "exact"},
                          {"name": "branches", "quality": "estimated"}])

    def test_report_says_once_what_is_exact_and_what_is_simulated(self):
        words = [HELPERS / "run_core", "count", "branches,cycles"]
        self.assertEqual(self.report(*words)["events"], [{"name": "cycles", "quality": "simulated"},
                                                         {"name": "branches", "quality": "exact"}])
        text = tare("run", "sh", "-c", '"$@"; "$@"', "sh", *words).stderr
        self.assertEqual([text.count(part) for part in ["exact: branches", "simulated: cycles",
                                                        "Cycles are"]], [1, 1, 1])

    def test_statuses_and_mistakes(self):
        tare("run", "sh", "-c", "exit 7", status=7, env={"TMPDIR": self.folder})
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assert_fails(["run", "no-such-program"], 127, "not found")
        self.assert_fails(["run"], 125, "no program")
        self.assert_fails(["run", "--cpu", "skylak", "true"], 125, "did you mean")
        self.assert_fails(["run", "--ring", "2", "true"], 125, "user or kernel")
        self.assert_fails(["run", "true"], 125, "TMPDIR", env={"TMPDIR": "/no/such/folder"})
