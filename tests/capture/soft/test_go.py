"""Call paths of a Go program, as read off the source in subjects/goroutines."""

from collections import Counter
from pathlib import Path

from capture.soft.recordings import SUBJECTS, UNKNOWN, WORK, CaptureTest
from support import need, run

PROGRAM = SUBJECTS / "goroutines"


class Goroutines(CaptureTest):
    @classmethod
    def setUpClass(cls) -> None:
        run(need("go"), "build", "-buildvcs=false", "-o", PROGRAM,
            cwd=Path(__file__).parent / "subjects" / "goroutines",
            env={"CGO_ENABLED": "1", "GOCACHE": SUBJECTS / "go-cache"})

    def stacks(self, name: str) -> Counter[tuple[str, ...]]:
        recording = self.record([PROGRAM, name], "-g", "-e", "instructions")
        self.assertEqual((recording.status, recording.stdout), (0, b"done\n"))
        self.assertNotIn(UNKNOWN, recording.notes)
        return self.folded()

    def check(self, name: str, calls: dict[str, int]) -> Counter[tuple[str, ...]]:
        """`calls` names the program's own functions on each way to Work, but for `deep`."""
        stacks = self.stacks(name)
        callers: Counter[str] = Counter()
        for path, value in stacks.items():
            if "unit.Work" in path[-1]:
                own = [each.removeprefix("main.") for each in path if each.startswith("main.")]
                callers[";".join(n for n in own if n != "deep" and n.isalpha())] += value
        self.assertEqual(dict(callers), {path: times * WORK for path, times in calls.items()})
        return stacks

    def test_a_stack_that_grows(self) -> None:
        stacks = self.check("grows", {"main;grows;bottom": 1, "main;grows": 1})
        deepest = {path.count("main.deep") for path in stacks if "main.bottom" in path}
        self.assertEqual(deepest, {301})
        # The scheduler's call that started the goroutine is not waiting for it.
        self.assertEqual({path[0] for path in stacks if "main.main" in path}, {"runtime.main"})

    def test_goroutines_that_change_thread(self) -> None:
        calls = {"left;rounds;yields": 20 * 100, "right;rounds;yields": 20 * 200}
        self.check("migrates", calls | {"main;migrates": 1})

    def test_stacks_that_another_thread_shrinks(self) -> None:
        sleeping = {"small;swells;sleeps": 50, "large;swells;sleeps": 50}
        self.check("shrinks", sleeping | {"small;swells;bottom": 50, "large;swells;bottom": 150})

    def test_preemption_by_a_signal(self) -> None:
        stacks = self.check("preempted", {"early;spins": 2, "late;spins": 2})
        self.assertTrue(any("main.spins;runtime.asyncPreempt" in ";".join(p) for p in stacks))

    def test_panics_that_are_recovered(self) -> None:
        failures = {f"main;panics;catches;{how};recovers": 5 for how in ("throws", "faults")}
        self.check("panics", failures | {"main;panics": 5})

    def test_thousands_of_goroutines_on_used_stacks(self) -> None:
        self.check("reuses", {"brief;yields": 2000, "quits;yields": 2000, "locked;yields": 40})

    def test_a_threads_first_goroutine_is_outermost_from_its_start(self) -> None:
        # A sample's path cannot be mended later. 2002 is 14 periods.
        self.record([PROGRAM, "spreads"], "-g", "-c", "143")
        roots: Counter[str] = Counter()
        for path, value in self.folded().items():
            if "unit.Work" in path[-1]:
                roots[path[0].split(".")[0]] += value
        self.assertEqual(dict(roots), {"main": 20 * WORK})

    def test_a_stack_that_grows_in_a_callback_from_c(self) -> None:
        paths = {"crosses": 5, "crosses;calledBack": 10, "crosses;calledBack;yields": 10}
        calls = {f"once;{path}": times for path, times in paths.items()}
        self.check("callbacks", calls | {f"twice;{path}": 2 * n for path, n in paths.items()})
