"""What tests/project/known_counts.c must print, however it is built."""

from .places import INCLUDE, TESTS

SOURCE = TESTS / "project/known_counts.c"
FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", *INCLUDE]
VARIABLES = {"TARE_EVENTS": "instructions,branches", "TARE_OPTIONS": "backend=step"}
EXPECTED = [
    f"{body}-{markers} {counts}"
    for markers in ("functions", "macros", "scope")
    for body, counts in (("empty", "0 0"), ("loop", "2001 1000"))
]
