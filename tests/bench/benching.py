"""What the tests of `tare bench` and `tare compare` share."""

import json

from support import BUILT, Case, medians, tare

BODIES = BUILT / "bench/libbench_bodies.so"
QUICK = ["--budget", "10ms", "--backend", "soft"]


def body(name):
    return f"{BODIES}:{name}"


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


class BenchCase(Case):
    def report(self, command, *words, status=0, **options):
        result = tare(command, "--format", "json", *QUICK, *words, **options)
        self.assertIn(result.returncode, status if isinstance(status, tuple) else (status,),
                      result.stderr)
        return json.loads(result.stderr[result.stderr.index("{"):] if "--" in words else result.stdout,
                          parse_constant=refuse_constant)

    def median(self, *words, **options):
        (row,) = medians(self.report("bench", *words, **options)).values()
        return row
