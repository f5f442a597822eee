"""Runs the seeded suites again and again with fresh seeds, each for some seconds of CPU time.

A failure is shown with the command that repeats it.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

# Each draws its inputs from $TARE_TEST_SEED.
SUITES = [
    "capture.soft.damaged_journals", "count.backends.step.decoder", "count.fuzz",
    "driver.dispatcher", "explain.fuzz", "model.dumps", "pmu.probe", "pmu.sessions",
    "recording.fuzz", "report.forged", "results.fuzz", "soft.engine.random_code",
    "soft.program.elf_fuzz", "symbols.unwinding", "windows.json"
]
MOST_FAILURES = 3


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(build: Path, suite: str, seconds: float, first_seed: int) -> bool:
    """Tells whether every run passed."""
    command = ["ctest", "--output-on-failure", "--no-tests=error", "-R", f"^{suite}$"]
    end = children_cpu_seconds() + seconds
    runs = failures = 0
    while children_cpu_seconds() < end and failures < MOST_FAILURES:
        seed = str(first_seed + runs)
        result = subprocess.run(command, cwd=build, env=os.environ | {"TARE_TEST_SEED": seed},
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        runs += 1
        if result.returncode:
            failures += 1
            print(result.stdout.decode(errors="replace"))
            print(f"To repeat it, in {build}: TARE_TEST_SEED={seed} ctest -V -R {suite}")
    print(f"{suite}: {runs} seeds from {first_seed}, {failures} failed", flush=True)
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder built with -DTARE_TESTS=ON")
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"of {', '.join(SUITES)}")
    parser.add_argument("--seconds", type=float, default=600, help="for each suite")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="the first")
    arguments = parser.parse_intermixed_args()
    passed = [fuzz(arguments.build, suite, arguments.seconds, arguments.seed)
              for suite in arguments.suites]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
