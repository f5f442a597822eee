"""What the tests that run compilers share."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("TARE_BUILD", ROOT / "build"))

INCLUDE = [f"-I{ROOT / 'include'}"]
SHARED = [f"-L{BUILD}", "-ltare", f"-Wl,-rpath,{BUILD}"]
STATIC = [BUILD / "libtare.a", "-lZydis", "-pthread", "-ldl"]


def run(*command, cwd=None, **variables):
    """Gives the output of a command that must succeed. No setting of tare or make is inherited."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    words = [os.fspath(word) for word in command]
    result = subprocess.run(words, cwd=cwd, env=kept | variables, capture_output=True)
    output = result.stdout.decode()
    if result.returncode:
        raise AssertionError(
            f"{words} gave {result.returncode}:\n{output}{result.stderr.decode()}"
        )
    return output


class TestInFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="tare-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
