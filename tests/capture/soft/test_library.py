"""Recordings of a region: by the library itself, and by `tare trace --region`."""

import os
import signal
import time
from collections import Counter

from capture.soft.recordings import SUBJECTS, UNKNOWN, CaptureTest, Recording, Symbols
from soft.program.harness import EXACT, Command, Counts
from soft.program.test_simulators import SIMULATED

PROGRAM = SUBJECTS / "regions"
SYMBOLS = Symbols(PROGRAM)
LOOP = (SYMBOLS["spin_branch"], SYMBOLS["spin"])
# For each case: the passes of its loop in the chosen region, and the calls that they are made in.
CASES = {"nested": (1111, 4), "threads": (1200, 12), "forks": (1110, 3), "exits": (1000, 1)}


def subject(case: str, action: str, options: str = "", events: str = ",".join(EXACT)) -> Command:
    return [PROGRAM, case, action, events, options]


def counts_read(recording: Recording) -> Counts:
    return {name.decode(): int(n) for name, n in map(bytes.split, recording.stdout.splitlines())}


class Profiles(CaptureTest):
    def test_only_the_chosen_region_is_charged(self) -> None:
        for case, (passes, calls) in CASES.items():
            for options in ("", "call-paths"):
                with self.subTest(case=case, options=options):
                    recording = self.capture(subject(case, "record", options))
                    self.assert_adds_up(recording, recording.totals)
                    costs = recording.costs("instructions")
                    self.assertEqual(costs[SYMBOLS["spin"]], passes)
                    self.assertEqual(costs[SYMBOLS["spin_return"]], calls)

    def test_a_profile_adds_up_to_what_the_region_counts(self) -> None:
        for case in ("threads", "allocates", "split", "by_pointer"):
            for events in (EXACT, [*EXACT, *SIMULATED]):
                for options in ("", "call-paths"):
                    with self.subTest(case=case, events=len(events), options=options):
                        recording = self.capture(subject(case, "record", options, ",".join(events)))
                        self.assert_adds_up(recording, counts_read(recording))

    def test_a_marker_that_spans_two_pages_is_left_out(self) -> None:
        self.assertEqual(self.capture(subject("split", "record")).totals["instructions"], 8)

    def test_paths_begin_in_the_function_that_has_the_markers(self) -> None:
        stacks = self.capture(subject("threads", "record", "call-paths")).stacks(SYMBOLS)
        self.assertEqual({s[:-1] for s in stacks if s[-1] == "spin"}, {("spin_in",)})

    def test_a_fibre_keeps_its_path_from_one_call_of_the_region_to_the_next(self) -> None:
        recording = self.capture(subject("new_fibre", "record", "call-paths"))
        callers = {path[-3:-1] for path in self.folded() if path[-1] == "spin"}
        self.assertEqual(callers, {("in_fibre", "takes_turns")})
        self.assertNotIn(UNKNOWN, recording.notes)

    def test_a_fibre_from_before_the_recording_has_an_unknown_caller(self) -> None:
        recording = self.capture(subject("old_fibre", "record", "call-paths"))
        callers = {path[:-1] for path in self.folded() if path[-1] == "spin"}
        self.assertEqual(callers, {(UNKNOWN, "takes_turns")})
        self.assertIn(UNKNOWN, recording.notes)

    def test_samples_fall_on_every_nth_event(self) -> None:
        recording = self.capture(subject("exits", "record", "period=100", "conditional-branches"))
        self.assertEqual(recording.samples(), [[SYMBOLS["spin_branch"]] * 10])

    def test_a_region_that_cannot_be_followed_has_no_totals(self) -> None:
        for case, reason in (("traps", "breakpoint"), ("jumps", "signal handler")):
            recording = self.capture(subject(case, "record"))
            self.assertEqual(set(recording.totals.values()), {-(2**63)})
            self.assertIn(reason, recording.reasons)

    def test_a_recording_to_a_descriptor(self) -> None:
        for fd in (3, 9):
            shell = f'PATH_OF_RECORDING=/dev/fd/{fd} exec "$@" {fd}>'
            command = ["-", *subject("nested", "record")]
            recording = self.capture(["sh", "-c", shell + "recording", *command])
            self.assertEqual(recording.costs("instructions")[SYMBOLS["spin"]], CASES["nested"][0])
            run = self.native(["sh", "-c", shell + "&-", *command])
            self.assertIn("Bad file descriptor", run.stderr)

    def test_bad_requests_are_explained(self) -> None:
        for action, options, events, words in (
            ("record", "last=5", "calls", "has no option 'last=5'"),
            ("record", "period=0", "calls", "give a number from 1"),
            ("record", "period=99999999999999999999", "calls", "give a number from 1"),
            ("record", "period=5 jitter=5", "calls", "less than the period"),
            ("record", "", "time", "cannot record 'time'"),
            ("trace", "call-paths", "calls", "has no option 'call-paths'"),
        ):
            run = self.native(subject("nested", action, options, events))
            self.assertEqual((run.status, self.output.exists()), (1, False))
            self.assertIn(words, run.stderr)
        self.output.mkdir()
        self.assertRegex(self.native(subject("nested", "record")).stderr, "^-8 .*recording")


