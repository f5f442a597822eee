"""Runs the tests in a file, or only those whose names follow. Exit status 77 says that none ran."""

import importlib.util
import resource
import sys
import unittest
from pathlib import Path


class Result(unittest.TextTestResult):
    has_passes = False

    def addSuccess(self, test):
        super().addSuccess(test)
        self.has_passes = True

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err)
        self.has_passes |= err is None


def main(path, *names):
    # Modules go by their path from tests/.
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from support import SKIPPED

    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    spec = importlib.util.spec_from_file_location(Path(path).stem, Path(path).resolve())
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    runner = unittest.TextTestRunner(verbosity=2, resultclass=Result)
    result = unittest.main(module, argv=[path, *names], testRunner=runner, exit=False).result
    if not result.wasSuccessful():
        return 1
    if result.has_passes:
        return 0
    return SKIPPED if result.skipped else f"{path} has no tests"


sys.exit(main(*sys.argv[1:]))
