"""Times `tare stat` on ordinary programs, beside native runs and Cachegrind.

Each figure is the fastest of several interleaved runs, in wall-clock time from start to exit.
Every run's output is compared with the native one.
"""

import statistics
import sys

from command_line import describe_host, report_goal, run_benchmark
from program_runner import CACHEGRIND_MODES, TARE_MODES, Runner
from program_scaling import report_scaling
from program_workloads import PROGRAMS, prepare

PARTS = [*PROGRAMS, "startup", "memory", "scaling"]
MODES = [*TARE_MODES, *CACHEGRIND_MODES]


def report_programs(
    runner: Runner, commands: dict[str, list[str]], modes: list[str], runs: int
) -> None:
    print(f"\nTime against native\n{'':<10}{'native s':>10}" + "".join(f"{m:>16}" for m in modes))
    rows = []
    for name, command in commands.items():
        seconds = runner.time(command, modes, runs)
        rows.append({mode: seconds[mode] / seconds["native"] for mode in modes})
        cells = "".join(f"{ratio:>16.2f}" for ratio in rows[-1].values())
        print(f"{name:<10}{seconds['native']:>10.3f}{cells}", flush=True)
    means = {mode: statistics.geometric_mean(row[mode] for row in rows) for mode in modes}
    print(f"{'geometric mean':<20}" + "".join(f"{mean:>16.2f}" for mean in means.values()) + "\n")
    for mode, limit, aim in (("instructions", 2.5, 1.5), ("default", 3, 2)):
        if mode in means:
            goal = f"at most {limit} (aim: {aim})"
            report_goal(f"{mode}, times native", means[mode], goal, means[mode] <= limit)
    if "simulators" in means and "cachegrind-sim" in means:
        gain = means["cachegrind-sim"] / means["simulators"]
        label = "simulators, times faster than Cachegrind's"
        report_goal(label, gain, "at least 3 (aim: 5)", gain >= 3)


def report_startup(runner: Runner, modes: list[str], runs: int) -> None:
    # A run this short needs more tries to get an undisturbed one.
    seconds = runner.time(["/bin/true"], modes, 5 * runs)
    print("\n/bin/true: " + ", ".join(f"{mode} {s * 1e3:.1f} ms" for mode, s in seconds.items()))
    for mode in ("instructions", "default"):
        if mode in seconds and "cachegrind" in seconds:
            gain = seconds["cachegrind"] / seconds[mode]
            label = f"{mode}, times faster than Cachegrind"
            report_goal(label, gain, "at least 25 (aim: 50)", gain >= 25)


def report_memory(runner: Runner, command: list[str], modes: list[str]) -> None:
    native_mb = runner.peak_mb(command, "native")
    print(f"\npython3's peak resident memory: {native_mb:.1f} MB natively")
    for mode in modes:
        extra_mb = runner.peak_mb(command, mode) - native_mb
        report_goal(f"{mode}, extra MB", extra_mb, "under 50", extra_mb < 50)


def report(runner: Runner, parts: list[str], modes: list[str], runs: int) -> None:
    print(f"{describe_host()}; fastest of {runs} runs")
    if not runner.valgrind:
        print("valgrind is not installed: Cachegrind is left out")
        modes = [mode for mode in modes if mode not in CACHEGRIND_MODES]
    commands = prepare(runner.folder) if set(parts) - {"startup", "scaling"} else {}
    for name in PROGRAMS:
        if name in parts and name not in commands:
            print(f"{name} is not installed: it is left out")
    chosen = {name: command for name, command in commands.items() if name in parts}
    tare_modes = [mode for mode in modes if mode in TARE_MODES]
    if chosen:
        report_programs(runner, chosen, modes, runs)
    if "startup" in parts:
        report_startup(runner, modes, 3 * runs)
    if "memory" in parts and "python3" in commands:
        report_memory(runner, commands["python3"], tare_modes)
    if "scaling" in parts and tare_modes:
        report_scaling(runner, "default" if "default" in modes else tare_modes[0], runs)


if __name__ == "__main__":
    sys.exit(run_benchmark(__doc__, PARTS, MODES, Runner, report))
