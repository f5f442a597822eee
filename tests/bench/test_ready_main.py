"""TARE_BENCH and the ready main, built as C and as C++."""

import json

from bench.benching import QUICK, BenchCase
from support import INCLUDE, SHARED, medians, output_of, run

SOURCE = """
#include <tare.h>
TARE_BENCH(nops) { __asm__ __volatile__(".rept 500; nop; .endr"); state->items = 500; }
TARE_BENCH(sum)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < state->n; i++) { sum += i; TARE_KEEP(sum); }
}
TARE_BENCH_SIZES(sum, 10, 1000, 100);
TARE_BENCH(dropped) { int sum = 0; for (int i = 0; i < 1000; i++) sum += i; (void)sum; }
TARE_BENCH(linux) { TARE_ESCAPE(state->data); }
TARE_BENCH_START(linux) { state->error = "not today"; }
TARE_BENCH_SETUP(linux) {}
TARE_BENCH_FINISH(linux) {}
TARE_BENCH_MAIN();
"""


class ReadyMain(BenchCase):
    def build(self, *compiler):
        program = self.folder / "program"
        run(*compiler, "-O2", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror",
            "-fcf-protection=none", *INCLUDE, "-", "-o", program, *SHARED, input=SOURCE)
        return program

    def test_each_language_and_compiler(self):
        for compiler in [("gcc", "-xc", "-std=gnu99"), ("clang", "-xc", "-std=c99", "-no-pie"),
                         ("g++", "-xc++", "-std=c++11"), ("clang++", "-xc++", "-std=c++17")]:
            with self.subTest(compiler=compiler):
                result = run(self.build(*compiler), *QUICK, "--format=json", status=1)
                self.assertIn("'linux' failed: not today", result.stderr)
                rows = medians(json.loads(result.stdout))
                self.assertEqual(list(rows), ["nops", "sum/10", "sum/1000", "dropped"])
                self.assertEqual(rows["nops"]["instructions"], 501)
                self.assertGreater(rows["sum/1000"]["instructions"], 1000)
                self.assertEqual([row["optimised_away"] for row in rows.values()],
                                 [False, False, False, True])

    def test_flags(self):
        program, path = self.build("gcc", "-xc"), self.folder / "out"
        self.assertEqual(output_of(program, "--list", "--filter", "sum"), "sum/10\nsum/1000\n")
        self.assertIn("--budget", output_of(program, "-h"))
        self.assertIn("would take", output_of(program, "--estimate"))
        run(program, *QUICK, "--filter=nops", f"--benchmark_out={path}")
        self.assertEqual(list(medians(json.loads(path.read_text()))), ["nops"])
        result = run(program, *QUICK, "--filter=nops", "-ecalls", "--options", "sim-start=cold",
                     "-o-")
        self.assertRegex(result.stdout, r"IPC +calls")
        for words, message in [(["--filte"], "did you mean '--filter'"),
                               (["--options", "sim-start=x"], "cold or warm"),
                               (["--frob"], "unknown flag"), (["--budget"], "needs a value"),
                               (["--filter", "zzz"], "no benchmark has"),
                               (["--pin=x"], "pin cannot")]:
            self.assert_fails(words, 2, message, program=program)
