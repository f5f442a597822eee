"""Times programs that count themselves under `tare run`, beside `tare stat` with the same events.

Each figure is the fastest of several interleaved runs. A small launcher opens the events with
perf_event_open, runs the workload as its child and reads them; `tare stat` runs the workload alone.
"""

import statistics
import sys

from command_line import report_goal, run_benchmark
from program_runner import RunError, Runner, execute
from program_workloads import PROGRAMS, prepare

LIMIT = 1.5
# For `tare stat`, and as the numbers of perf's generic hardware events.
EVENT_SETS = {
    "exact": ("instructions,branches", "14"),
    "simulated": ("instructions,sim.branch-misses,sim.llc-misses", "153"),
}
LAUNCHER_SOURCE = r"""
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
	int fds[8], count = 0, status;
	for (; argv[1][count]; count++) {
		struct perf_event_attr attribute = { .config = argv[1][count] - '0', .inherit = 1 };
		fds[count] = syscall(SYS_perf_event_open, &attribute, 0, -1, -1, 0);
	}
	if (!fork())
		_exit(execvp(argv[2], argv + 2));
	wait(&status);
	for (unsigned long value; count--;)
		status |= read(fds[count], &value, sizeof(value)) < 0 || value < 1000;
	return status != 0;
}
"""


def ratio(runner: Runner, command: list[str], events: tuple[str, str], runs: int) -> float:
    tare, report = str(runner.tare), str(runner.folder / "report")
    launcher = runner.compile("launcher.c", LAUNCHER_SOURCE)
    commands = [
        [tare, "run", "-o", report, "--", launcher, events[1], *command],
        [tare, "stat", "--backend", "soft", "-e", events[0], "-o", report, "--", *command],
    ]
    rounds = [[execute(words, runner.folder).seconds for words in commands] for _ in range(runs)]
    return min(pair[0] for pair in rounds) / min(pair[1] for pair in rounds)


def report(runner: Runner, parts: list[str], modes: list[str], runs: int) -> None:
    commands = {name: each for name, each in prepare(runner.folder).items() if name in parts}
    if not commands:
        raise RunError("none of these programs is installed")
    for mode in modes:
        ratios = {name: ratio(runner, command, EVENT_SETS[mode], runs)
                  for name, command in commands.items()}
        print(", ".join(f"{name} {value:.2f}" for name, value in ratios.items()))
        mean = statistics.geometric_mean(ratios.values())
        label = f"tare run over tare stat, {mode} events"
        report_goal(label, mean, f"at most {LIMIT}", mean <= LIMIT)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, PROGRAMS, list(EVENT_SETS), Runner, report, runs=2))
