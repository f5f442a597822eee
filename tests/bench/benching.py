"""What the tests of `tare bench` and `tare compare` share."""

import json
from pathlib import Path

from command import HELPERS, TARE, Case, run

BODIES = HELPERS / "libbench_bodies.so"
BUILD = Path(TARE).parent
SAVED = Path(__file__).parents[1] / "results/saved"
QUICK = ["--budget", "10ms", "--backend", "soft"]


def body(name):
    return f"{BODIES}:{name}"


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def medians(report):
    return {row["run_name"]: row for row in report["benchmarks"]
            if row.get("aggregate_name") == "median"}


class BenchCase(Case):
    def report(self, command, *words, status=0, **options):
        result = run(command, "--format", "json", *QUICK, *words, **options)
        self.assertIn(result.returncode, status if isinstance(status, tuple) else (status,),
                      result.stderr)
        return json.loads(result.stderr[result.stderr.index("{"):] if "--" in words else result.stdout,
                          parse_constant=refuse_constant)

    def median(self, *words, **options):
        (row,) = medians(self.report("bench", *words, **options)).values()
        return row
