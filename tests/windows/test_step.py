"""The step backend on Windows. The checks are in tests/count/backends/step."""

import unittest

from support import wine


class Step(unittest.TestCase):
    def check(self, bits):
        wine.require(bits)
        result = wine.run(bits, "tests/step.exe")
        self.assertRegex(result.stdout, r"\A\d{3} checks passed\n\Z", result.stderr)

    def test_x64(self):
        self.check(64)

    def test_x86(self):
        self.check(32)
