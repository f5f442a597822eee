"""`tare explain` and `tare doctor --cpu` keep their verdicts under hard conditions, or say why."""

import json
import shutil
import signal
import subprocess

from stress.conditions import ADDRESS_SPACE, AWKWARD_NAME, FILES, SUBJECTS, StressCase, closed_pipe
from support import HANG_S, TARE

# Only libpfm4 can tell that 0xe01 is 0x010e with its halves swapped.
CODE = """\
#if 2 > 1
wrmsrl(0x186, 0x410e01);
#endif
wrmsr 0x187 "0x4100c4"
wrmsr 0x38f 0x80000003
"""
MISTAKES = [(2, "wrong"), (5, "fault")]
NO_LIBPFM = "libpfm4 could not be loaded"
# A Core 2, as `cpuid -r` prints it: leaf 0xa has two general counters.
DUMP = "".join(f"0x{leaf:08x} 0x00: eax=0x{a:08x} ebx=0x{b:08x} ecx=0x{c:08x} edx=0x{d:08x}\n"
               for leaf, a, b, c, d in [(0, 0xa, 0x756e6547, 0x6c65746e, 0x49656e69),
                                        (1, 0x10676, 0, 0x8014, 0x200231),
                                        (0xa, 0x07280202, 0, 0, 0x503)])
KIB = 1 << 10
LOADER_FAILED = 127


class Explain(StressCase):
    def setUp(self):
        super().setUp()
        self.code, self.dump = (self.folder / (AWKWARD_NAME + end) for end in (".c", ".txt"))
        self.code.write_text(CODE, encoding="utf-16")
        self.dump.write_text(DUMP)
        self.explain = ["explain", "--cpu", "skylake", "--format", "json", self.code]
        self.doctor = ["doctor", "--cpu", self.dump, "--format", "json", "-e", "branches"]

    def assert_explained(self, result):
        self.assertEqual(result.returncode, 1, result.stderr)
        findings = json.loads(result.stdout)["findings"]
        self.assertEqual([(each["line"], each["severity"]) for each in findings
                          if each["severity"] != "note"], MISTAKES)

    def assert_same_or_clear(self, result, expected):
        if result.returncode == 2:
            self.assert_clear_error(result, 2)
        elif NO_LIBPFM in result.stdout:
            self.assertEqual(result.returncode, expected.returncode)
        else:
            self.assertEqual((result.returncode, result.stdout),
                             (expected.returncode, expected.stdout), result.stderr)

    def check_under(self, all_limits):
        for words in self.explain, self.doctor:
            expected = self.tare(*words)
            for limits in all_limits:
                with self.subTest(command=words[0], limits=limits):
                    result = self.tare(*words, limits=limits)
                    if result.returncode != LOADER_FAILED:
                        self.assert_same_or_clear(result, expected)
            self.assertEqual(result.stdout, expected.stdout, "the last limit is ample")

    def test_awkward_paths(self):
        tare = shutil.copy(TARE, self.folder)
        self.assert_explained(self.run_program(tare, *self.explain))
        path = self.folder / f"{AWKWARD_NAME}.json"
        self.assertEqual(self.run_program(tare, *self.doctor, "-o", path).returncode, 0)
        self.assertEqual(json.loads(path.read_text())["cpu"]["model"], 0x17)

    def test_a_full_disk_keeps_the_old_file(self):
        path = self.full_disk("out.json") / "out.json"
        for words in self.explain, self.doctor:
            self.assert_clear_error(self.tare(*words, "-o", path), 2, "No space left")
            self.assert_kept(path)
            with open("/dev/full", "wb") as full:
                self.assert_clear_error(self.tare(*words, stdout=full), 2, "No space left")

    def test_only_the_outputs_folder_has_to_be_writable(self):
        folder = self.read_only_folder()
        self.assert_explained(self.tare(*self.explain, cwd=folder, env={"TMPDIR": folder}))
        self.assert_clear_error(self.tare(*self.explain, "-o", folder / "a"), 2, "Read-only")

    def test_closed_pipes(self):
        with closed_pipe() as pipe:
            result = self.tare(*self.explain, stdout=pipe)
            self.assertEqual((result.returncode, result.stderr), (-signal.SIGPIPE, ""))
            self.assert_explained(self.tare(*self.explain, stderr=pipe))

    def test_perf_is_not_needed(self):
        for kind, launcher in self.without_perf().items():
            with self.subTest(kind=kind):
                self.assert_explained(self.run_program(*launcher, TARE, *self.explain))
                self.assertEqual(self.run_program(*launcher, TARE, *self.doctor).stdout,
                                 self.tare(*self.doctor).stdout)

    def test_few_descriptors(self):
        self.check_under([{FILES: most} for most in range(4, 9)])

    def test_little_address_space(self):
        self.check_under([{ADDRESS_SPACE: kib * KIB} for kib in [*range(6000, 24000, 500), 99000]])

    def test_an_allocation_that_fails_changes_no_finding(self):
        def run_failing(number):
            return self.tare(*self.explain, env={"LD_PRELOAD": SUBJECTS / "libfailing_malloc.so",
                                                 "FAILING_ALLOCATION": str(number)})

        expected = run_failing(0)
        self.assert_explained(expected)
        # Most of them load libpfm4's names, and are alike.
        for number in [*range(1, 40), *range(40, int(expected.stderr), 13)]:
            with self.subTest(number=number):
                self.assert_same_or_clear(run_failing(number), expected)

    def test_a_storm_of_signals_loses_no_input(self):
        with subprocess.Popen([TARE, *self.explain[:-1]], stdin=subprocess.PIPE, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            for letter in CODE:
                process.stdin.write(letter)
                process.stdin.flush()
                for number in 10 * [signal.SIGSTOP, signal.SIGWINCH, signal.SIGCONT]:
                    process.send_signal(number)
            output = process.communicate(timeout=HANG_S)
        self.assert_explained(subprocess.CompletedProcess([], process.returncode, *output))
