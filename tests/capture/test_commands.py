"""What `tare record` and `tare trace` do around any backend: flags, statuses, files and filters."""

import os
import resource
import signal
import socket
import subprocess
import time

from capture.recorder import HELPERS, RecordCase, function_at
from recording.reading import read_back
from recording.recording_file import EXACT, OVERWRITTEN, Recording
from support import TARE, WITHOUT_PERF, output_of, run, tare, works

SOFT = ["--backend", "soft"]
CRASHES = HELPERS / "crashes"
WAYS = [["record", *SOFT], ["trace", *SOFT], ["record", "--timeline"]]


class Commands(RecordCase):
    def test_run_is_described(self):
        recording = self.record("record", *SOFT, "true", "", "two words", cwd=self.folder)
        self.assertEqual(recording.run.command, ["true", "", "two words"])
        self.assertEqual((recording.run.host, recording.run.rank, recording.run.directory),
                         (socket.gethostname(), -1, str(self.folder.resolve())))
        self.assertAlmostEqual(recording.run.start / 1e9, time.time(), delta=120)
        total = recording.end.totals[0]
        self.assertEqual((total.value, total.quality), (recording.costs["instructions"], EXACT))
        self.assertEqual(recording.stderr,
                         f"tare: recorded a profile of {total.value:,} instructions (exact), on "
                         f"the soft backend, in '{self.path}' "
                         f"({self.path.stat().st_size:,} bytes)\n")

    def test_tare_ends_as_the_program_did(self):
        for way in WAYS:
            end = self.record(*way, "sh", "-c", "exit 42", status=42).end
            self.assertEqual((end.status, end.signal), (42, 0))
            end = self.record(*way, "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM).end
            self.assertEqual(end.signal, signal.SIGTERM)

    def test_program_keeps_its_streams_and_descriptors(self):
        script = "cat; ls /proc/$$/fd"
        expected = output_of("sh", "-c", script, input="in\n")
        recording = self.record("record", "--timeline", "sh", "-c", script, input="in\n")
        self.assertEqual(recording.stdout, expected)
        self.assertEqual(self.record("trace", *SOFT, "-q", "true").stderr, "")

    def test_old_file_outlives_a_program_that_cannot_start(self):
        self.path.write_bytes(b"old")
        damaged = self.write("damaged", b"\x7fELF\0\0\0")
        for way in WAYS:
            for program, status in [("no-such-program", 127), (self.path, 126), (damaged, 126)]:
                self.assert_refuses([*way, "-o", self.path, program], str(program), status)
        self.assert_refuses(["record", "-e", "nonsense", "-o", self.path, "true"], "nonsense")
        self.assertEqual(self.path.read_bytes(), b"old")
        self.assertEqual(sorted(self.folder.iterdir()), [damaged, self.path])

    def test_replacing_keeps_the_link_and_the_mode(self):
        target = self.folder / "target"
        target.write_bytes(b"old")
        target.chmod(0o600)
        self.path.symlink_to(target)
        self.record("record", "--timeline", "true")
        self.assertTrue(self.path.is_symlink())
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)

    def test_bad_output_stops_tare_before_the_program(self):
        for path in ["missing/out.rec", ".", "/dev/full", "x" * 300]:
            self.assert_refuses(["record", *SOFT, "-o", path, "touch", "ran"], "cannot write")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_full_disk_leaves_what_fitted_and_lets_the_program_end(self):
        script = f"ulimit -S -f unlimited; '{HELPERS / 'marked'}' spread; echo done"
        result = tare("record", "--timeline", "-o", self.path, "sh", "-c", script,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, -1)))
        self.assertEqual((result.returncode, result.stdout), (125, "done\n"))
        self.assertIn("make room", result.stderr)
        self.assertEqual(read_back(self.path).returncode, 1)

    def test_recording_can_go_down_a_pipe(self):
        result = tare("trace", *SOFT, "-o", "/dev/stdout", CRASHES, status=0, encoding=None)
        self.path.write_bytes(result.stdout)
        self.assertEqual(Recording(self.path).end.status, 0)

    def test_a_dash_is_standard_output_and_the_program_gives_way(self):
        result = tare("record", *SOFT, "-q", "-o", "-", "echo", "words", status=0, encoding=None,
                      cwd=self.folder)
        self.assertEqual((result.stderr, os.listdir(self.folder)), (b"words\n", []))
        self.path.write_bytes(result.stdout)
        self.assertEqual(Recording(self.path).end.status, 0)

    def test_standard_output_may_be_a_socket(self):
        def sent_by(*words):
            ours, theirs = socket.socketpair()
            with ours, subprocess.Popen([TARE, *words], stdout=theirs) as process:
                theirs.close()
                sent = b"".join(iter(lambda: ours.recv(1 << 16), b""))
            self.assertEqual(process.returncode, 0)
            return sent

        for way in WAYS:
            self.path.write_bytes(sent_by(*way, "-q", "-o", "-", "true"))
            self.assertEqual(Recording(self.path).end.status, 0)
        self.path.write_bytes(sent_by("record", *SOFT, "-q", "-o", "/dev/fd/1", "true"))
        self.assertIn(b"profile of 'true'", sent_by("report", self.path, "-o", "/dev/stdout"))

    def test_output_names_are_expanded(self):
        launchers = [({}, 0), ({"OMPI_COMM_WORLD_RANK": "12", "SLURM_PROCID": "1"}, 12),
                     ({"PMI_RANK": "3"}, 3), ({"SLURM_PROCID": "4"}, 4), ({"PMI_RANK": "../x"}, 0)]
        for way in [["record", "--timeline"], ["stat", "-e", "time"]]:
            for env, rank in launchers:
                result = tare(*way, "-o", "%r.%h.%p.%%r.5%", "sh", "-c", "echo $PPID", env=env,
                              cwd=self.folder)
                name = f"{rank}.{socket.gethostname()}.{result.stdout.strip()}.%r.5%"
                self.assertTrue((self.folder / name).exists(), os.listdir(self.folder))
        tare("record", "--timeline", "true", cwd=self.folder)
        self.assertTrue((self.folder / "tare.rec").exists())

    def test_bad_usage_gives_the_cause(self):
        for words, message in [
                ("record", "no program to run"), ("record -c 0 true", "from 1 to"),
                ("record -c 1e6 true", "whole number"), ("record -c -5 true", "whole number"),
                ("record -c 99999999999999999999 true", "whole number"),
                ("record --last 5 true", "unknown flag"), ("trace -g true", "unknown flag"),
                ("trace --lats 5 true", "did you mean '--last'"),
                ("trace --last 16777217 true", "to 16777216"), ("record --output= true", "empty"),
                ("record --jitter 5 true", "without --period"),
                ("record -c 5 --jitter 5 true", "at most 4"),
                ("record -c 5 -F 5 true", "do not go together"),
                ("record -F 99 --backend soft true", "only on the perf backend"),
                ("trace --region a --backend perf true", "only on the soft backend"),
                ("record -e time --backend soft true", "cannot record 'time'"),
                ("record --timeline -e time,tsc true", "one event"),
                ("record --backend fast true", "fast")]:
            self.assert_refuses(words.split(), message)
        self.assertEqual(list(self.folder.iterdir()), [])
        for verb in ["record", "trace"]:
            self.assertIn(f"Usage: tare {verb}", tare(verb, "--help").stdout)

    def test_soft_serves_where_perf_is_blocked(self):
        if not works(WITHOUT_PERF, "/bin/true"):
            self.skipTest("seccomp filters cannot be set here")
        for verb in ["record", "trace"]:
            run(WITHOUT_PERF, TARE, verb, "-o", self.path, "true")
            self.assertEqual(Recording(self.path).run.backend, "soft")


