"""What tests/project/known_counts.c must print, however it is built."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "tests/project/known_counts.c"
FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", f"-I{ROOT}/include"]
VARIABLES = {"TARE_EVENTS": "instructions,branches", "TARE_OPTIONS": "backend=step"}
EXPECTED = [
    f"{body}-{markers} {counts}"
    for markers in ("functions", "macros", "scope")
    for body, counts in (("empty", "0 0"), ("loop", "2001 1000"))
]
