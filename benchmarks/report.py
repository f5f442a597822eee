"""Checks that `tare report` streams: its memory and time on a long trace, and at ten times that.

The traces are of Debian's python3, which has a wide spread of code and deep, varied call paths.
Time is user plus system time, the least of several runs. Memory is the peak resident size.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from command_line import make_parser, report_goal
from program_workloads import PYTHON

MOST_MEGABYTES = 200
MOST_GROWTH = 1.15  # of the time for each branch
WORKLOAD = """
import json, re, sys
for i in range(int(sys.argv[1])):
    text = json.dumps({"id": i, "tags": [str(k * i) for k in range(20)], "ratio": i / 7})
    sorted(re.findall(r"[0-9]+", text), key=int)
    json.loads(text)
"""
# The other formats are made from the same sums as JSON is.
FORMATS = ["html", "bts", "brstack"]


def trace(tare: str, path: Path, passes: int) -> None:
    subprocess.run([tare, "trace", "--backend", "soft", "-o", path, "--", PYTHON, "-c",
                    WORKLOAD, str(passes)], check=True, stderr=subprocess.DEVNULL)


def measure(tare: str, words: list[str], runs: int) -> tuple[float, float]:
    """Gives seconds and megabytes."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    usages = []
    for _ in range(runs):
        child = os.posix_spawn(tare, [tare, "report", *words], os.environ, file_actions=quiet)
        _, status, usage = os.wait4(child, 0)
        if status:
            sys.exit(f"tare report {' '.join(words)} failed")
        usages.append(usage)
    return (min(usage.ru_utime + usage.ru_stime for usage in usages),
            max(usage.ru_maxrss for usage in usages) * 1024 / 1e6)


def trace_and_sum(tare: str, path: Path, passes: int, runs: int) -> tuple[int, float, float]:
    """Gives the number of branches, and the seconds and megabytes of their report."""
    trace(tare, path, passes)
    cost = measure(tare, [str(path), "-o", f"{path}.json"], runs)
    report = json.loads(Path(f"{path}.json").read_text(encoding="utf-8"))
    branches: int = report["events"][0]["value"]
    if branches != sum(function["self"] for function in report["functions"]):
        sys.exit("the functions do not add up to the trace")
    return branches, *cost


def print_row(name: str, branches: int, seconds: float, megabytes: float) -> None:
    print(f"{name:<10}{branches:>15,}{seconds:>9.2f}{seconds * 1e9 / branches:>13.1f}"
          f"{megabytes:>7.0f}", flush=True)


def main() -> None:
    parser = make_parser(__doc__, runs=1)
    parser.add_argument("--millions", type=int, default=100, help="branches in the shorter trace")
    arguments = parser.parse_args()
    tare = str(arguments.build.resolve() / "tare")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "python.rec")
        few, more = (trace_and_sum(tare, path, passes, 1)[0] for passes in (100, 300))
        passes = round(arguments.millions * 1e6 * 200 / (more - few))
        print(f"\ntare report\n{'':<10}{'branches':>15}{'s':>9}{'ns a branch':>13}{'MB':>7}")
        rows = [trace_and_sum(tare, path, passes, arguments.runs)]
        print_row("json", *rows[0])
        for name in FORMATS:
            rows.append((rows[0][0], *measure(tare, [str(path), "--format", name], arguments.runs)))
            print_row(name, *rows[-1])
        rows.append(trace_and_sum(tare, path, 10 * passes, arguments.runs))
        print_row("json", *rows[-1])

    growth = (rows[-1][1] / rows[-1][0]) / (rows[0][1] / rows[0][0])
    for label, value, limit in (("most memory, MB", max(row[2] for row in rows), MOST_MEGABYTES),
                                ("time for each branch, long over short", growth, MOST_GROWTH)):
        report_goal(label, value, f"at most {limit}", value <= limit)


if __name__ == "__main__":
    main()
