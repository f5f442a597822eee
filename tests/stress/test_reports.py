"""What every command shares: its report arrives whole, or it says why not."""

import json

import conditions
from conditions import FILES, OLD_CONTENT, closed_pipe

QUIET_COMMANDS = [["list"], ["doctor"], ["doctor", "--cpu", "skylake"]]


class Reports(conditions.Case):
    def test_a_full_disk_keeps_the_old_file(self):
        path = self.full_disk("out.json") / "out.json"
        for words in QUIET_COMMANDS:
            with self.subTest(words=words):
                self.assert_clear_error(self.tare(*words, "-o", path), 2, "No space left")
                self.assert_kept(path)

    def test_a_read_only_folder_is_an_error(self):
        path = self.read_only_folder() / "out.json"
        for words in QUIET_COMMANDS:
            with self.subTest(words=words):
                self.assert_clear_error(self.tare(*words, "-o", path), 2, "Read-only")
