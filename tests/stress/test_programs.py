"""Whole programs under `tare stat` and `tare run`. Each must behave as it does natively."""

import json
import os
import resource
import shutil
import signal

from stress.conditions import (ADDRESS_SPACE, AWKWARD_NAME, FILES, FILE_SIZE, SUBJECTS, StressCase,
                               closed_pipe)
from support import TARE, installed

SOFT = ["stat", "--backend", "soft", "-e", "instructions"]
PERF = ["stat", "--backend", "perf", "-e", "page-faults"]
RUN = ["run"]
LIMITED, STORM = SUBJECTS / "limited", SUBJECTS / "storm"
MIB = 1 << 20
OWN_FAILURE, LOADER_FAILURE = 125, 127
UNUSED_USER = 59_321


class Programs(StressCase):
    def setUp(self):
        super().setUp()
        self.ways = [SOFT, RUN]
        if self.tare(*PERF, "--", "/bin/true").returncode == 0:
            self.ways.append(PERF)

    def count(self, way, *command, before=(), tare=TARE, **options):
        """The result has the report, which is None if there is none, apart from its stderr."""
        result = self.run_program(*before, tare, *way, "--format", "json", "--", *command, **options)
        own, brace, report = result.stderr.partition('{\n  "format"')
        result.stderr, result.report = own, json.loads(brace + report) if brace else None
        return result

    def assert_counted(self, result):
        self.assertTrue(result.report, result.stderr)
        if result.report["format"] == "tare-run":
            self.assertNotIn("no virtual PMU", str(result.report["notes"]))
        else:
            self.assertGreater(result.report["events"][0]["value"] or 0, 0, result.report)

    def assert_same(self, result, native):
        self.assertEqual((result.returncode, result.stdout, result.stderr),
                         (native.returncode, native.stdout, native.stderr))

    def assert_as_native(self, *command, before=(), **options):
        native = self.run_program(*before, *command, **options)
        for way in self.ways:
            with self.subTest(way=way, command=command):
                result = self.count(way, *command, before=before, **options)
                self.assert_same(result, native)
                self.assert_counted(result)
        return native


class Threads(Programs):
    def test_each_of_1000_live_threads_is_counted_exactly(self):
        for limits in ({}, {ADDRESS_SPACE: 4096 * MIB, FILE_SIZE: 4096}):
            result = self.count([*SOFT, "--per-thread"], SUBJECTS / "live_threads", 1000, 5000,
                                limits=limits)
            self.assertEqual(result.stdout, "1000 threads\n", result.report)
            # Ids wrap round, so the main thread need not be listed first.
            threads = sorted(result.report["threads"], key=lambda each: each["tid"] != each["pid"])
            first, *rest = (thread["events"][0]["value"] for thread in threads)
            self.assertEqual(rest, [15 + 2 * 5000] * 1000)
            self.assertEqual(result.report["events"][0]["value"], first + sum(rest))

    def test_1000_threads_of_libc_take_under_a_megabyte_each(self):
        self.assertEqual(self.assert_as_native(STORM, "crowd").stdout, "0 wrong\n")
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 1000 * 1024)

    def test_a_thread_that_tare_has_no_room_for_makes_the_count_invalid(self):
        result = self.count(SOFT, SUBJECTS / "live_threads", 1000, 1,
                            limits={ADDRESS_SPACE: 256 * MIB})
        self.assertEqual(result.report["events"][0]["quality"], "invalid")
        self.assertIn("ulimit -v", result.report["events"][0]["reason"])


class Signals(Programs):
    def test_storms_change_no_result(self):
        self.ways.append([*SOFT, "-e", "@cache,@branch", "--sim-l1d", "1K:2:64"])
        for kind in ("timer", "queued", "threads", "children"):
            self.assertEqual(self.assert_as_native(STORM, kind).stdout, "0 wrong\n")

    def test_a_storm_on_tare_reaches_the_program(self):
        script = ('trap "n=1" USR1; (for i in $(seq 2000); do kill -USR1 $PPID; done) & '
                  'until wait; do :; done; trap "" USR1; exit 7')
        for way in self.ways:
            result = self.count(way, "sh", "-c", script)
            self.assertEqual(result.returncode, 7, result.stderr)
            self.assert_counted(result)


