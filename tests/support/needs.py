"""Skips a test, with the reason, for what this machine lacks. Each needs*() is a decorator."""

import os
import shutil
import unittest
from pathlib import Path

from .commands import tare

# The exit status of a suite, or of a helper program, that cannot do its work here.
SKIPPED = 77


def installed(*names):
    """The path of the first of these programs that is there. The system's own comes first."""
    path = os.pathsep.join([os.defpath, os.environ["PATH"], "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def need(*names):
    """As installed(), but without any of them the test is skipped."""
    if path := installed(*names):
        return path
    raise unittest.SkipTest(f"{names[0]} is not installed")


def need_cpu(feature):
    if feature not in Path("/proc/cpuinfo").read_text().split():
        raise unittest.SkipTest(f"this CPU lacks {feature}")


def cpuid_dumps():
    if not os.environ.get("TARE_CPUID_DUMPS"):
        raise unittest.SkipTest("TARE_CPUID_DUMPS names no folder of CPUID dumps")
    return Path(os.environ["TARE_CPUID_DUMPS"])


def needs(program):
    return unittest.skipUnless(installed(program), f"{program} is not installed")


def needs_perf(test):
    return unittest.skipIf(tare("stat", "-e", "page-faults", "true").returncode,
                           "perf_event_open is refused here")(test)


def needs_clock(test):
    trial = tare("record", "--backend", "clock", "-o", os.devnull, "true")
    return unittest.skipIf(trial.returncode,
                           "ptrace is refused here, or /proc has no schedstat")(test)
