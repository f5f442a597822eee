"""The commands still take every flag in pins/flags.txt, which is kept by hand."""

import re

from compatibility import pins
from support import TARE, Case, output_of, tare

PROFILES = """pentium p6 pentium4 core-duo core2 nehalem sandy-bridge haswell skylake ice-lake
    alder-lake-p alder-lake-e lunar-lake-p lunar-lake-e k8 bulldozer zen3 zen4""".split()
EVENTS = """instructions branches taken-branches conditional-branches calls loads stores
    sim.branch-misses sim.l1i-misses sim.l1d-misses sim.llc-references sim.llc-misses cycles
    ref-cycles branch-misses cache-references cache-misses page-faults minor-faults major-faults
    context-switches cpu-migrations task-clock time tsc @basic @branch @cache""".split()


def pinned():
    """Each command, flag and list of values, which may be empty."""
    for line in (pins.FOLDER / "flags.txt").read_text().splitlines():
        command, uses = line.split(": ")
        for use in uses.split(", "):
            flag, _, values = use.partition(" ")
            yield command, flag, values.split("|") if values else []


class Flags(Case):
    def is_taken(self, *words):
        """Flags are read in order, so --help is reached only if those before it are good."""
        result = tare(*words, "--help", cwd=self.folder)
        return result.returncode == 0 and "Usage: tare" in result.stdout

    def test_each_flag_is_taken_with_its_values(self):
        for command, flag, values in pinned():
            for value in [[value] for value in values] or [[]]:
                with self.subTest(command=command, flag=flag, value=value):
                    self.assertTrue(self.is_taken(command, flag, *value))

    def test_a_flag_that_is_gone_would_be_noticed(self):
        for command in {command for command, _, _ in pinned()}:
            self.assertFalse(self.is_taken(command, "--no-such-flag"), command)

    def test_each_choice_is_still_in_the_help(self):
        """Some are checked only when the command runs."""
        for command, flag, values in pinned():
            words = set(re.findall(r"[-\w]+", output_of(TARE, command, "--help")))
            if len(values) > 1 and flag != "--cpu-level":
                self.assertLessEqual(set(values), words, f"{command} {flag}")

    def test_profiles_and_events_keep_their_names(self):
        self.assertLessEqual(set(PROFILES), set(output_of(TARE, "doctor", "--cpu", "list").split()))
        self.assertLessEqual(set(EVENTS), set(output_of(TARE, "list").split()))