class LimitsOfTheProgram(Programs):
    """tare's own needs must not come out of a limit that the program sets."""

    def check(self, *settings):
        self.assert_as_native(LIMITED, *settings)
        return self.assert_as_native(LIMITED, *settings, LIMITED)

    def test_open_files(self):
        for most in (4, 5, 6, 7):
            self.assertIn(f"{most - 1} descriptors", self.check("n", most, most).stdout)

    def test_too_few_files_for_its_own_dynamic_linker(self):
        self.assertEqual(self.check("n", 3, 3).returncode, LOADER_FAILURE)

    def test_address_space_and_data(self):
        for letter in "vd":
            for most in (8 * MIB, 200 * MIB):
                self.assertIn("2 MiB: 1 1\n300 MiB: 0 0", self.check(letter, most, most).stdout)
            self.assertIn("300 MiB: 1 1", self.check(letter, 400 * MIB, 400 * MIB).stdout)

    def test_raising_a_limit_again(self):
        for letter, low, high in (("v", 50 * MIB, 500 * MIB), ("n", 10, 20)):
            self.check(letter, low, high, letter, high, high)
            self.check(letter, low, low, letter, high, high)
            self.check(letter, high, low)

    def test_a_failed_exec_leaves_the_limits(self):
        text = self.folder / "text"
        text.write_text("no program\n")
        text.chmod(0o755)
        for path in (text, self.folder / "missing"):
            self.assert_as_native(LIMITED, "v", 99 * MIB, 99 * MIB, "n", 9, 9, path)

    def test_file_size_and_processes(self):
        self.check("f", 0, 0)
        self.check("u", 0, 0)


class LimitsFromOutside(Programs):
    def sweep(self, kind, values):
        """Under each limit tare says what it lacks, or the program runs. Gives those runs."""
        runs = []
        for most in values:
            native = self.run_program(LIMITED, limits={kind: most})
            if self.tare("--version", limits={kind: most}).returncode:
                continue  # tare's own dynamic linker has given up
            for way in self.ways:
                with self.subTest(way=way, most=most):
                    result = self.count(way, LIMITED, limits={kind: most})
                    if result.returncode == OWN_FAILURE:
                        self.assert_clear_error(result, OWN_FAILURE)
                        self.assertLess(most, values[-1])
                    else:
                        runs.append((result, native))
        return runs

    def test_open_files(self):
        for result, native in self.sweep(FILES, range(4, 13)):
            self.assert_same(result, native)
            self.assert_counted(result)

    def test_file_size(self):
        for result, native in self.sweep(FILE_SIZE, [0, 50, 4096, 300_000, 300 * MIB]):
            self.assert_same(result, native)
            self.assert_counted(result)

    def test_a_hard_limit_on_memory_that_is_felt_is_reported(self):
        sizes = [size * MIB for size in (*range(4, 20), 24, 32, 48, 64, 128, 310, 512)]
        for kind in (ADDRESS_SPACE, resource.RLIMIT_DATA):
            for result, native in self.sweep(kind, sizes):
                if (result.returncode, result.stdout) != (native.returncode, native.stdout):
                    self.assertIn("ulimit -v", json.dumps(result.report), result)

    def test_soft_limits_are_the_programs_alone(self):
        most = resource.getrlimit(FILES)[1]
        unlimited = 2**64 - 1
        self.assert_as_native(LIMITED, before=[LIMITED, "n", 8, most])
        if resource.getrlimit(ADDRESS_SPACE)[1] == resource.RLIM_INFINITY:
            native = self.assert_as_native(LIMITED, before=[LIMITED, "v", 310 * MIB, unlimited])
            self.assertIn("300 MiB: 1 1", native.stdout)

    def test_processes(self):
        self.top.chmod(0o755)
        self.temporary.chmod(0o777)
        tare, limited = (shutil.copy(path, self.folder) for path in (TARE, LIMITED))
        user = ["setpriv", f"--reuid={UNUSED_USER}", f"--regid={UNUSED_USER}", "--clear-groups"]
        if not installed("setpriv") or self.run_program(*user, limited).returncode:
            self.skipTest("this takes a user with no other process, and so root")
        # tare is a process too, and so is the one that looks after the folder of `tare run`.
        for way, own in ((SOFT, 1), (RUN, 2)):
            none, one, three = (
                self.count(way, limited, before=[*user, limited, "u", most, most], tare=tare)
                for most in (own, own + 1, own + 3))
            self.assert_clear_error(none, OWN_FAILURE, "ulimit")
            self.assertIn("thread: 11\nchild: 11\n", one.stdout)
            self.assertIn("thread: 0\nchild: 0\n", three.stdout)