class Traces(CaptureTest):
    def check(self, recording: Recording, passes: int, calls: int) -> None:
        branches = Counter(sum(recording.branches(), []))
        self.assertEqual(branches[LOOP], passes - calls)
        returns = [n for (source, _), n in branches.items() if source == SYMBOLS["spin_return"]]
        self.assertEqual(sum(returns), calls)
        self.assertEqual(branches.total(), recording.totals["taken-branches"])
        self.assertTrue(all(SYMBOLS.at(address) for branch in branches for address in branch))

    def test_the_library_traces_the_chosen_region(self) -> None:
        for case, numbers in CASES.items():
            with self.subTest(case):
                self.check(self.capture(subject(case, "trace")), *numbers)

    def test_the_command_traces_a_region_by_its_name(self) -> None:
        for case, numbers in CASES.items():
            for events in ("instructions", "time"):
                with self.subTest(case=case, events=events):
                    command = subject(case, "neither", events=events)
                    self.check(self.trace(command, "--region", "chosen"), *numbers)

    def test_the_command_reaches_a_process_without_the_environment(self) -> None:
        twice = ["sh", "-c", '"$@"; env -i "$@"', "sh", *subject("nested", "neither")]
        passes, calls = CASES["nested"]
        self.check(self.trace(twice, "--region", "chosen"), 2 * passes, 2 * calls)

    def test_a_process_that_cannot_reach_the_command_spoils_the_total(self) -> None:
        as_nobody = ["setpriv", "--reuid=65534"]
        if os.geteuid() or self.native([*as_nobody, *subject("nested", "neither")]).status:
            self.skipTest("it needs root, and a build that another user can run")
        for way in " ".join(as_nobody), "env -i " + " ".join(as_nobody):
            with self.subTest(way):
                twice = ["sh", "-c", f'"$@"; {way} "$@"', "sh", *subject("nested", "neither")]
                run = self.native(self.tare("trace", twice, "--region", "chosen"))
                self.assertIn("could not reach tare", run.stderr)
                self.assertIn("could not reach tare", self.report())

    def test_the_library_filters_by_module_and_function(self) -> None:
        (branches,) = self.capture(subject("exits", "trace", "function=spin")).branches()
        self.assertEqual(len(branches), 1 + 999 + 1)
        self.assertEqual(self.capture(subject("exits", "trace", "module=libc")).branches(), [])
        recording = self.capture(subject("exits", "trace", "module=regions function=absent"))
        self.assertIn("'absent' matches no symbol", recording.notes)

    def test_a_region_that_never_begins_is_pointed_out(self) -> None:
        recording = self.trace(subject("nested", "neither"), "--region", "missing")
        self.assertEqual(recording.branches(), [])
        self.assertIn("never began a region of that name", recording.notes)

    def test_a_long_trace_has_every_branch(self) -> None:
        recording = self.capture(subject("allocates", "trace", "last=1"))
        self.assertLessEqual(recording.totals.items(), counts_read(recording).items())
        self.assertGreater(recording.totals["taken-branches"], 1_000_000)

    def test_a_trace_ends_with_the_call_that_led_to_a_crash(self) -> None:
        recording = self.trace(subject("crashes", "neither"), "--region", "chosen", "--last", "9")
        self.assertEqual(recording.status, 128 + signal.SIGSEGV)
        self.assertEqual([to for _, to in recording.branches()[0]], [SYMBOLS["count_up"]])

    def test_the_flight_recorder_survives_sigkill(self) -> None:
        recording = self.capture(subject("dies", "trace", "last=2000"))
        self.assertEqual(recording.status, 128 + signal.SIGKILL)
        deadline = time.monotonic() + 60
        while not recording.totals and time.monotonic() < deadline:
            time.sleep(0.01)
            recording = Recording.read(self.output)
        (branches,) = recording.branches()
        self.assertEqual((len(branches), branches[0]), (2000, LOOP))
        self.assertEqual(branches.count((SYMBOLS["count_up_branch"], SYMBOLS["count_up"])), 2)
