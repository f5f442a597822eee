"""tare record, trace and report, and the library's recordings, under hard conditions."""

import itertools
import json
import os
import re
import shutil
import signal
import time

from stress.conditions import (ADDRESS_SPACE, AWKWARD_NAME, FILES, FILE_SIZE, OLD_CONTENT, SUBJECTS,
                               StressCase, closed_pipe)
from support import HANG_S, TARE, run

WORK = SUBJECTS / "recordings_work"
LOOP = {"instructions": 2002, "taken-branches": 1000}  # for each call of known_loop
LIBRARY_FAILED = 3
MIB = 1 << 20

FLAT = ["record", "--backend", "soft", "-e", "instructions"]
TRACE = ["trace", "--backend", "soft"]
EXACT_WAYS = [FLAT, [*FLAT, "-g"], TRACE]
TIMED = ["record", "-e", "time", "-g"]
EXPORTS = ["text", "json", "html", "callgrind", "folded", "brstack", "bolt", "bts"]


class RecordCase(StressCase):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "out.rec"

    def record(self, way, *command, status=0, **options):
        result = self.tare(*way, "-o", self.path, "--", *command, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def timed(self):
        if self.tare(*TIMED, "-o", os.devnull, "true").returncode:
            self.skipTest("both perf_event_open and ptrace are refused here")
        return TIMED

    def report(self, path=None, module=WORK.name):
        """Of functions it has only the subject's, since the C library's are slow to look up."""
        only = ["--module", module] if module else []
        result = self.tare("report", "--format", "json", *only, path or self.path)
        self.assertEqual(result.returncode, 0, result.stderr)
        document = json.loads(result.stdout)
        document["by_name"] = {each["name"]: each for each in document.get("functions", [])}
        return document

    def assert_exact(self, result, path=None):
        """The recording has each call that the program says it made, and its parts add up."""
        calls = int(re.match(r"(\d+) calls", result.stdout)[1])
        document = self.report(path)
        [total] = document["events"]
        self.assertEqual((document["is_whole"], total["quality"]), (True, "exact"), total)
        self.assertEqual(document["by_name"]["known_loop"]["self"], calls * LOOP[total["name"]])
        self.assertEqual(sum(each["self"] for each in document["threads"]), total["value"])
        return document

    def assert_exact_or_refused(self, result, refusals):
        """Tells which. The program's own dynamic linker may refuse too, in its own words."""
        if result.returncode and "error while loading shared" not in result.stderr:
            self.assertIn(result.returncode, refusals, result.stderr)
            self.assert_clear_error(result, result.returncode)
        self.assertLessEqual({*os.listdir(self.folder)}, {self.path.name})
        if "has no total" in result.stderr:
            self.assertRegex(self.report(module=None)["events"][0]["reason"], ".+; .+")
            return False
        return not result.returncode and bool(self.assert_exact(result))


class Crowds(RecordCase):
    def test_1000_threads(self):
        for way in EXACT_WAYS:
            with self.subTest(way=way):
                document = self.assert_exact(self.record(way, WORK, "threads"))
                self.assertEqual(document["by_name"]["known_loop"]["calls"], 1000)
                self.assertEqual(len(document["threads"]), 1001)

    def test_1000_threads_through_the_library(self):
        for how in "record", "trace":
            with self.subTest(how=how):
                self.assert_exact(self.run_program(WORK, "threads", how, self.path))

    def test_1000_threads_sampled(self):
        """Each thread has two thousand instructions in the loop, and so two samples."""
        self.record([*FLAT, "-c", "1001"], WORK, "threads")
        self.assertEqual(self.report()["by_name"]["known_loop"]["self"], 1000 * 2002)
        self.assertEqual(self.record(self.timed(), WORK, "threads").stdout,
                         "1000 calls, 0 signals\n")
        self.assertTrue(self.report(module=None)["is_whole"])

    def test_a_storm_of_signals(self):
        for way in EXACT_WAYS:
            with self.subTest(way=way):
                result = self.record(way, WORK, "storm")
                handler = self.assert_exact(result)["by_name"]["on_alarm"]
                signals = int(re.search(r"(\d+) signals", result.stdout)[1])
                self.assertEqual(handler["self"] % signals, 0)
                self.assertGreater(handler["self"], 0)
        for how in "record", "trace":
            with self.subTest(how=how):
                self.assert_exact(self.run_program(WORK, "storm", how, self.path))

    def test_a_storm_of_signals_at_tare(self):
        script = ("trap : USR1; i=0; while [ $((i += 1)) -lt 3000 ]; do kill -WINCH $PPID; "
                  'kill -CHLD $PPID; kill -USR1 $PPID; done; exec "$0" once')
        for way in EXACT_WAYS:
            with self.subTest(way=way):
                self.assert_exact(self.record(way, "sh", "-c", script, WORK))

    def test_totals_are_those_of_stat(self):
        same = ["--reproducible", "--backend", "soft"]
        counted = self.tare("stat", *same, "-e", ",".join(LOOP), "--format", "json", WORK, "once")
        totals = {each["name"]: each["value"] for each in json.loads(counted.stderr)["events"]}
        for way in EXACT_WAYS:
            [total] = self.assert_exact(self.record([*way, *same], WORK, "once"))["events"]
            self.assertEqual(total["value"], totals[total["name"]])


class Disks(RecordCase):
    def traces(self, path, **options):
        """By the command and by the library. Each has the status that tells of a failure."""
        yield self.tare(*TRACE, "-o", path, WORK, "scatter", **options), 125
        yield self.run_program(WORK, "scatter", "trace", path, **options), LIBRARY_FAILED

    def test_a_disk_that_fills_keeps_the_earlier_file(self):
        path = self.full_disk("out.rec", free_kib=300) / "out.rec"
        for result, status in self.traces(path):
            self.assert_clear_error(result, status, "No space left", "earlier file is kept")
            self.assertEqual(result.stdout, "1 calls, 0 signals\n")
            self.assert_kept(path)

    def test_a_disk_that_fills_leaves_a_file_that_says_so(self):
        path = self.full_disk(free_kib=300) / "out.rec"
        for result, status in self.traces(path):
            self.assert_clear_error(result, status, "No space left")
            document = self.report(path, None)
            self.assertFalse(document["is_whole"])
            self.assertIn(document["events"][0]["quality"], ["estimated", "invalid"])
            path.unlink()

    def test_a_disk_that_is_full_or_read_only_stops_tare_before_the_program(self):
        full = self.full_disk("out.rec") / "out.rec"
        for path in full, self.read_only_folder() / "out.rec":
            for result, status in self.traces(path):
                self.assert_clear_error(result, status, "cannot write")
                self.assertEqual(result.stdout, "")
        self.assert_kept(full)

    def test_a_limit_on_the_size_of_files(self):
        self.path.write_bytes(OLD_CONTENT)
        for result, status in self.traces(self.path, limits={FILE_SIZE: 100_000}):
            self.assert_clear_error(result, status)
            self.assert_kept(self.path)

    def test_a_kill_leaves_the_earlier_file_and_the_beginning_of_the_new(self):
        self.record(FLAT, WORK, "once")
        earlier, partial = self.path.read_bytes(), self.folder / "out.rec.partial"
        self.record(["record", "--timeline"], "sh", "-c", "kill -KILL $PPID", status=-signal.SIGKILL)
        self.assertEqual(self.path.read_bytes(), earlier)
        self.assertFalse(self.report(partial, None)["is_whole"])
        self.assertIn(str(partial), "".join(self.report()["notes"]))
        self.assert_exact(self.record(FLAT, WORK, "once"))
        deadline = time.monotonic() + HANG_S
        while os.listdir(self.temporary) and time.monotonic() < deadline:
            time.sleep(0.01)

    def test_reports_keep_the_earlier_file(self):
        self.record(TRACE, WORK, "once")
        full, read_only = self.full_disk("out") / "out", self.read_only_folder() / "out"
        for name in EXPORTS:
            with self.subTest(format=name):
                words = ["report", self.path, "--format", name]
                self.assert_clear_error(self.tare(*words, "-o", full), 2, "No space left")
                self.assert_kept(full)
                self.assert_clear_error(self.tare(*words, "-o", read_only), 2, "Read-only")
                with open("/dev/full", "wb") as device:
                    self.assert_clear_error(self.tare(*words, stdout=device), 2, "No space left")

    def test_only_a_timeline_and_a_pipe_need_tmpdir(self):
        for folder in self.full_disk(), self.read_only_folder():
            options = {"env": {"TMPDIR": folder}, "cwd": folder}
            self.record(self.timed(), WORK, "once", **options)
            self.assert_exact(self.record(FLAT, WORK, "once", **options))
            self.assertEqual(self.tare("report", self.path, **options).returncode, 0)
            piped = self.run_program("sh", "-c", 'cat "$1" | "$0" report -', TARE, self.path,
                                     **options)
            self.assert_clear_error(piped, 2, "TMPDIR")
            timeline = self.tare("record", "--timeline", "-o", self.path, WORK, "once", "record",
                                 "/dev/null", **options)
            self.assertIn("TMPDIR", timeline.stderr)
            self.assertEqual({*os.listdir(folder)} - {"filler"}, set())


class Pipes(RecordCase):
    def test_a_closed_standard_error_costs_nothing(self):
        with closed_pipe() as pipe:
            for way in EXACT_WAYS:
                self.assert_exact(self.record(way, WORK, "once", stderr=pipe))
            result = self.tare("report", "--format", "bolt", "-o", "out", self.path, stderr=pipe)
        self.assertEqual(result.returncode, 0)
        self.assertGreater((self.folder / "out").stat().st_size, 0)

    def test_a_reader_that_leaves_lets_the_program_end(self):
        script = '"$@" | head -c 1000 >/dev/null; exit ${PIPESTATUS[0]}'
        result = self.run_program("bash", "-c", script, "-", TARE, *TRACE, "-o", "-", WORK,
                                  "scatter")
        self.assert_clear_error(result, 125, "Broken pipe", "1 calls")

    def test_a_report_ends_when_its_reader_has(self):
        self.record(TRACE, WORK, "once")
        for name in EXPORTS:
            with self.subTest(format=name), closed_pipe() as pipe:
                result = self.tare("report", self.path, "--format", name, stdout=pipe)
                if result.returncode != -signal.SIGPIPE:
                    self.assert_clear_error(result, 2, "Broken pipe")


class Limits(RecordCase):
    def sweep(self, kind, values, run, refusals):
        for most in values:
            with self.subTest(most=most):
                self.path.unlink(missing_ok=True)
                has_worked = self.assert_exact_or_refused(run(limits={kind: most}), refusals)
                self.assertTrue(has_worked or most != values[-1])

    def sweep_each_way(self, kind, values):
        for way in EXACT_WAYS[1:]:
            self.sweep(kind, values, lambda way=way, **options:
                       self.tare(*way, "-o", self.path, WORK, "once", **options), [125, 126])
        self.sweep(kind, values, lambda **options:
                   self.run_program(WORK, "once", "record", self.path, **options), [LIBRARY_FAILED])
        for backend, most in itertools.product(["perf", "clock"], values):
            with self.subTest(backend=backend, most=most):
                result = self.tare(*TIMED, "--backend", backend, "-o", self.path, WORK, "once", limits={kind: most})
                if result.returncode:
                    self.assert_clear_error(result, 125)
                else:
                    self.assertNotIn("cut short", self.tare("report", self.path).stdout)

    def sweep_report(self, kind, values):
        self.record([*FLAT, "-g"], WORK, "once")
        words = ["report", "--inline", "--format", "html", self.path, "-o", "page"]
        self.tare(*words)
        expected = (self.folder / "page").read_text()
        for most in values:
            with self.subTest(most=most):
                (self.folder / "page").write_bytes(OLD_CONTENT)
                result = self.tare(*words, limits={kind: most})
                self.assertEqual({*os.listdir(self.folder)}, {"page", self.path.name})
                if result.returncode and most != values[-1]:
                    self.assert_clear_error(result, 2)
                    self.assertRegex(result.stderr, "open files|out of memory|ulimit")
                    self.assertEqual((self.folder / "page").read_bytes(), OLD_CONTENT)
                else:
                    self.assertTrue((self.folder / "page").read_text() == expected, result.stderr)

    def test_few_descriptors(self):
        self.sweep_each_way(FILES, [*range(4, 14), 32 + 2 * os.cpu_count()])

    def test_few_descriptors_for_a_report(self):
        self.sweep_report(FILES, range(4, 16))

    def test_little_address_space(self):
        self.sweep_each_way(ADDRESS_SPACE,
                            [size * MIB for size in (12, 16, 24, 32, 48, 64, 128, 256, 512, 4096)])

    def test_little_address_space_for_a_report(self):
        self.sweep_report(ADDRESS_SPACE, [size * MIB for size in (*range(8, 80, 4), 512)])


class Surroundings(RecordCase):
    def test_perf_event_open_is_blocked(self):
        for kind, launcher in self.without_perf().items():
            for way in ["record", "-e", "instructions"], ["trace"]:
                with self.subTest(kind=kind, way=way):
                    self.assert_exact(
                        self.run_program(*launcher, TARE, *way, "-o", self.path, WORK, "once"))
            with self.subTest(kind=kind):
                self.assert_exact(self.run_program(*launcher, WORK, "once", "record", self.path))
                result = self.run_program(*launcher, TARE, *TIMED, "-o", self.path, WORK, "threads")
                if result.returncode:
                    self.assert_clear_error(result, 125, "seccomp")
                else:
                    self.assertEqual((result.stdout, self.report(module=None)["backend"]),
                                     ("1000 calls, 0 signals\n", "clock"))
                result = self.run_program(*launcher, TARE, "record", "-e", "page-faults", "true")
                self.assert_clear_error(result, 125, "seccomp")

    def test_awkward_paths(self):
        tare, work = shutil.copy(TARE, self.folder), shutil.copy(WORK, self.folder / "prüf ung")
        path = self.folder / f"{AWKWARD_NAME}.rec"
        for way in *EXACT_WAYS, [*TRACE, "--module", "prüf ung"]:
            result = self.run_program(tare, *way, "-o", path.name, work, "once")
            document = self.report(path, "prüf ung")
            loop = document["by_name"]["known_loop"]
            self.assertEqual((loop["module"], loop["self"]), ("prüf ung", LOOP[document["event"]]))
            self.assertIn(path.name, result.stderr)
        for name in EXPORTS:
            run(tare, "report", path, "--format", name, "-o", f"{path}.{name}")