class Surroundings(Programs):
    def test_awkward_names(self):
        tare = shutil.copy(TARE, self.folder / AWKWARD_NAME)
        program = shutil.copy(LIMITED, self.folder / "pro gram ß")
        for way in self.ways:
            result = self.count(way, program, program, tare=tare)
            self.assert_same(result, self.run_program(program))
            self.assert_counted(result)
            self.assertEqual(result.report["command"], [str(program)] * 2)

    def test_a_full_disk_keeps_the_old_report(self):
        path = self.full_disk("out") / "out"
        for way in self.ways:
            result = self.tare(*way, "-o", path, "--", "/bin/true")
            self.assert_clear_error(result, OWN_FAILURE, "No space left")
            self.assert_kept(path)

    def test_a_read_only_folder_for_the_report_is_found_before_the_run(self):
        path = self.read_only_folder() / "out"
        for way in self.ways:
            result = self.tare(*way, "-o", path, "--", "echo", "ran")
            self.assert_clear_error(result, OWN_FAILURE, "Read-only")
            self.assertEqual(result.stdout, "")

    def test_a_read_only_current_folder(self):
        self.assert_as_native(LIMITED, cwd=self.read_only_folder())

    def test_only_tare_run_needs_room_in_tmpdir(self):
        for folder in (self.read_only_folder(), self.full_disk()):
            for way in self.ways:
                result = self.count(way, "/bin/true", env={"TMPDIR": folder})
                if way is RUN:
                    self.assert_clear_error(result, OWN_FAILURE, "TMPDIR")
                else:
                    self.assert_counted(result)
            self.assertLessEqual({*os.listdir(folder)}, {"filler"})

    def test_closed_pipes(self):
        for way in self.ways:
            with self.subTest(way=way), closed_pipe() as pipe:
                result = self.count(way, "yes", stdout=pipe)
                self.assertEqual(result.returncode, -signal.SIGPIPE)
                self.assert_counted(result)
                self.assertEqual(self.tare(*way, "--", "true", stderr=pipe).returncode, OWN_FAILURE)

    def test_perf_event_open_is_blocked(self):
        for name, launcher in self.without_perf().items():
            with self.subTest(name):
                for way in (["stat"], SOFT, RUN):
                    self.assert_counted(self.count(way, "/bin/true", before=launcher))
                self.assert_clear_error(self.count(PERF, "/bin/true", before=launcher), OWN_FAILURE)

    def test_a_program_in_a_root_without_tares_libraries_runs_uncounted(self):
        root = self.small_disk(16 * 1024)
        for word in ["/bin/echo", *self.run_program("ldd", "/bin/echo").stdout.split()]:
            if word.startswith("/"):
                (root / word[1:]).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(word, root / word[1:])
        (root / "proc").mkdir()
        if self.run_program("mount", "--rbind", "/proc", root / "proc").returncode:
            self.skipTest("/proc cannot be mounted here")
        result = self.count(SOFT, "unshare", "--root", root, "/bin/echo", "ran")
        self.assertEqual((result.returncode, result.stdout), (0, "ran\n"), result.stderr)
        self.assertIn("another root", result.report["events"][0]["reason"])
