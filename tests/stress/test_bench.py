"""`tare bench`, `tare compare` and TARE_BENCH under hard conditions."""

import csv
import io
import json
import shutil
import signal
import subprocess
import time

from stress.conditions import (ADDRESS_SPACE, AWKWARD_NAME, FILES, FILE_SIZE, OLD_CONTENT, SUBJECTS,
                               StressCase, closed_pipe)
from support import TARE, TESTS

BODIES = SUBJECTS / "libstrained_bodies.so"
SPIN, TENFOLD = f"{BODIES}:spin", f"{BODIES}:spin_tenfold"
SPIN_INSTRUCTIONS = 2001
SAVED = TESTS / "results/saved/stat-1.json"
QUICK = ["--budget", "2ms", "--backend", "soft"]
BENCH = [TARE, "bench", *QUICK, "-e", "branches"]
OWN = [SUBJECTS / "own_benchmarks", *QUICK, "-e", "branches"]
COMPARE = [TARE, "compare", *QUICK, "-e", "instructions"]
# Each with the status that it has when all goes well.
COMMANDS = [([*BENCH, SPIN], 0), (OWN, 0), ([*COMPARE, SPIN, TENFOLD], 1),
            ([*COMPARE, SAVED, SAVED], 0)]
CLEAR_ERROR = r"(?m)^\S.*: .+; .+"
MIB = 1 << 20
LOADER_FAILED = 127


def first_row(text):
    return next(csv.DictReader(io.StringIO(text)))


