"""Times `tare record` and `tare trace` on ordinary programs, beside native runs and Callgrind.

Each figure is the fastest of several interleaved runs, in wall-clock time from start to exit.
Every run's output is compared with the native one.
"""

import json
import re
import statistics
import sys
from pathlib import Path

from command_line import describe_host, report_goal, run_benchmark
from program_runner import RunError, Runner, execute
from program_workloads import PROGRAMS, PYTHON, prepare

PARTS = [*PROGRAMS, "memory"]
RECORDING_MODES = {
    "flat": ["record"],
    "paths": ["record", "-g"],
    "samples": ["record", "-g", "-c", "100000"],
    "misses": ["record", "-e", "instructions,sim.l1d-misses,sim.llc-misses,sim.branch-misses"],
    "trace": ["trace"],
    "last": ["trace", "--last", "1000"],
}
MODES = [*RECORDING_MODES, "callgrind"]


class Recorder(Runner):
    def output(self, mode: str) -> Path:
        return self.folder / f"{mode}.tare"

    def wrap(self, mode: str, command: list[str]) -> list[str]:
        if mode == "callgrind":
            tool = [self.valgrind or "valgrind", "-q", "--tool=callgrind"]
            return [*tool, f"--callgrind-out-file={self.output(mode)}", *command]
        return self.record(mode, command) if mode in RECORDING_MODES else command

    def record(self, mode: str, command: list[str], *flags: str) -> list[str]:
        tare = [str(self.tare), *RECORDING_MODES[mode], "--backend", "soft", *flags]
        return [*tare, "-o", str(self.output(mode)), "--", *command]

    def total(self, mode: str, command: list[str], *flags: str) -> int:
        """The instructions of a profile or the branches of a trace, from the summary."""
        summary = execute(self.record(mode, command, *flags), self.folder).stderr.decode()
        found = re.search(r"([\d,]+) (instructions|branches)", summary)
        if not found:
            raise RunError(f"{command[0]}: tare recorded nothing: {summary}")
        return int(found[1].replace(",", ""))

    def counted(self, command: list[str]) -> tuple[int, list[str]]:
        """The instructions that `tare stat` counts, and why another run may have others."""
        stat = [str(self.tare), "stat", "--backend", "soft", "--reproducible", "--format", "json"]
        report = json.loads(execute([*stat, "--", *command], self.folder).stderr)
        causes = [note for note in report.get("notes", []) if "Not made reproducible" in note]
        return int(report["events"][0]["value"]), causes


def report_times(
    runner: Recorder, commands: dict[str, list[str]], modes: list[str], runs: int
) -> None:
    print(f"\nTime against native\n{'':<10}{'native s':>10}" + "".join(f"{m:>11}" for m in modes))
    rows = []
    for name, command in commands.items():
        seconds = runner.time(command, [mode for mode in modes if mode != "callgrind"], runs)
        if "callgrind" in modes:  # one run of it is long enough to be steady
            seconds["callgrind"] = execute(runner.wrap("callgrind", command), runner.folder).seconds
        rows.append({mode: seconds[mode] / seconds["native"] for mode in modes})
        cells = "".join(f"{ratio:>11.2f}" for ratio in rows[-1].values())
        print(f"{name:<10}{seconds['native']:>10.3f}{cells}", flush=True)
    means = {mode: statistics.geometric_mean(row[mode] for row in rows) for mode in modes}
    print(f"{'geometric mean':<20}" + "".join(f"{mean:>11.2f}" for mean in means.values()) + "\n")
    for mode, least in (("flat", 10), ("paths", 5)):
        if mode in means and "callgrind" in means:
            gain = means["callgrind"] / means[mode]
            label = f"{mode}, times faster than Callgrind"
            report_goal(label, gain, f"at least {least}", gain >= least)
    if "trace" in means:
        report_goal("trace, times native", means["trace"], "at most 10", means["trace"] <= 10)


def report_contents(runner: Recorder, commands: dict[str, list[str]], modes: list[str]) -> None:
    for name, command in commands.items() if "trace" in modes else ():
        branches = runner.total("trace", command)
        size = runner.output("trace").stat().st_size / branches
        report_goal(f"{name}'s trace, bytes for each branch", size, "at most 1", size <= 1)
    for name, command in commands.items() if "flat" in modes else ():
        counted, causes = runner.counted(command)
        apart = runner.total("flat", command, "--reproducible") - counted
        if apart and causes:
            print(f"{name}'s two runs differ by {abs(apart):,} instructions. {causes[0]}")
        else:
            report_goal(f"{name}'s profile, instructions more than stat's", apart, "0", not apart)


def report_memory(runner: Recorder) -> None:
    print("\nThe peak resident memory of a trace of a Python loop")
    peaks = []
    for passes in (1_000_000, 10_000_000):
        command = [PYTHON, "-I", "-c", f"for i in range({passes}): i * i"]
        peaks.append(runner.peak_mb(command, "trace"))
        print(f"{passes:>12,} passes{peaks[-1]:>8.1f} MB")
    growth = peaks[1] / peaks[0]
    report_goal("at ten times the length, times as much", growth, "at most 1.2", growth <= 1.2)


def report(runner: Recorder, parts: list[str], modes: list[str], runs: int) -> None:
    print(f"{describe_host()}; fastest of {runs} runs")
    if not runner.valgrind:
        print("valgrind is not installed: Callgrind is left out")
        modes = [mode for mode in modes if mode != "callgrind"]
    commands = {name: each for name, each in prepare(runner.folder).items() if name in parts}
    for name in sorted(set(parts) & set(PROGRAMS) - set(commands)):
        print(f"{name} is not installed: it is left out")
    if commands:
        report_times(runner, commands, modes, runs)
        report_contents(runner, commands, modes)
    if "memory" in parts and Path(PYTHON).exists():
        report_memory(runner)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, PARTS, MODES, Recorder, report))
