"""Simulated misses of patterns/patterns.S, worked out by hand, and of gzip, against Cachegrind.

By default both L1 caches are 32K:8:64 (64 sets) and the LLC is 8M:16:64: LRU and write-allocate.
"""

from pathlib import Path

from soft.program.harness import PROGRAMS, Counts, ProgramTest, sample_text
from support import need

L1I, L1D, BRANCH = "sim.l1i-misses", "sim.l1d-misses", "sim.branch-misses"
LLC_REFERENCES, LLC = "sim.llc-references", "sim.llc-misses"
SIMULATED = [L1I, L1D, LLC_REFERENCES, LLC, BRANCH]
BRANCHES = 100_000
# Beside its pattern, a run touches a line or two of code, and a line of stack before and after.
SLACK = 6


class Patterns(ProgramTest):
    def measure(self, pattern: str) -> list[Counts]:
        """The pattern as a program, and then twice as a region, which starts cold each time."""
        run = self.stat([PROGRAMS / f"pattern-{pattern}"], events=SIMULATED)
        self.assertEqual((run.status, run.qualities), (0, {"simulated"}), run.stderr)
        regions = self.native([PROGRAMS / "regions", pattern, ",".join(SIMULATED)])
        self.assertEqual(regions.status, 0, regions.stderr)
        rows = [line.split() for line in regions.stdout.decode().splitlines()]
        self.assertEqual([quality for _, _, quality in rows], ["simulated"] * 10)
        return [run.counts] + [{n: int(v) for n, v, _ in half} for half in (rows[:5], rows[5:])]

    def assert_misses(self, pattern: str, wanted: Counts, slack: int = SLACK) -> None:
        for scope, counts in zip(("program", "region", "region again"), self.measure(pattern)):
            for event, least in wanted.items():
                self.assertIn(counts[event], range(least, least + slack + 1), f"{event}, {scope}")
            self.assertEqual(counts[LLC_REFERENCES], counts[L1I] + counts[L1D], scope)

    def test_a_sweep_that_fits_misses_each_line_once(self) -> None:
        self.assert_misses("half_of_l1", {L1D: 256, LLC: 256, L1I: 0})
        self.assert_misses("all_of_l1", {L1D: 512, LLC: 512})

    def test_a_sweep_that_does_not_fit_misses_each_line_on_each_pass(self) -> None:
        self.assert_misses("twice_l1", {L1D: 1024 * 100, LLC: 1024})
        self.assert_misses("twice_l1_by_words", {L1D: 1024 * 100, LLC: 1024})
        self.assert_misses("twice_llc", {L1D: 262_144 * 3, LLC: 262_144 * 3})

    def test_a_set_holds_eight_lines(self) -> None:
        self.assert_misses("eight_in_a_set", {L1D: 8})
        self.assert_misses("nine_in_a_set", {L1D: 9 * 1000, LLC: 9})

    def test_the_least_recently_used_line_goes(self) -> None:
        # The hot line keeps one way, so eight others take turns in seven. FIFO would lose it too.
        self.assert_misses("hot_line", {L1D: 8 * 1000 + 1})

    def test_a_store_allocates_its_line(self) -> None:
        self.assert_misses("stores", {L1D: 256})

    def test_a_rep_touches_every_line(self) -> None:
        self.assert_misses("rep_copy", {L1D: 2 * 1024, LLC: 2 * 1024})

    def test_code_has_a_cache_of_its_own(self) -> None:
        self.assert_misses("small_code", {L1I: 256, L1D: 0})
        self.assert_misses("large_code", {L1I: 1025 * 10, LLC: 1025})

    def test_a_random_branch_is_missed_half_the_time(self) -> None:
        self.assert_misses("random_branch", {BRANCH: BRANCHES * 48 // 100}, BRANCHES * 4 // 100)

    def test_one_of_four_random_targets_is_missed_three_times_in_four(self) -> None:
        self.assert_misses("random_target", {BRANCH: BRANCHES * 73 // 100}, BRANCHES * 4 // 100)

    def test_regular_branches_are_learnt(self) -> None:
        for pattern in ("periodic_branch", "returns", "fixed_target"):
            with self.subTest(pattern):
                self.assert_misses(pattern, {BRANCH: 0}, BRANCHES // 1000)

    def test_the_geometry_can_be_given(self) -> None:
        for pattern, flag, geometry, event, least in (
            ("twice_l1", "--sim-l1d", "64K:8:64", L1D, 1024),
            ("twice_l1", "--sim-l1d", "32K:8:128", L1D, 512 * 100),
            ("nine_in_a_set", "--sim-l1d", "48K:12:64", L1D, 9),
            ("eight_in_a_set", "--sim-l1d", "4K:1:64", L1D, 8 * 1000),
            ("large_code", "--sim-l1i", "128K:8:64", L1I, 1025),
            ("twice_llc", "--sim-llc", "32M:16:64", LLC, 262_144),
        ):
            with self.subTest(pattern=pattern, geometry=geometry):
                run = self.stat([PROGRAMS / f"pattern-{pattern}"], flag, geometry, events=[event])
                self.assertIn(run.counts[event], range(least, least + SLACK + 1))

    def test_the_hosts_geometry_is_the_one_that_linux_reports(self) -> None:
        cache = Path("/sys/devices/system/cpu/cpu0/cache/index0")
        if not cache.exists():
            self.skipTest("Linux does not describe this CPU's caches")
        fits = int((cache / "size").read_text().strip("K\n")) >= 64
        least = 1024 if fits else 1024 * 100
        run = self.stat([PROGRAMS / "pattern-twice_l1"], "--sim-cache", "host", events=[L1D])
        self.assertIn(run.counts[L1D], range(least, least + SLACK + 1))


class AgainstCachegrind(ProgramTest):
    def test_data_misses_agree_within_two_percent(self) -> None:
        command = [need("gzip"), "-nc", str(self.write("text", sample_text(20_000)))]
        tool = [need("valgrind"), "--tool=cachegrind", "--cache-sim=yes"]
        geometry = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
        theirs = self.native([*tool, *geometry, "--cachegrind-out-file=profile", *command])
        self.assertEqual(theirs.status, 0, theirs.stderr)
        profile = (self.folder / "profile").read_text().splitlines()
        lines = dict(line.partition(":")[::2] for line in profile)
        summary = dict(zip(lines["events"].split(), map(int, lines["summary"].split())))
        wanted = summary["D1mr"] + summary["D1mw"]
        run = self.stat(command, events=SIMULATED)
        self.assertEqual(run.stdout, theirs.stdout)
        self.assertAlmostEqual(run.counts[L1D], wanted, delta=wanted * 0.02)
