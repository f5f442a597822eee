"""An empty region is exactly 0 and the loop exactly 1000 branches, however they are built."""

import itertools

from project.products import HERE
from support import INCLUDE, SHARED, STATIC, Case, output_of, run
from support.known_counts import EXPECTED, SOURCE

LEVELS = ["-O0", "-O1", "-O2", "-O3"]
PLACEMENTS = [("-fPIE", "-pie"), ("-fno-PIE", "-no-pie")]
WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
ON_SOFT = {"TARE_EVENTS": "instructions,branches", "TARE_OPTIONS": "backend=soft"}


class KnownCounts(Case):
    def check(self, compiler, flags, placement=PLACEMENTS[0], more=()):
        unit, program = self.folder / "unit.o", self.folder / "program"
        language = ["-xc++", "-std=c++11"] if "++" in compiler else ["-std=c99"]
        run(compiler, *language, *WARNINGS, *INCLUDE, *flags, placement[0],
            "-c", SOURCE, "-o", unit)
        for library in (SHARED, STATIC):
            with self.subTest(compiler=compiler, flags=flags, placement=placement, library=library):
                run(compiler, placement[1], "-Wl,-z,lazy", unit, *library, "-o", program)
                output = output_of(program, env=ON_SOFT)
                self.assertEqual(output.splitlines(), [*EXPECTED, *more])

    def test_c(self):
        for compiler, level, placement in itertools.product(["gcc", "clang"], LEVELS, PLACEMENTS):
            self.check(compiler, [level], placement)

    def test_cxx(self):
        for compiler, level in itertools.product(["g++", "clang++"], LEVELS):
            self.check(compiler, [level])

    def test_function_pointers(self):
        for compiler, level, placement in itertools.product(["gcc", "clang"], LEVELS, PLACEMENTS):
            # Unoptimised, gcc loads the pointer and then calls it. The load is the program's own.
            own = int(compiler == "gcc" and level == "-O0")
            self.check(compiler, [level, "-DUSE_POINTERS"], placement, [f"empty-pointers {own} 0"])

    def test_other_dialects_and_hardening(self):
        for compiler, flag in itertools.product(
            ["gcc", "clang"], ["-masm=intel", "-fcf-protection", "-Os", "-Og"]
        ):
            self.check(compiler, ["-O2", flag])

    def test_scopes_know_their_calls(self):
        program = self.folder / "program"
        for compiler, flags in itertools.product(
            ["g++", "clang++"], [["-O0"], ["-O2"], ["-O2", "-DTARE_PLAIN_CALLS"]]
        ):
            with self.subTest(compiler=compiler, flags=flags):
                run(compiler, "-std=c++20", *WARNINGS, *INCLUDE, *flags,
                    HERE / "abandoned_calls.cpp", *SHARED, "-o", program)
                output = output_of(program, env=ON_SOFT)
                self.assertEqual(output, "right")

    def test_calls_through_the_got(self):
        # Not clang: it keeps tare_end's address in a register, and loads that inside the region.
        self.check("gcc", ["-O2", "-fno-plt"])
