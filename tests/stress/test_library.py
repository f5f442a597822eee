"""The library under hard conditions: a right count or an error, and never a word of its own."""

import json
import os
import re
import socket

from stress.conditions import (ADDRESS_SPACE, AWKWARD_NAME, FILES, FILE_SIZE, OLD_CONTENT, SUBJECTS,
                               StressCase, closed_pipe)

SUBJECT = SUBJECTS / "regions_under_strain"
SOFT = {"TARE_EVENTS": "branches", "TARE_OPTIONS": "backend=soft"}
REGIONS = ["stat", "--regions", "-e", "branches", "--backend", "soft", "--format", "json"]
ONE_LOOP = "1 calls, 1000 exact"
ENOMEM, EACCES, EINVALID, EIO = -2, -5, -7, -8
LOADER_FAILED = 127


def error(*codes, cause=""):
    return rf"error ({'|'.join(map(str, codes))}): .*{cause}.*[;.] .+"


class Library(StressCase):
    def subject(self, *words, before=(), env=None, **options):
        result = self.run_program(*before, SUBJECT, *words, env=SOFT | (env or {}), **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        (line,) = result.stdout.splitlines()
        return line

    def test_a_thousand_threads_at_once_sum_exactly(self):
        self.assertEqual(self.subject("threads", 1000), "5000 calls, 5000000 exact")

    def test_a_thousand_threads_reach_the_command(self):
        result = self.tare(*REGIONS, "--", SUBJECT, "threads", 1000)
        (region,) = json.loads(result.stderr)["regions"]
        self.assertEqual((region["calls"], region["events"][0]["value"]), (5000, 5000000))

    def test_threads_that_get_no_descriptor_spoil_the_sum(self):
        kernel = {"TARE_EVENTS": "page-faults", "TARE_OPTIONS": ""}
        if self.subject("threads", 1, env=kernel).startswith("error"):
            self.skipTest("perf_event_open is refused here")
        self.assertRegex(self.subject("threads", 100, env=kernel, limits={FILES: 50}),
                         error(EINVALID, cause="could not be opened"))

    def test_a_storm_of_signals_changes_no_count(self):
        self.assertEqual(self.subject("storm", "branches"), "right")
        self.assertEqual(self.subject("storm", "time", env={"TARE_OPTIONS": ""}), "right")

    def test_forks_beside_busy_threads(self):
        self.assertEqual(self.subject("forks"), "100 calls, 100000 exact")

    def test_a_region_in_malloc(self):
        for events in "branches", "time":
            result = self.run_program(SUBJECTS / "regions_in_malloc", env={"TARE_EVENTS": events})
            (region,) = json.loads(result.stdout)["regions"]
            self.assertGreaterEqual(region["calls"], 3)

    def test_a_call_that_was_lost_spoils_the_sum(self):
        self.assertRegex(self.subject("starved"), error(EINVALID, cause="out of memory"))

    def test_the_command_is_told_of_lost_calls(self):
        for words, limits in [(["starved"], {}), (["no-descriptors"], {}),
                              (["threads", 1], {FILE_SIZE: 4096})]:
            with self.subTest(words=words):
                result = self.tare(*REGIONS, "--", SUBJECT, *words, limits=limits)
                self.assert_clear_error(result, 125, "lost")
                self.assertTrue(result.stdout, "the program did not get to its end")

    def test_every_limit_on_descriptors(self):
        self.assertEqual(self.subject("no-descriptors"), ONE_LOOP)
        path = self.folder / "report.json"
        for most in range(4, 10):
            with self.subTest(most=most):
                options = {"limits": {FILES: most}, "env": {"TARE_OPTIONS": ""}}
                self.assertRegex(self.subject("report", "branches", path, **options), "^1 calls")
                self.assertRegex(
                    self.subject("report", "page-faults,minor-faults,task-clock", path, **options),
                    "^1 calls|" + error(ENOMEM, EIO, cause="(descriptor|open files)") + "|" +
                    error(EACCES))
                self.assertEqual(os.listdir(self.folder), [path.name])

    def test_every_limit_on_the_address_space(self):
        path, outcomes = self.folder / "report.json", set()
        for kib in [*range(3072, 6144, 128), *range(6144, 1 << 17, 6144), 1 << 18, 1 << 20, 1 << 22]:
            for words, right in [(["report", "branches", path], ONE_LOOP),
                                 (["threads", 4], "20 calls, 20000 exact")]:
                result = self.run_program(SUBJECT, *words, env=SOFT,
                                          limits={ADDRESS_SPACE: kib << 10})
                if result.returncode == LOADER_FAILED:
                    continue
                with self.subTest(kib=kib, words=words):
                    self.assertEqual((result.returncode, result.stderr), (0, ""))
                    self.assertRegex(result.stdout, f"^{right}|^no thread|" +
                                     error(ENOMEM, EINVALID, cause="out of memory"))
                    outcomes.add(result.stdout.split()[0])
        self.assertLessEqual({"1", "20", "error"}, outcomes)

    def test_an_allocation_that_fails_changes_no_count(self):
        failing = SOFT | {"LD_PRELOAD": SUBJECTS / "libfailing_malloc.so"}
        for words, right in [(["report", "branches", "out.json"], ONE_LOOP),
                             (["threads", 2], "10 calls, 10000 exact")]:
            count = self.run_program(SUBJECT, *words, env=failing | {"FAILING_ALLOCATION": "0"})
            for number in range(1, int(count.stderr) + 1):
                with self.subTest(words=words, number=number):
                    self.assertRegex(
                        self.subject(*words, env=failing | {"FAILING_ALLOCATION": str(number)}),
                        f"^{right}|^no thread|" + error(ENOMEM, EINVALID, cause="out of memory"))

    def test_a_report_that_cannot_be_written_leaves_the_old_one(self):
        path = self.folder / "report.json"
        path.write_bytes(OLD_CONTENT)
        self.assertRegex(self.subject("report", "branches", path, limits={FILE_SIZE: 64}),
                         error(EIO, cause="File too large"))
        self.assert_kept(path)
        path = self.full_disk("report.json") / "report.json"
        self.assertRegex(self.subject("report", "branches", path), error(EIO, cause="No space"))
        self.assert_kept(path)
        self.assertRegex(self.subject("report", "branches", self.read_only_folder() / "new"),
                         error(EIO, cause="Read-only"))

    def test_an_earlier_report_never_passes_for_this_runs(self):
        path = self.full_disk("report.json") / "report.json"
        self.subject("threads", 1, env={"TARE_REPORT": path})
        self.assertEqual(json.loads(path.read_text())["regions"][0]["events"][0]["value"], 5000)
        # A hundred regions do not fit in what the earlier file gives back.
        self.subject("names", env={"TARE_REPORT": path})
        self.assertRegex(path.read_text(), "^tare: cannot write .*No space")
        path = self.full_disk() / "report.json"
        self.subject("threads", 1, env={"TARE_REPORT": path})
        self.assertEqual(path.read_text(), "")
        path = self.folder / "report.json"
        path.write_bytes(OLD_CONTENT)
        self.subject("names", "quit", env={"TARE_REPORT": path})
        self.assertRegex(path.read_text(), "^tare: .* without calling exit")

    def test_marks_that_a_full_disk_loses_are_all_counted(self):
        path = self.folder / "out.rec"
        for free_kib in 0, 256:
            with self.subTest(free_kib=free_kib):
                result = self.tare("record", "--timeline", "-o", path, SUBJECT, "marks",
                                   env={"TMPDIR": self.full_disk(free_kib=free_kib)})
                self.assert_clear_error(result, 125, "TMPDIR")
                lost, kept = (int(re.search(rf"([\d,]+) {words}", result.stderr)[1].replace(",", ""))
                              for words in ("marks;", "region marks"))
                self.assertEqual((lost + kept, kept > 0), (2 * 100000, free_kib > 0))
        self.assertIn(f"{lost:,} ", self.tare("report", "--frames", path).stdout)

    def test_a_closed_pipe_is_an_error_and_no_signal(self):
        with closed_pipe() as pipe:
            result = self.run_program(SUBJECT, "report", "branches", "/dev/stderr", env=SOFT,
                                      stderr=pipe)
            self.assertEqual(result.returncode, 0)
            self.assertRegex(result.stdout, error(EIO, cause="Broken pipe"))
            result = self.run_program(SUBJECT, "threads", 1, stderr=pipe,
                                      env=SOFT | {"TARE_REPORT": "/dev/stderr"})
            self.assertEqual(result.returncode, 0)

    def test_a_standard_stream_may_be_a_socket_or_a_file_that_others_write(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.run_program(SUBJECT, "report", "branches", "/dev/stderr", env=SOFT, stderr=theirs)
            theirs.close()
            self.assertIn(b'"value": 1000', ours.recv(65536))
        with open(self.folder / "log", "w+", encoding="utf-8") as log:
            self.run_program(SUBJECT, "report", "branches", "/dev/stdout", env=SOFT, stdout=log)
            log.seek(0)
            self.assertRegex(log.read(), rf'(?s)^{{\n  "format".*}}\n{ONE_LOOP}\n$')

    def test_awkward_paths_and_a_read_only_working_folder(self):
        paths = [self.folder / f"{AWKWARD_NAME} {i}.json" for i in range(2)]
        folder = self.read_only_folder()
        self.assertEqual(self.subject("report", "branches", paths[0], cwd=folder), ONE_LOOP)
        self.subject("threads", 1, cwd=folder, env={"TARE_REPORT": paths[1]})
        self.assertEqual([json.loads(path.read_text())["regions"][0]["events"][0]["value"]
                          for path in paths], [1000, 5000])

    def test_seccomp_leaves_the_soft_backend_and_a_reason(self):
        for kind, launcher in self.without_perf().items():
            with self.subTest(kind=kind):
                options = {"before": launcher, "env": {"TARE_OPTIONS": ""}}
                self.assertEqual(self.subject("threads", 20, **options), "100 calls, 100000 exact")
                self.assertRegex(self.subject("report", "page-faults", "unused", **options),
                                 error(EACCES, cause="seccomp"))
                self.assertEqual(os.listdir(self.folder), [])
