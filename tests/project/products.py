"""What the tests here ask of the command's help, the packages and the repository."""

import re
import unittest

from support import BUILD, ROOT, TARE, TESTS, output_of, run, works

HERE = TESTS / "project"


def commands():
    listing = output_of(TARE, "--help").split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.M)


def flags_in_help(command):
    """All that look like flags, but in the examples and in quoted commands."""
    text = output_of(TARE, command, "--help").split("Examples:")[0]
    text = re.sub(r"'(?:tare|perf) [^']*'", "", text)
    return set(re.findall(r"(?<![-\w])--?[a-zA-Z][-\w]*", text))


def pack(generator, folder, build=BUILD, env=None):
    """Makes one of the packages in the folder, and gives its path."""
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder,
        env={"LC_ALL": "C.UTF-8", **(env or {})})
    (package,) = (path for path in folder.glob("tare*") if path.is_file())
    return package


def needs_repository(test):
    return unittest.skipUnless(works("git", "ls-remote", ROOT),
                               "this user cannot clone the sources with git")(test)
