"""Runs one command natively, under tare or under Cachegrind, and times it or takes its peak."""

import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_S = 600
SIMULATED = "sim.branch-misses,sim.l1i-misses,sim.l1d-misses,sim.llc-references,sim.llc-misses"
TARE_MODES: dict[str, list[str]] = {
    "instructions": ["-e", "instructions"],
    "default": [],
    "simulators": ["-e", "instructions," + SIMULATED],
}
CACHEGRIND_MODES = {
    "cachegrind": ["--cache-sim=no", "--branch-sim=no"],
    "cachegrind-sim": ["--cache-sim=yes", "--branch-sim=yes"]
    + ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"],
}

# A child's ru_maxrss starts at its parent's size, so the parent has to be smaller than Python.
PEAK_SOURCE = r"""
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
	struct rusage usage;
	int status;
	if (!fork())
		_exit(execv(argv[1], argv + 1));
	wait4(-1, &status, 0, &usage);
	fprintf(stderr, "\n%ld\n", usage.ru_maxrss);
	return status != 0;
}
"""


class RunError(Exception):
    """A run failed, or did something other than the native run did."""


@dataclass(frozen=True)
class Run:
    seconds: float
    stdout: bytes
    stderr: bytes


def execute(command: list[str], folder: Path) -> Run:
    environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    with open(folder / "stdout", "wb") as stdout:
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=stdout, stderr=subprocess.PIPE, env=environment, start_new_session=True
        ) as process:
            try:
                _, stderr = process.communicate(timeout=TIMEOUT_S)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                os.killpg(process.pid, signal.SIGKILL)
                raise
        seconds = time.perf_counter() - start
    if process.returncode:
        message = stderr.decode(errors="replace")
        raise RunError(f"{' '.join(command)}: status {process.returncode}\n{message}")
    return Run(seconds, (folder / "stdout").read_bytes(), stderr)


@dataclass(frozen=True)
class Runner:
    tare: Path
    valgrind: str | None
    folder: Path

    def wrap(self, mode: str, command: list[str]) -> list[str]:
        report = self.folder / "report"
        if mode in TARE_MODES:
            stat = [str(self.tare), "stat", "--backend", "soft", *TARE_MODES[mode]]
            # Not with -o, which waits for the disk as Cachegrind does not.
            return [*stat, "--format", "json", "--", *command]
        if mode in CACHEGRIND_MODES:
            tool = [self.valgrind or "valgrind", "-q", "--tool=cachegrind"]
            return [*tool, *CACHEGRIND_MODES[mode], f"--cachegrind-out-file={report}", *command]
        return command

    def time(self, command: list[str], modes: list[str], runs: int) -> dict[str, float]:
        """The fastest run in each mode and natively. Modes take turns, to share any drift."""
        expected = execute(command, self.folder).stdout
        best: dict[str, float] = {}
        for _ in range(runs):
            for mode in ["native", *modes]:
                run = execute(self.wrap(mode, command), self.folder)
                if run.stdout != expected:
                    raise RunError(f"{command[0]}: the output in mode {mode} is not the native one")
                if mode in TARE_MODES:
                    self.check_counted(command[0], run)
                best[mode] = min(best.get(mode, run.seconds), run.seconds)
        return best

    @staticmethod
    def check_counted(program: str, run: Run) -> None:
        """A program that ran uncounted would look very fast."""
        events = json.loads(run.stderr)["events"]
        if not any(event["name"] == "instructions" and event["value"] for event in events):
            raise RunError(f"{program}: tare counted no instructions: {events}")

    def peak_mb(self, command: list[str], mode: str) -> float:
        """The peak resident size of the largest process."""
        peak = self.compile("peak.c", PEAK_SOURCE)
        run = execute([peak, *self.wrap(mode, command)], self.folder)
        return int(run.stderr.split()[-1]) / 1024

    def compile(self, name: str, source: str, *flags: str) -> str:
        path = self.folder / name
        program = path.with_suffix("")
        if not program.exists():
            path.write_text(source)
            execute(["cc", "-O2", *flags, "-o", str(program), str(path)], self.folder)
        return str(program)
