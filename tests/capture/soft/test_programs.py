"""Recordings of ordinary programs, of simulated misses, and of programs that end badly."""

import signal
import time
from collections import Counter

from capture.soft.recordings import SUBJECTS, CaptureTest, Recording, Symbols
from soft.program.harness import EXACT, PROGRAMS, Command, sample_text
from soft.program.test_simulators import SIMULATED
from support import need

ENDINGS = SUBJECTS / "endings"
PASSES = 20_000_000


class Totals(CaptureTest):
    def test_a_profile_adds_up_to_what_stat_counts(self) -> None:
        self.write("text", sample_text(2000))
        for command in ([need("gzip"), "-nc", "text"], [PROGRAMS / "library_work"]):
            for events in (EXACT, [*EXACT, *SIMULATED]):
                counted = self.stat(command, "--reproducible", events=events)
                for flags in ([], ["-g"]):
                    with self.subTest(command=command[0], events=len(events), flags=flags):
                        flags += ["--reproducible", "-e", ",".join(events)]
                        recording = self.record(command, *flags)
                        self.assertEqual(recording.stdout, counted.stdout)
                        self.assert_adds_up(recording, counted.counts)

    def test_a_trace_has_the_branches_of_a_profile(self) -> None:
        command = [need("sort"), "--parallel=1", self.write("text", sample_text(300))]
        profile = self.record(command, "--reproducible")
        for flags in ([], ["--options", "code-cache=64K"]):
            (branches,) = self.trace(command, "--reproducible", *flags).branches()
            self.assertEqual(Counter(branches), profile.taken())

    def test_jobs_of_many_threads_and_processes(self) -> None:
        threads: Command = [PROGRAMS / "many_threads"]
        children: Command = [PROGRAMS / "spawn", PROGRAMS / "exit_alone"]
        for command in (threads, children, ["sh", "-c", "echo a | cat"]):
            native = self.native(command)
            for flags in ([], ["-g"]):
                with self.subTest(command=command[0], flags=flags):
                    recording = self.record(command, "-e", "instructions", *flags)
                    self.assertEqual(recording.status, native.status)
                    self.assertEqual(recording.stdout, native.stdout)
                    self.assert_adds_up(recording, recording.totals)
                    self.assertGreater(len(recording.rows["thread-end"]), 1)

    def test_code_that_takes_other_codes_place_is_told_apart(self) -> None:
        plugins = [PROGRAMS / f"plugin{answer}.so" for answer in (1, 2, 2, 2)]
        command = [PROGRAMS / "reload", *plugins]
        recording = self.record(command, "-g", "-e", "instructions")
        costs: Counter[str] = Counter()
        for row in recording.rows["cost"]:
            costs[recording.file_of(row, row.numbers[0])] += row.numbers[2]
        self.assertGreater(costs["plugin1.so"], 0)
        self.assertEqual(costs["plugin2.so"], 3 * costs["plugin1.so"])
        trace = self.trace(command)
        ends = Counter(trace.file_of(r, a) for r in trace.rows["branch"] for a in r.numbers[:2])
        self.assertEqual(ends["plugin2.so"], 3 * ends["plugin1.so"])


class Misses(CaptureTest):
    """The patterns have one instruction that misses; test_simulators.py works out how often."""

    def check(self, pattern: str, event: str, least: int, most: int) -> None:
        program = PROGRAMS / f"pattern-{pattern}"
        costs = self.record([program], "--reproducible", "-e", event).costs(event)
        ((address, misses),) = costs.most_common(1)
        self.assertIn(misses, range(least, most + 1))
        self.assertLess(costs.total() - misses, misses / 100)
        sampled = self.record([program], "--reproducible", "-e", event, "-c", "1")
        self.assertEqual(Counter(sampled.samples()[0]), costs)
        kind = "conditional-branches" if "branch" in event else "loads"
        self.assertIn(address, self.record([program], "-e", kind).costs(kind))

    def test_a_sweep_is_charged_to_its_load(self) -> None:
        self.check("twice_l1", "sim.l1d-misses", 102_400, 102_400)
        self.check("twice_l1", "sim.llc-misses", 1024, 1024)

    def test_a_random_branch_is_charged_with_its_misses(self) -> None:
        self.check("random_branch", "sim.branch-misses", 48_000, 52_000)


