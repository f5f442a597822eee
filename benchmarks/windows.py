"""Times a chain of multiplies through the DLL under Wine, and shows what a step costs.

Usage: benchmarks/windows.py BUILD-FOLDER
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MULTIPLIES = 1000
IMUL_CYCLES = 3.0
TOLERANCE = 0.03
RUNS = 7


def build(wine: Any, bits: int, source: str) -> Path:
    folder: Path = wine.folder(bits)
    program = folder / f"benchmark_{Path(source).stem}.exe"
    words = [wine.COMPILERS[bits], "-O2", f"-I{ROOT}/include", ROOT / source, folder / "tare.lib"]
    subprocess.run([*words, "-o", program], check=True)
    return program


def imul_cycles(wine: Any, bits: int, program: Path) -> float:
    words = ["--filter", "imul", "-e", "none", "--format", "json"]
    rows = json.loads(wine.run(bits, program, *words).stdout)["benchmarks"]
    median = next(row for row in rows if row.get("aggregate_name") == "median")
    return float(median["cycles"]) / MULTIPLIES


def measure(wine: Any, bits: int) -> None:
    if reason := wine.obstacle(bits):
        print(f"{bits}-bit tare.dll: skipped, since {reason}")
        return
    program = build(wine, bits, "tests/windows/windows/harness.c")
    cycles = [imul_cycles(wine, bits, program) for _ in range(RUNS)]
    met = sum(abs(value / IMUL_CYCLES - 1) <= TOLERANCE for value in cycles)
    print(
        f"{bits}-bit tare.dll: imul {statistics.median(cycles):.3f} cycles "
        f"({min(cycles):.3f} to {max(cycles):.3f}); {met} of {RUNS} runs within 3% of 3.00"
    )
    print(f"{bits}-bit tare.dll: {wine.run(bits, build(wine, bits, 'benchmarks/step.c')).stdout}")


def main() -> None:
    os.environ["TARE_BUILD"] = sys.argv[1]
    sys.path.insert(0, str(ROOT / "tests"))
    wine = importlib.import_module("support.wine")
    if reason := wine.obstacle(64):
        print(f"tare.dll: skipped, since {reason}")
        return
    wine.start()
    try:
        for bits in wine.WIDTHS:
            measure(wine, bits)
    finally:
        wine.stop()


if __name__ == "__main__":
    main()
