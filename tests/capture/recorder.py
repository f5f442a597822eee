"""Records the programs in programs/, for the tests here and in perf/ and timer/."""

import functools
from pathlib import Path

from recording.recording_file import Recording
from support import BUILT, Case, output_of, tare

HELPERS = BUILT / "capture"


@functools.cache
def functions_of(path):
    """From nm. In these programs an address in the file equals its offset, or the load address."""
    lines = [line.split() for line in output_of("nm", "-S", path).splitlines()]
    return [(int(line[0], 16), int(line[1], 16), line[3]) for line in lines if len(line) == 4]


def function_at(recording, origin, address):
    """None outside the tests' own programs."""
    mapping = recording.mapping_at(origin, address)
    if not mapping or not (HELPERS / Path(mapping.path).name).is_file():
        return None
    places = (address, address - mapping.start + mapping.offset)
    return next((name for start, size, name in functions_of(mapping.path)
                 if any(0 <= place - start < size for place in places)), None)


class RecordCase(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "out.rec"

    def record(self, verb, *words, status=0, **options):
        """The recording, with the command's `stdout` and `stderr`."""
        result = tare(verb, "-o", self.path, *words, status=status, **options)
        recording = Recording(self.path)
        recording.stdout, recording.stderr = result.stdout, result.stderr
        return recording

    def assert_refuses(self, words, message, status=125, **options):
        self.assert_fails(words, status, message, cwd=self.folder, **options)