class Benchmarks(StressCase):
    def assert_refused(self, result, phrase):
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertRegex(result.stderr, CLEAR_ERROR)
        self.assertIn(phrase, result.stderr)

    def outcome(self, words, limits, instructions):
        """Checks a run in which the count may be missing, with a reason, but not wrong."""
        result = self.run_program(*words, limits=limits)
        if result.returncode == LOADER_FAILED and "error while loading" in result.stderr:
            return "not loaded"
        if result.returncode:
            self.assertIn(result.returncode, (2, 125), result.stderr)
            self.assertRegex(result.stderr, r"; .*(ulimit|limit)")
            return "refused"
        row = first_row(result.stdout)
        if row["instructions_quality"] == "invalid":
            self.assertEqual(row["instructions"], "")
            self.assertRegex(row["note"], r"Not counted: instructions.*\(.+\)")
            return "timed"
        # A program's count follows its addresses.
        slack = instructions / 50 if "--" in words else 0
        self.assertAlmostEqual(float(row["instructions"]), instructions, delta=slack)
        return "counted"

    def sweep(self, kind, values):
        as_csv = ["--format", "csv", "-o", "-"]
        program = [*BENCH, *as_csv, "--", "true"]
        unlimited = float(first_row(self.run_program(*program).stdout)["instructions"])
        for words, instructions in [([*BENCH, *as_csv, SPIN], SPIN_INSTRUCTIONS),
                                    ([*OWN, *as_csv], SPIN_INSTRUCTIONS),
                                    ([*BENCH, *as_csv, "--asm", "nop; nop"], 2),
                                    (program, unlimited)]:
            for most in values:
                with self.subTest(words=words, most=most):
                    outcome = self.outcome(words, {kind: most}, instructions)
            self.assertEqual(outcome, "counted", words)
        for words in [*COMPARE, SPIN, TENFOLD], [TARE, "compare", "--budget", "20ms", SPIN, TENFOLD]:
            for most in values:
                result = self.run_program(*words, limits={kind: most})
                with self.subTest(words=words, most=most):
                    self.assertNotRegex(result.stdout, "same|faster")
                    if result.returncode not in (0, 1, LOADER_FAILED):
                        self.assert_refused(result, "tare: ")

    def test_every_limit_on_descriptors(self):
        self.sweep(FILES, range(4, 10))

    def test_every_limit_on_the_address_space(self):
        self.sweep(ADDRESS_SPACE, [mib * MIB for mib in (4, 5, 6, 7, 8, 10, 13, 16, 32, 256)])

    def test_every_limit_on_the_size_of_files(self):
        self.sweep(FILE_SIZE, [0, 512, 64 * MIB])

    def test_an_allocation_that_fails_changes_no_verdict(self):
        def run_failing(number):
            return self.run_program(*COMPARE, "--format", "markdown", "old", "new",
                                    env={"LD_PRELOAD": SUBJECTS / "libfailing_malloc.so",
                                         "FAILING_ALLOCATION": str(number)})

        for side, value in ("old", 123456789012345678), ("new", 223456789012345678):
            (self.folder / side).mkdir()
            (self.folder / side / "a.json").write_text(json.dumps(
                {"format": "tare-stat", "version": 1, "regions": [
                    {"name": f"a region with a long name, {side}"[:most],
                     "events": [{"name": "instructions", "value": value, "quality": "exact"}]}
                    for most in (20, 40)]}))
        expected = run_failing(0)
        self.assertIn("1 slower, 2 missing", expected.stdout)
        for number in range(1, int(expected.stderr) + 1):
            with self.subTest(number=number):
                result = run_failing(number)
                if result.returncode == 2:
                    self.assert_refused(result, "memory")
                else:
                    self.assertEqual((result.returncode, result.stdout), (1, expected.stdout))

    def test_a_file_that_cannot_be_written_is_kept_and_the_results_are_shown(self):
        roomy = self.folder / "out.json"
        roomy.write_bytes(OLD_CONTENT)
        for path, limits, cause in [(self.full_disk("out.json") / "out.json", {}, "No space"),
                                    (roomy, {FILE_SIZE: 100}, "File too large")]:
            for words, _ in COMMANDS:
                with self.subTest(words=words, cause=cause):
                    result = self.run_program(*words, "-o", path, limits=limits)
                    self.assert_refused(result, cause)
                    self.assertEqual(json.loads(result.stdout)["version"], 1)
                    self.assert_kept(path)

    def test_a_read_only_folder_is_refused_before_the_run(self):
        path = self.read_only_folder() / "out.json"
        for words, _ in COMMANDS:
            with self.subTest(words=words):
                result = self.run_program(*words, "--budget", "1000s", "-o", path)
                self.assert_refused(result, "Read-only")

    def test_no_folder_need_have_room(self):
        folder, full = self.read_only_folder(), self.full_disk()
        for words, status in [*COMMANDS, ([*BENCH, "--asm", "nop"], 0), ([*BENCH, "--", "true"], 0)]:
            for temporary in folder, full:
                result = self.run_program(*words, cwd=folder, env={"TMPDIR": temporary})
                self.assertEqual(result.returncode, status, result.stderr)
                self.assertNotIn("Not counted", result.stdout + result.stderr)

    def test_a_closed_standard_output_is_an_error(self):
        for words, _ in COMMANDS:
            with self.subTest(words=words), closed_pipe() as pipe:
                self.assert_refused(self.run_program(*words, stdout=pipe), "standard output")

    def test_a_closed_standard_error_costs_no_results(self):
        with closed_pipe() as pipe:
            result = self.run_program(*BENCH, f"{BODIES}:crashes", SPIN, "-o", "out.json",
                                      stderr=pipe)
        report = json.loads((self.folder / "out.json").read_text())
        self.assertEqual((result.returncode, report["failures"][0]["name"],
                          report["benchmarks"][0]["run_name"]), (1, "crashes", "spin"))

    def test_a_storm_of_signals_in_the_function(self):
        result = self.run_program(*BENCH, "--format", "csv", "--setup", "start_storm", SPIN)
        self.assertEqual(float(first_row(result.stdout)["instructions"]), SPIN_INSTRUCTIONS)

    def test_a_storm_of_harmless_signals_at_the_command(self):
        words = [*BENCH, "--format", "csv", "--timeout", "5s", SPIN, TENFOLD]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None:
                for number in signal.SIGCHLD, signal.SIGWINCH, signal.SIGSTOP, signal.SIGCONT:
                    process.send_signal(number)
                time.sleep(0.0005)
            rows = list(csv.DictReader(process.stdout))
        self.assertEqual((process.returncode, [row["instructions"] for row in rows]),
                         (0, ["2001", "20001"]))

    def test_a_function_that_starts_a_thousand_threads(self):
        result = self.run_program(*BENCH, "--format", "csv", "--timeout", "100s",
                                  f"{BODIES}:run_threads")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(float(first_row(result.stdout)["instructions"]), 1000 * 100)

    def test_seccomp_leaves_the_counts_to_the_soft_backend(self):
        for kind, launcher in self.without_perf().items():
            for words in [TARE, "bench", SPIN], [SUBJECTS / "own_benchmarks"]:
                with self.subTest(kind=kind, words=words):
                    words = [*launcher, *words, "--budget", "2ms"]
                    row = first_row(self.run_program(*words, "--format", "csv").stdout)
                    self.assertEqual((row["instructions"], row["cycles_quality"]),
                                     ("2001", "estimated"))
                    self.assert_refused(self.run_program(*words, "-e", "page-faults"), "seccomp")

    def test_awkward_names_everywhere(self):
        tare = shutil.copy(TARE, self.folder / f"tare {AWKWARD_NAME}")
        sides = [self.folder / f"{side} {AWKWARD_NAME}" for side in ("old", "new")]
        for side, symbol in zip(sides, ["spin", "spin_tenfold"]):
            side.mkdir()
            library = shutil.copy(BODIES, side / f"{AWKWARD_NAME}:.so")
            result = self.run_program(tare, *BENCH[1:], f"{library}:{symbol}", "--name",
                                      AWKWARD_NAME, "-o", side / f"{AWKWARD_NAME}.json")
            self.assertEqual(result.returncode, 0, result.stderr)
        result = self.run_program(tare, *COMPARE[1:], "--format", "csv", *sides)
        row = first_row(result.stdout)
        self.assertEqual((result.returncode, row["name"], row["old"], row["new"]),
                         (1, f"{AWKWARD_NAME}/{AWKWARD_NAME}", "2001", "20001"))
        program = shutil.copy(shutil.which("true"), sides[0] / "true")
        result = self.run_program(tare, *BENCH[1:], "--format", "csv", "--", program)
        self.assertGreater(float(first_row(result.stderr)["instructions"]), 0)
