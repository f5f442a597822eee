"""Call paths across switches of stacks, as read off the source of subjects/fibres.cpp."""

import json
from collections import Counter
from pathlib import Path

from capture.soft.recordings import SUBJECTS, UNKNOWN, WORK, CaptureTest, Symbols

PROGRAM = SUBJECTS / "fibres"
SOURCES = Path(__file__).parent / "subjects"
# Of 64 fibres one in four is odd, and each works once in each of 5 turns.
TURNS = {"even;loops;yields": 48 * 5, "odd;loops;yields": 16 * 5}


def under(starter: str) -> dict[str, int]:
    return {f"{starter};{path}": times for path, times in TURNS.items()}


class Fibres(CaptureTest):
    def callers_of_work(self, program: Path) -> Counter[str]:
        """The instructions of `work`, by the program's own functions that lead there."""
        own = set(Symbols(program).names) - {"_start", "main"}
        callers: Counter[str] = Counter()
        for path, value in self.folded().items():
            if path[-1] == "work":
                callers[";".join(name for name in path[:-1] if name in own)] += value
        return callers

    def check(self, name: str, calls: dict[str, int]) -> None:
        wanted = {path: times * WORK for path, times in calls.items()}
        # 2002 is 14 periods, so each call has just that many samples, wherever it starts.
        for flags in (["-e", "instructions"], ["-c", "143", "--options", "code-cache=64K"]):
            recording = self.record([PROGRAM, name], "-g", *flags)
            self.assertEqual(recording.status, 0)
            self.assertEqual(dict(self.callers_of_work(PROGRAM)), wanted)
            self.assertNotIn(UNKNOWN, recording.notes)

    def test_fibres_that_change_thread_at_each_turn(self) -> None:
        self.check("migrating", under("migrating;swap_in") | {"takes_turns": 4 * 5})

    def test_a_forked_child_resumes_its_parents_fibres(self) -> None:
        self.check("forking", under("forking;swap_in"))

    def test_stacks_inside_a_frame_start_under_its_function(self) -> None:
        self.check("enclosed", under("enclosed"))

    def test_small_neighbours_that_start_one_another_are_siblings(self) -> None:
        self.check("neighbours", under("neighbours;hop"))

    def test_a_stack_that_is_given_up_and_used_again(self) -> None:
        self.check("reused", under("reused;hop_in;hop"))

    def test_stacks_that_are_copied_to_one_place(self) -> None:
        self.check("copied", under("copied;take_turns_copying;hop_in;hop"))

    def test_stacks_that_are_copied_in_after_the_switch(self) -> None:
        self.check("shifted", under("shifted;hop_in;hop"))

    def test_ucontexts_that_share_one_stack(self) -> None:
        self.check("copied_contexts", under("copied_contexts;take_turns_copying;swap_in"))

    def test_fibres_that_switch_by_longjmp(self) -> None:
        self.check("jumping", under("jumping;jump_in"))

    def test_fibres_that_switch_inside_a_signal_handler(self) -> None:
        self.check("interrupted", under("interrupted;swap_in"))

    def test_boost_fibers_that_threads_share(self) -> None:
        program = self.folder / "boost"
        flags = ["-O1", "-no-pie", "-pthread", "-DWITH_BOOST", "-lboost_fiber", "-lboost_context"]
        if self.native(["c++", "-o", program, SOURCES / "fibres.cpp", *flags]).status:
            self.skipTest("Boost.Fiber is not installed")
        recording = self.record([program, "boost_fibers"], "-g", "-e", "instructions")
        totals: Counter[str] = Counter()
        for path, value in self.callers_of_work(program).items():
            totals.update(dict.fromkeys(path.split(";"), value // WORK))
        self.assertEqual((totals["few"], totals["many"]), (32 * 5, 32 * 50))
        self.assertEqual(totals["yields"], 32 * 55)
        self.assertNotIn(UNKNOWN, recording.notes)

    def test_a_stack_that_moves_without_a_trace_has_an_unknown_caller(self) -> None:
        recording = self.record([PROGRAM, "untraceable"], "-g", "-e", "instructions")
        self.assertIn(UNKNOWN, recording.notes)
        self.assertEqual(self.folded()[UNKNOWN, "wanders", "work"], WORK)
        self.assertEqual(self.callers_of_work(PROGRAM)["untraceable"], WORK)
        column = json.loads(self.report("--format", "json"))["columns"][0]
        self.assertEqual((column["quality"], column["total_quality"]), ("exact", "estimated"))
        self.assertIn("by own instructions (exact; totals estimated):", self.report())
        self.assertIn("by total instructions (estimated):", self.report("--sort", "total"))
        self.assertIn("of work (totals estimated):", self.report("--callers", "work"))
        self.assertIn("fibres (totals estimated):", self.report("--annotate", "wanders"))
        self.assertIn("instructions: exact; totals estimated", self.report("--format", "callgrind"))
        difference = self.report(str(self.output), "--diff", "--sort", "total")
        self.assertIn("total instructions changed (estimated)", difference)

    def test_totals_are_exact_where_every_caller_is_known(self) -> None:
        self.record([PROGRAM, "migrating"], "-g", "-e", "instructions")
        column = json.loads(self.report("--format", "json"))["columns"][0]
        self.assertEqual(column["total_quality"], "exact")

    def test_a_trace_has_no_stack_pointers_to_tell_fibres_apart(self) -> None:
        qualities = {"none": "exact", "enclosed": "estimated", "reused": "estimated"}
        for name, quality in qualities.items():
            self.trace([PROGRAM, name])
            column = json.loads(self.report("--format", "json"))["columns"][0]
            self.assertEqual(column["total_quality"], quality, name)
