"""--reproducible fixes what it can, and names what it cannot."""

from soft.program.harness import EXACT, PLAIN_AND_STRAINS, PROGRAMS, ProgramTest, Run
from support import need, need_cpu

INPUTS = PROGRAMS / "hidden_inputs"
FIXED = "--reproducible"


def seen(run: Run) -> dict[str, int]:
    pairs = (line.split() for line in run.stdout.decode().splitlines())
    return {name: int(value, 16) for name, value in pairs}


class Reproducible(ProgramTest):
    def test_runs_agree_whatever_the_environment(self) -> None:
        python = [need("python3"), "-Sc", "print({str(i) for i in range(99)})"]
        for command in ([str(INPUTS)], ["env", str(INPUTS)], python):
            with self.subTest(command[0]):
                first = self.stat(command, FIXED)
                self.assertEqual((first.status, first.qualities), (0, {"exact"}))
                for size in (1, 5000):
                    self.environment[f"PADDING{size}{len(self.environment)}"] = "x" * size
                    again = self.stat(command, FIXED)
                    self.assertEqual((again.stdout, again.counts), (first.stdout, first.counts))

    def test_counts_do_not_depend_on_what_else_is_counted(self) -> None:
        alone = self.stat([INPUTS], FIXED, events=["instructions"])
        for flags in PLAIN_AND_STRAINS:
            run = self.stat([INPUTS], FIXED, *flags, events=[*EXACT, "sim.l1d-misses"])
            self.assertEqual(seen(run), seen(alone), flags)
            self.assertEqual(run.counts["instructions"], alone.counts["instructions"], flags)

    def test_runs_agree_however_the_launcher_is_reached(self) -> None:
        """By a descriptor of two digits, or as the command itself where no file can be made."""
        first = self.stat([INPUTS], FIXED)
        descriptors = "exec " + " ".join(f"{fd}</dev/null" for fd in range(3, 10))
        for setting, is_the_command in (descriptors, False), ("ulimit -f 64", True):
            with self.subTest(setting):
                prefix = ["sh", "-c", setting + '; exec "$@"', "-"]
                again = self.stat([INPUTS], FIXED, prefix=prefix)
                self.assertEqual((again.stdout, again.counts), (first.stdout, first.counts))
                maps = self.stat(["env", "cat", "/proc/self/maps"], prefix=prefix).stdout
                self.assertEqual(b"libjansson" in maps, is_the_command)

    def test_simulated_misses_agree_too(self) -> None:
        events = ["sim.l1d-misses", "sim.l1i-misses", "sim.branch-misses"]
        first, again = (self.stat([INPUTS], FIXED, events=events) for _ in range(2))
        self.assertEqual((first.qualities, first.counts), ({"simulated"}, again.counts))

    def test_randomness_is_left_alone_otherwise(self) -> None:
        first, again = (seen(self.stat([INPUTS])) for _ in range(2))
        for name in ("at_random", "getrandom"):
            self.assertNotEqual(first[name], again[name])

    def test_fixed_random_bytes_do_not_repeat_within_a_run(self) -> None:
        values = seen(self.stat([INPUTS], FIXED))
        self.assertNotEqual(values["getrandom"], values["getrandom_again"])

    def test_only_chosen_variables_get_through(self) -> None:
        self.environment.update({"KEPT": "1", "DROPPED": "2"})
        lines = self.stat(["env"], FIXED, "--env", "KEPT", "--env", "SET=3").stdout.split()
        self.assertLessEqual({b"KEPT=1", b"SET=3"}, set(lines))
        self.assertNotIn(b"DROPPED=2", lines)

    def test_the_cpu_is_shown_as_it_is_by_default(self) -> None:
        native, counted = seen(self.native([INPUTS])), seen(self.stat([INPUTS]))
        for feature in ("sse4_2", "avx", "avx2", "avx512f", "sha_ni"):
            self.assertEqual(counted[feature], native[feature], feature)

    def test_a_cpu_level_hides_later_features(self) -> None:
        need_cpu("avx2")
        for level, wanted in (("v2", [1, 0, 0, 0, 0]), ("v3", [1, 1, 1, 0, 0])):
            values = seen(self.stat(["env", INPUTS], FIXED, "--cpu-level", f"x86-64-{level}"))
            features = [values[name] for name in ("sse4_2", "avx", "avx2", "avx512f", "sha_ni")]
            self.assertEqual(features, wanted, level)

    def test_clock_reads_and_threads_are_named(self) -> None:
        self.assertRegex(self.stat([INPUTS, "clock"], FIXED).notes, "clock")
        self.assertRegex(self.stat([PROGRAMS / "threads_are_summed"], FIXED).notes, "thread")
        self.assertNotRegex(self.stat([PROGRAMS / "exit_alone"], FIXED).notes, "clock|thread")
