"""What the tests that run compilers share."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("TARE_BUILD", ROOT / "build"))
TARE = BUILD / "tare"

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


def commands():
    listing = run(TARE, "--help").split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.M)


def flags_in_help(command):
    """All that look like flags, but in the examples and in quoted commands."""
    text = re.sub(r"'(?:tare|perf) [^']*'", "", run(TARE, command, "--help").split("Examples:")[0])
    return set(re.findall(r"(?<![-\w])--?[a-zA-Z][-\w]*", text))


def pack(generator, folder, build=BUILD, **variables):
    """Makes one of the packages in the folder, and gives its path."""
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder,
        LC_ALL="C.UTF-8", **variables)
    (package,) = (path for path in folder.glob("tare*") if path.is_file())
    return package


def is_repository():
    return not subprocess.run(["git", "ls-remote", ROOT], capture_output=True).returncode


def require_repository():
    if not is_repository():
        print("skipped: the sources are not a git repository that this user can clone")
        sys.exit(77)


def class_folder(test_class):
    folder = tempfile.TemporaryDirectory(prefix="tare-test-")
    test_class.addClassCleanup(folder.cleanup)
    return Path(folder.name)


class TestInFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="tare-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
