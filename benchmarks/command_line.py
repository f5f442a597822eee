"""The flags that the benchmarks share, and the lines that they all print."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from program_runner import RunError, Runner

AnyRunner = TypeVar("AnyRunner", bound=Runner)


def report_goal(label: str, value: float, goal: str, met: bool) -> None:
    print(f"{label:<52}{value:>7.2f}   {'meets' if met else 'MISSES'} {goal}", flush=True)


def describe_host() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{model[1] if model else 'Unknown CPU'}, {os.cpu_count()} CPUs"
    return f"{processor}, Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"


def make_parser(description: str, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, help="the folder that holds the tare command")
    parser.add_argument("--runs", type=int, default=runs, metavar="N")
    return parser


def choose(parser: argparse.ArgumentParser, words: list[str], known: list[str]) -> list[str]:
    names = ",".join(words).split(",")
    for name in names:
        if name not in known:
            parser.error(f"unknown name '{name}': choose from {', '.join(known)}")
    return [name for name in known if name in names]


def run_benchmark(
    description: str,
    parts: list[str],
    modes: list[str],
    kind: type[AnyRunner],
    work: Callable[[AnyRunner, list[str], list[str], int], None],
    runs: int = 3,
) -> int:
    parser = make_parser(description, runs)
    parser.add_argument("--only", nargs="+", default=parts, metavar="NAMES", help=",".join(parts))
    parser.add_argument("--modes", nargs="+", default=modes, help=",".join(modes))
    args = parser.parse_args()
    parts, modes = choose(parser, args.only, parts), choose(parser, args.modes, modes)
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory(prefix="tare-programs-") as folder:
        runner = kind(args.build.resolve() / "tare", shutil.which("valgrind"), Path(folder))
        try:
            work(runner, parts, modes, args.runs)
        except (RunError, OSError, subprocess.TimeoutExpired) as error:
            print(f"{parser.prog}: {error}", file=sys.stderr)
            return 1
    return 0
