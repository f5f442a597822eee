"""The model needs nothing from its host and has no mutable global, whoever compiles it."""

from support import ROOT, Case, need, output_of, run

SOURCES = sorted(ROOT.glob("src/model/*.c"))
BUILDS = [
    ("gcc", "-m32", "-Os", "-fno-pic"),
    ("gcc", "-O2", "-mgeneral-regs-only", "-fno-pic"),
    ("clang", "-m32", "-O0", "-fno-pic"),
    ("x86_64-w64-mingw32-gcc", "-O1"),
]


class Freestanding(Case):
    def check(self, compiler, *flags):
        folder = self.folder / "".join([compiler, *flags])
        folder.mkdir()
        run(need(compiler), *flags, "-std=c11", "-ffreestanding", "-fno-stack-protector", "-c",
            *SOURCES, cwd=folder)
        listing = output_of("nm", "-AP", *folder.iterdir())
        symbols = {tuple(line.split()[1:3]) for line in listing.splitlines()}
        defined = {name for name, kind in symbols if kind == "T"}
        self.assertIn("model_wrmsr", defined)
        self.assertEqual({name for name, kind in symbols if kind == "U"} - defined, set())
        self.assertEqual({name for name in defined if not name.startswith("model_")}, set())
        self.assertEqual({name for name, kind in symbols if kind in "bBdDC" and name[0] != "."},
                         set())

    def test_symbols(self):
        for build in BUILDS:
            with self.subTest(build=build):
                self.check(*build)
