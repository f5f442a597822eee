"""CPython's own tests of signals, threads and children end under tare as they do natively."""

import json
from collections.abc import Callable, Sequence

from soft.program.harness import Command, ProgramTest, Run
from support import need

PYTHON = "/usr/bin/python3"
# Runs the named tests, and writes how each one ended.
RUNNER = """
import json, os, sys, unittest
class Result(unittest.TestResult):
    def startTest(self, test):
        outcomes[test.id()] = "passed"
outcomes, result, first = {}, Result(), os.getpid()
unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(result)
for outcome in ("skipped", "failures", "errors"):
    for test, _ in getattr(result, outcome):
        outcomes[getattr(test, "test_case", test).id()] = outcome
if os.getpid() == first:
    with open("outcomes.json", "w") as file:
        json.dump(outcomes, file)
"""


class CPython(ProgramTest):
    timeout_s = 400

    def outcomes(self, run: Callable[[Command], Run], names: Sequence[str]) -> dict[str, str]:
        ended = run([PYTHON, "-B", "-c", RUNNER, *names])
        self.assertEqual(ended.status, 0, ended.stderr)
        if ended.report:
            self.assertNotIn("invalid", ended.qualities, ended.report["events"][0])
        return dict(json.loads((self.folder / "outcomes.json").read_text()))

    def check(self, module: str) -> None:
        if self.native([need(PYTHON), "-c", f"import test.{module}"]).status:
            self.skipTest("CPython's tests are not installed (libpython3.*-testsuite)")
        counted = self.outcomes(self.stat, [f"test.{module}"])
        self.assertGreater(list(counted.values()).count("passed"), 40)
        # Much of their time is sleep, so only those that did not pass are run natively. Some
        # depend on timing, so these get a second try.
        doubtful = [name for name, outcome in counted.items() if outcome != "passed"]
        self.assertEqual(self.outcomes(self.stat, doubtful), self.outcomes(self.native, doubtful))

    def test_signal(self) -> None:
        self.check("test_signal")

    def test_threading(self) -> None:
        self.check("test_threading")

    def test_subprocess(self) -> None:
        self.check("test_subprocess")
