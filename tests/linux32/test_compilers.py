"""On i386 an empty region is exactly 0 and the loop exactly 1000 branches, however they are built."""

import itertools
import json
import re

from support import BUILD, INCLUDE, TARE, TESTS, Case, run
from support.known_counts import EXPECTED, FLAGS, SOURCE, VARIABLES

LIBRARIES = BUILD / "linux32"
SHARED = [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES},-z,lazy,-z,text", "-ltare"]
STATIC = [LIBRARIES / "libtare.a", "-pthread"]
PLACEMENTS = [["-fPIE", "-pie"], ["-fno-PIE", "-no-pie"]]


class Library(Case):
    def setUp(self):
        super().setUp()
        self.program = self.folder / "program"

    def check(self, compiler, flags, library=SHARED):
        with self.subTest(compiler=compiler, flags=flags):
            run(compiler, "-m32", *FLAGS, *flags, SOURCE, *library, "-o", self.program)
            # There the program loads EBX for the plain function's stub, inside the region.
            skipped = 2 if [compiler, *flags[:2]] == ["clang", "-O0", "-fPIE"] else 0
            lines = run(self.program, env=VARIABLES).stdout.splitlines()
            self.assertEqual(lines[skipped:], EXPECTED[skipped:])

    def test_known_counts(self):
        for compiler, level, placement in itertools.product(
            ["gcc", "clang"], ["-O0", "-O2"], PLACEMENTS
        ):
            self.check(compiler, [level, *placement])

    def test_other_dialects_and_the_static_library(self):
        for flag in ["-masm=intel", "-fcf-protection", "-Os"]:
            self.check("gcc", ["-O2", flag])
        self.check("clang", ["-O2", "-masm=intel"])
        self.check("gcc", ["-O2"], STATIC)

    def test_the_64_bit_command_reads_its_regions(self):
        # It gives up root before it has opened its ledger.
        source = SOURCE.read_text().replace("!geteuid()", "0")
        self.program.with_suffix(".c").write_text(source)
        run("gcc", "-m32", *FLAGS, "-O2", self.program.with_suffix(".c"), *SHARED, "-o", self.program)
        words = ["stat", "--regions", "-e", "taken-branches,calls", "--format", "json"]
        report = json.loads(run(TARE, *words, "--", self.program).stderr)
        totals = {region["name"]: region["events"][0]["value"] for region in report["regions"]}
        self.assertEqual(totals, {"empty-scope": 0, "loop-scope": 999})

    def test_harness_times_and_steps_a_function(self):
        source = TESTS / "windows/windows/harness.c"
        run("gcc", "-m32", "-O2", *INCLUDE, source, *SHARED, "-o", self.program)
        words = ["--filter", "imul", "--backend", "step", "--budget", "50ms", "--format", "json"]
        rows = json.loads(run(self.program, *words).stdout)["benchmarks"]
        median = next(row for row in rows if row.get("aggregate_name") == "median")
        self.assertEqual(median["instructions"], 1000)

    def test_only_public_names_are_exported(self):
        for flags, library in (["--dynamic"], "libtare.so"), (["--extern-only"], "libtare.a"):
            listing = run("nm", "--defined-only", *flags, LIBRARIES / library).stdout
            names = re.findall(r"^\w+ \w (\S+)", listing, re.M)
            self.assertIn("tare_open", [name.split("@")[0] for name in names])
            self.assertEqual([name for name in names if not name.lower().startswith("tare_")], [])