class Samples(CaptureTest):
    def test_every_element_of_a_rep_can_be_sampled(self) -> None:
        for name in ("rep_strings", "fault_inside_rep", "loads_and_stores"):
            for event in ("loads", "stores"):
                costs = self.record([PROGRAMS / name], "-e", event).costs(event)
                (samples,) = self.record([PROGRAMS / name], "-e", event, "-c", "1").samples()
                self.assertEqual(Counter(samples), costs)

    def test_jitter_is_seeded_and_breaks_the_step_with_a_loop(self) -> None:
        symbols = Symbols(ENDINGS)

        def sample(*flags: str) -> list[tuple[int, ...]]:
            recording = self.record([ENDINGS], "--reproducible", "-c", "10000", *flags)
            rows = [row.numbers for row in recording.rows["sample"]]
            unsampled = recording.totals["instructions"] - sum(row[2] for row in rows)
            self.assertIn(unsampled, range(10_100))
            return [row for row in rows if symbols.at(row[0]).startswith("spin")]

        self.assertEqual(len({row[0] for row in sample()}), 1)
        jittered = sample("--jitter", "100", "--seed", "5")
        self.assertEqual({row[2] for row in jittered}, set(range(9900, 10_101)))
        share = sum(row[0] == symbols["spin"] for row in jittered) / len(jittered)
        self.assertAlmostEqual(share, 0.5, delta=0.05)
        self.assertEqual(sample("--jitter", "100", "--seed", "5"), jittered)
        self.assertNotEqual(sample("--jitter", "100", "--seed", "6"), jittered)


class Endings(CaptureTest):
    def test_a_profile_survives_a_crash_and_a_kill(self) -> None:
        for how, number in (("crash", signal.SIGSEGV), ("kill", signal.SIGKILL)):
            counts = self.stat([ENDINGS, how], "--reproducible").counts
            for flags in ([], ["-g"]):
                recording = self.record([ENDINGS, how], "--reproducible", *flags)
                self.assertEqual(recording.status, 128 + number)
                self.assert_adds_up(recording, counts)

    def test_the_flight_recorder_ends_at_the_crash(self) -> None:
        symbols = Symbols(ENDINGS)
        recording = self.trace([ENDINGS, "crash"], "--last", "5000")
        (branches,) = recording.branches()
        self.assertEqual(len(branches), 5000)
        self.assertEqual(branches[0], (symbols["spin_branch"], symbols["spin"]))
        self.assertEqual(branches[-1][1], symbols["crash"])
        (end,) = recording.rows["thread-end"]
        self.assertEqual(end.numbers, (signal.SIGSEGV, symbols["crash_store"]))

    def test_the_flight_recorder_survives_sigkill(self) -> None:
        recording = self.trace([ENDINGS, "kill"], "--last", "3")
        (branches,) = recording.branches()
        self.assertEqual((len(branches), branches[-1][1]), (3, Symbols(ENDINGS)["kill_at_once"]))

    def test_a_thread_that_is_ended_by_anothers_exit_is_kept(self) -> None:
        for flags in ([], ["-g"]):
            recording = self.record([ENDINGS, "thread"], *flags)
            self.assert_adds_up(recording, recording.totals)
            self.assertGreaterEqual(
                recording.costs("instructions")[Symbols(ENDINGS)["spin"]], 2 * PASSES
            )

    def test_a_trace_that_hits_the_limit_on_file_size_is_cut_short(self) -> None:
        command = [need("gzip"), "-c", self.write("text", sample_text(20_000))]
        limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"]
        run = self.native([*limited, *self.tare("trace", command)])
        self.assertEqual((run.status, run.stdout), (125, self.native(command).stdout), run.stderr)
        recording = Recording.read(self.output, "(?:total|mapping)")
        self.assertEqual((recording.totals, bool(recording.mappings)), ({}, True))

    def test_a_program_outlives_its_recorder(self) -> None:
        for how in ("daemon", "orphan"):
            with self.subTest(how):
                self.native(self.tare("trace", [ENDINGS, how]))
                go = self.write("go", "")
                deadline = time.monotonic() + 60
                while not (self.folder / "outlived").exists() and time.monotonic() < deadline:
                    time.sleep(0.01)
                (self.folder / "outlived").unlink()
                go.unlink()
