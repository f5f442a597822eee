"""Checks `tare bench` and `tare compare` against their goals, beside Google Benchmark.

Both run at their default settings, each run a new process, and in turns. It takes about three
minutes, or half a minute with --quick.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass
class Tools:
    build: Path

    def function(self, name: str) -> str:
        return f"{self.build}/benchmarks/harness/libbenchmark_kernels.so:{name}"

    @staticmethod
    def run(*words: str) -> tuple[Row, float]:
        """The JSON that a command prints, and its wall-clock seconds."""
        start = time.perf_counter()
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if not result.stdout:
            raise SystemExit(f"{' '.join(words)} failed: {result.stderr}")
        return json.loads(result.stdout), seconds

    def tare(self, command: str, *words: str) -> tuple[Row, float]:
        return self.run(f"{self.build}/tare", command, "--format", "json", "--backend", "soft",
                        *words)

    def bench(self, *words: str) -> tuple[Row, float]:
        report, seconds = self.tare("bench", *words)
        (median,) = [row for row in report["benchmarks"] if row.get("aggregate_name") == "median"]
        return median, seconds

    def google(self, name: str) -> tuple[Row, float]:
        report, seconds = self.run(f"{self.build}/benchmarks/harness/benchmark_google",
                                   "--benchmark_format=json", f"--benchmark_filter=^{name}$")
        return report["benchmarks"][0], seconds


def show(label: str, ours: str, theirs: str = "", goal: str = "", met: bool = True) -> None:
    outcome = f"{'meets' if met else 'MISSES'} {goal}" if goal else ""
    print(f"{label:<38}{ours:>24}{theirs:>20}   {outcome}".rstrip(), flush=True)


def spread(values: list[float]) -> float:
    """The standard deviation as a percentage of the mean."""
    return 100 * statistics.stdev(values) / statistics.mean(values)


def check_cycles(tools: Tools, runs: int) -> None:
    for text, expected in [("add rax, rbx", 1), ("imul rax, rax", 3)]:
        cycles = [tools.bench("--asm", text)[0]["cycles"] for _ in range(runs)]
        good = sum(abs(value / expected - 1) <= 0.02 for value in cycles)
        show(f"{text}: cycles", f"{min(cycles):.3f} to {max(cycles):.3f}", "none",
             f"within 2% in 19 of 20 ({good} of {runs})", good >= 0.95 * runs)
    rows = [tools.bench(tools.function("empty"))[0] for _ in range(runs)]
    worst = max(row["cycles"] for row in rows)
    theirs = tools.google("empty")[0]["real_time"] * rows[0]["core_hz"] / 1e9
    show("empty function: cycles, at worst", f"{worst:.2f}", f"{theirs:.2f}", "under 1", worst < 1)


def check_estimate(label: str, rows: list[Row]) -> None:
    error = max(abs(row["estimated_seconds"] / row["elapsed_seconds"] - 1) for row in rows)
    show(f"{label}: estimate off by, at worst", f"{error:.0%}", "none", "within 25%", error <= 0.25)


def check_key_setup(tools: Tools, runs: int) -> None:
    pairs = [(tools.bench(tools.function("key_setup")), tools.google("key_setup"))
             for _ in range(runs)]
    rows = [ours[0] for ours, _ in pairs]
    our_us = [row["real_time"] / 1000 for row in rows]
    their_us = [theirs[0]["real_time"] / 1000 for _, theirs in pairs]
    wait, their_wait = (statistics.median(pair[side][1] for pair in pairs) for side in (0, 1))
    show("key set-up: us", f"{statistics.median(our_us):.1f}", f"{statistics.median(their_us):.1f}")
    show("key set-up: answered in, s", f"{wait:.2f}", f"{their_wait:.2f}", "under 0.3", wait < 0.3)
    for unit, values in [("time", our_us), ("cycles", [row["cycles"] for row in rows])]:
        show(f"key set-up: spread of {unit}", f"{spread(values):.2f}%", f"{spread(their_us):.2f}%",
             "at most half", spread(values) <= spread(their_us) / 2)
    check_estimate("key set-up", rows)


def check_slow_function(tools: Tools, runs: int) -> None:
    results = [tools.bench(tools.function("one_second")) for _ in range(runs)]
    wait = max(seconds for _, seconds in results)
    show("1 s function: answered in, s", f"{wait:.2f}", f"{tools.google('one_second')[1]:.2f}",
         "under 4", wait < 4)
    check_estimate("1 s function", [row for row, _ in results])


def google_verdicts(tools: Tools, runs: int) -> dict[str, Counter[str]]:
    """Google Benchmark gives no verdict on single runs, so any change past 1% is taken for one."""
    verdicts: dict[str, Counter[str]] = {}
    for _ in range(runs):
        old = tools.google("mix")[0]["real_time"]
        for name in ["mix_more", "mix", "mix_copy"]:
            ratio = tools.google(name)[0]["real_time"] / old
            verdict = "slower" if ratio > 1.01 else "faster" if ratio < 0.99 else "same"
            verdicts.setdefault(name, Counter())[verdict] += 1
    return verdicts


def check_verdicts(tools: Tools, runs: int, google_runs: int) -> None:
    google = google_verdicts(tools, google_runs)
    waits = []
    for name, label in [("mix_more", "2% more work: slower"), ("mix", "itself: faster or slower"),
                        ("mix_copy", "a moved copy: faster or slower")]:
        ours: Counter[str] = Counter()
        for _ in range(runs):
            report, seconds = tools.tare("compare", "--threshold", "1", tools.function("mix"),
                                         tools.function(name))
            ours[report["comparisons"][0]["verdict"]] += 1
            waits.append(seconds)
        is_real = name == "mix_more"
        found, theirs = (counts["slower"] + (0 if is_real else counts["faster"])
                         for counts in (ours, google[name]))
        show(label, f"{found} of {runs}", f"{theirs} of {google_runs}",
             f"{'at least 95' if is_real else 'at most 2'} of 100 ({ours['inconclusive']} "
             "inconclusive)", found >= 0.95 * runs if is_real else found <= 0.02 * runs)
    show("a comparison: s, median and worst", f"{statistics.median(waits):.2f}, {max(waits):.2f}",
         "", "within 0.5", max(waits) <= 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder built with -DTARE_BENCHMARKS=ON")
    parser.add_argument("--quick", action="store_true", help="too few runs to judge by")
    parser.add_argument("--only", choices=["cycles", "speed", "verdicts"])
    arguments = parser.parse_args()
    tools, quick = Tools(arguments.build.resolve()), arguments.quick

    show("\nBenchmarks and comparisons".ljust(39), "tare", "Google Benchmark")
    if arguments.only in (None, "cycles"):
        check_cycles(tools, 5 if quick else 20)
    if arguments.only in (None, "speed"):
        check_key_setup(tools, 5 if quick else 20)
        check_slow_function(tools, 1 if quick else 3)
    if arguments.only in (None, "verdicts"):
        check_verdicts(tools, 10 if quick else 100, 2 if quick else 12)


if __name__ == "__main__":
    main()
