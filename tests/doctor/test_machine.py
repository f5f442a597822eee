"""`tare doctor` on this machine, under seccomp, and on stand-ins for other machines."""

import json
import re
from pathlib import Path

from support import SKIPPED, TARE, WITHOUT_PERF, Case, by_name, on_stand_in, tare


class Doctor(Case):
    def doctor(self, *before, **options):
        result = tare(*before, "doctor", "--format", "json", **options)
        if result.returncode == SKIPPED:
            self.skipTest("this machine cannot be disguised that way")
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, 1 if report["wrong_answers"] else 0)
        return report

    def assert_diagnosis(self, report, problem, remedy):
        perf = by_name(report["backends"])["perf"]
        self.assertEqual([found["id"] for found in perf["problems"]], [problem])
        self.assertIn(remedy, perf["problems"][0]["remedy"])
        return perf

    def test_the_cpu_is_the_kernels(self):
        report = self.doctor()
        info = dict(re.findall(r"(?m)^(.*?)\t+: (.*)$", Path("/proc/cpuinfo").read_text()))
        self.assertEqual((report["format"], report["version"]), ("tare-doctor", 1))
        self.assertEqual(report["cpu"]["vendor"], info["vendor_id"])
        self.assertEqual(report["cpu"]["family"], int(info["cpu family"]))
        self.assertEqual(report["cpu"]["model"], int(info["model"]))
        self.assertEqual(report["cpu"]["brand"], info["model name"].strip())
        self.assertEqual(report["cpu"]["hypervisor"] is not None, "hypervisor" in info["flags"])
        self.assertGreater(report["tsc"]["hz"], 0)

    def test_soft_gives_every_known_answer(self):
        soft = by_name(self.doctor()["backends"])["soft"]
        values = {(check["name"], check["event"]): check["value"] for check in soft["checks"]}
        self.assertEqual(values["empty region", "instructions"], 0)
        self.assertEqual(values["1000-pass loop", "branches"], 1000)
        self.assertEqual([check for check in soft["checks"] if check["result"] != "ok"], [])

    def test_text_has_the_cause_and_the_remedy(self):
        tare("doctor", "-o", self.folder / "report", **on_stand_in("paranoid"))
        self.assertRegex((self.folder / "report").read_text(),
                         r"perf +unavailable\n +cause .*paranoid.*\n +remedy .*sysctl")

    def test_seccomp(self):
        report = self.doctor(TARE, program=WITHOUT_PERF)
        self.assertEqual(self.assert_diagnosis(report, "seccomp", "PERFMON")["checks"], [])
        self.assertEqual(report["default_backend"], "soft")

    def test_other_obstacles_are_told_apart(self):
        for machine, problem, remedy in [
            ("no-pmu", "no-pmu", "virtual PMU"),
            ("paranoid", "paranoid", "perf_event_paranoid=2"),
            ("no-perf", "not-in-kernel", "CONFIG_PERF_EVENTS"),
            ("denied", "denied", "audit log"),
            ("rdpmc-off", "rdpmc-off", "/sys/bus/event_source/devices/cpu/rdpmc"),
            ("rdpmc-off hybrid", "rdpmc-off", "/cpu_core/rdpmc"),
        ]:
            with self.subTest(machine):
                self.assert_diagnosis(self.doctor(**on_stand_in(machine)), problem, remedy)

    def test_the_watchdog_holds_one_of_four_counters(self):
        report = self.doctor(**on_stand_in("watchdog needs-trap"))
        perf = self.assert_diagnosis(report, "nmi-watchdog", "nmi_watchdog=0")
        self.assertEqual(perf["free_counters"], 3)

    def test_a_counter_that_always_reads_0_is_caught(self):
        # Nothing moves the stand-in's counters here.
        perf = by_name(self.doctor(**on_stand_in("needs-trap"))["backends"])["perf"]
        wrong = {check["event"] for check in perf["checks"] if check["result"] == "wrong"}
        self.assertEqual((perf["status"], perf["problems"]), ("faulty", []))
        self.assertLessEqual({"instructions", "branches", "cycles", "branch-misses",
                              "cache-references", "cache-misses", "page-faults"}, wrong)

    def test_events_that_a_hypervisor_filters_are_named(self):
        report = self.doctor(**on_stand_in("needs-trap guest filters-caches"))
        perf = self.assert_diagnosis(report, "filtered", "host")
        self.assertTrue(perf["problems"][0]["cause"].endswith(": cache-references, cache-misses"))

    def test_a_simulated_cache_is_not_taken_for_a_filter(self):
        result = tare("run", "--cpu", "host", "--", TARE, "doctor", "--format", "json")
        if not result.stdout or not json.loads(result.stdout)["cpu"]["hypervisor"]:
            self.skipTest("this is no VM whose CPUID describes a PMU")
        problems = by_name(json.loads(result.stdout)["backends"])["perf"]["problems"]
        self.assertNotIn("filtered", [problem["id"] for problem in problems])

    def test_one_wild_call_in_five_is_caught(self):
        perf = by_name(self.doctor(**on_stand_in("rdpmc-off glitch"))["backends"])["perf"]
        empty = [check for check in perf["checks"] if check["name"] == "empty region"]
        self.assertEqual([(check["result"], check["value"]) for check in empty],
                         [("wrong", 2**48)] * 2)

    def test_what_was_not_checked_is_not_said_to_work(self):
        # Without privileges, context switches come from getrusage, which still answers.
        for machine, status in [("privileged unreadable", "unchecked"), ("unreadable", "limited")]:
            perf = by_name(self.doctor(**on_stand_in("rdpmc-off " + machine))["backends"])["perf"]
            self.assertEqual({check["result"] for check in perf["checks"]
                              if check["event"] == "instructions"}, {"skipped"})
            self.assertEqual(perf["status"], status)