class Traces(RecordCase):
    def trace(self, *words, **options):
        recording = self.record("trace", *SOFT, *words, **options)
        recording.hops = [(function_at(recording, each, each.source),
                           function_at(recording, each, each.target))
                          for taken in recording.branches.values() for each in taken]
        return recording

    def test_filter_by_function(self):
        self.assertEqual(self.trace("--function", "loop", "--function", "st?re", CRASHES).hops,
                         [("load_level", "loop"), *[("loop", "loop")] * 999, ("loop", "load_level"),
                          ("load_level", "store"), ("store", "load_level")])

    def test_filter_by_module(self):
        whole = self.record("trace", *SOFT, CRASHES)
        (own,) = [each for each in whole.mappings if each.path.endswith("/crashes")]
        expected = sum(any(0 <= end - own.start < own.size for end in (each.source, each.target))
                       for each in whole.branches[1])
        for name in ["crashes", "cra*", CRASHES]:
            self.assertEqual(len(self.trace("--module", name, CRASHES).hops), expected)
        self.assertEqual(self.trace("--module", "libc", "--function", "loop", CRASHES).hops, [])

    def test_filter_that_matches_nothing_is_pointed_out(self):
        for flag in ["--module", "--function"]:
            self.assertIn(f"{flag} 'crash' matches no", self.trace(flag, "crash", CRASHES).stderr)

    def test_flight_recorder_shows_the_way_to_a_crash(self):
        recording = self.trace("--last", 1003, CRASHES, "now", status=-signal.SIGSEGV)
        self.assertEqual(recording.hops, [("main", "load_level"), ("load_level", "loop"),
                                          *[("loop", "loop")] * 999, ("loop", "load_level"),
                                          ("load_level", "store")])
        self.assertEqual(recording.lost(OVERWRITTEN) + 1003, recording.end.totals[0].value)
        self.assertRegex(recording.stderr, r"(?s)call +main\b.*-> load_level.*999 times.*"
                                           r"-> store\b.*SIGSEGV at store\S* \(crashes\.c:\d+\)")

    def test_flight_recorder_shows_a_childs_crash_and_no_clean_exit(self):
        shown = self.trace("--last", 5, "sh", "-c", f"'{CRASHES}' now; true")
        self.assertEqual(shown.stderr.count("oldest first"), 1)
        self.assertIn("SIGSEGV at store", shown.stderr)
        self.assertNotIn("oldest first", self.trace("--last", 5, CRASHES).stderr)
