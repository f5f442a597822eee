"""Call paths of subjects/paths.cpp, which has no frame pointers, as read off its source."""

from collections import Counter

from capture.soft.recordings import SUBJECTS, UNKNOWN, WORK, CaptureTest, Recording, Symbols

PROGRAM = SUBJECTS / "paths"
SIGNALS = {"signals;raiser;handler": 2, "signals;raiser": 1, "signals;after": 1}


def callers_of_work(recording: Recording) -> Counter[str]:
    """The instructions of `work`, by the calls that lead there from main or a thread's start."""
    callers: Counter[str] = Counter()
    for stack, value in recording.stacks(Symbols(PROGRAM)).items():
        if stack[-1] == "work":
            names = [name for name in stack[:-1] if name not in ("_start", "main")]
            callers[";".join(names)] += value
    return callers


class Paths(CaptureTest):
    def check(self, name: str, calls: dict[str, int]) -> None:
        wanted = {path: times * WORK for path, times in calls.items()}
        recording = self.record([PROGRAM, name], "-g", "-e", "instructions")
        self.assertEqual(recording.status, 0)
        self.assert_adds_up(recording, recording.totals)
        self.assertEqual(dict(callers_of_work(recording)), wanted)
        self.assertNotIn("folded", recording.notes)
        # 2002 is 14 periods, so each call has just that many samples, wherever it starts.
        sampled = self.record([PROGRAM, name], "-g", "-c", "143", "--options", "code-cache=64K")
        self.assertEqual(dict(callers_of_work(sampled)), wanted)

    def test_a_tail_call_takes_its_callers_place(self) -> None:
        paths = ("tail_calls;tail_callee", "tail_calls;finds_itself", "tail_calls;after")
        self.check("tail_calls", dict.fromkeys(paths, 1))

    def test_exceptions_run_cleanups_and_handlers_on_their_own_paths(self) -> None:
        paths = ("exceptions;cleans_up;thrower", "exceptions;cleans_up", "exceptions")
        self.check("exceptions", dict.fromkeys(paths, 3) | {"exceptions;after": 1})

    def test_longjmp_ends_the_calls_that_it_skips(self) -> None:
        paths = ("long_jumps;jumper;jumper;jumper", "long_jumps", "long_jumps;after")
        self.check("long_jumps", dict.fromkeys(paths, 1))

    def test_thousands_of_longjmps(self) -> None:
        self.check("often", {"often" + ";jumper" * 21: 2000, "often;after": 1})

    def test_a_handler_is_called_by_what_it_interrupts(self) -> None:
        self.check("signals", SIGNALS)

    def test_a_handler_on_a_lower_stack(self) -> None:
        self.check("stack_below", {f"stack_below;on_stack;{p}": n for p, n in SIGNALS.items()})

    def test_a_handler_on_a_higher_stack(self) -> None:
        self.check("stack_above", {f"on_stack;{path}": n for path, n in SIGNALS.items()})

    def test_a_coroutine_keeps_its_path_while_others_run(self) -> None:
        calls = {"first_fiber;yields": 2, "second_fiber;yields": 2, "second_fiber;after": 1}
        paths = {f"coroutines;{path}": times for path, times in calls.items()}
        self.check("coroutines", paths | {"coroutines": 6})

    def test_a_forked_child_goes_on_from_its_parents_path(self) -> None:
        self.check("forks", {"forks;forker": 2, "forks;after": 1})

    def test_shallow_recursion_is_kept_in_full(self) -> None:
        self.check("shallow", {"shallow" + ";descend" * 100: 1, "shallow;after": 1})

    def test_folded_recursion_keeps_each_functions_total_and_calls(self) -> None:
        recording = self.record([PROGRAM, "deep"], "-g", "-e", "instructions")
        totals: Counter[str] = Counter()
        for path, value in callers_of_work(recording).items():
            totals.update(dict.fromkeys(path.split(";"), value // WORK))
        wanted = {"deep": 1026, "descend": 1, "branches": 1024, "rarely": 1024, "after": 1}
        self.assertEqual(dict(totals), wanted)
        self.assertIn("folded", recording.notes)
        self.assertLess(len(recording.rows["path"]), 20_000)
        symbols = Symbols(PROGRAM)
        calls: Counter[str] = Counter()
        for row in recording.rows["path"]:
            calls[symbols.at(row.numbers[2])] += row.numbers[3]
        wanted = {"descend": 100_001, "branches": 2**19 - 1, "rarely": 1, "work": 1026}
        self.assertEqual({name: calls[name] for name in wanted}, wanted)

    def test_paths_past_the_limit_have_an_unknown_caller(self) -> None:
        recording = self.record([PROGRAM, "too_many"], "-g", "-c", str(WORK))
        self.assertIn("4,194,304", recording.notes)
        callers = {path[-3:]: value for path, value in self.folded().items() if path[-1] == "work"}
        self.assertEqual(callers, {("too_many", UNKNOWN, "work"): WORK})
