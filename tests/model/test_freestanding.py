"""The model needs nothing from its host and has no mutable global, whoever compiles it."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCES = sorted(Path(sys.argv.pop(1)).glob("*.c"))
BUILDS = [
    ("gcc", "-m32", "-Os", "-fno-pic"),
    ("gcc", "-O2", "-mgeneral-regs-only", "-fno-pic"),
    ("clang", "-m32", "-O0", "-fno-pic"),
    ("x86_64-w64-mingw32-gcc", "-O1"),
]


class Freestanding(unittest.TestCase):
    def check(self, compiler, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([compiler, *flags, "-std=c11", "-ffreestanding", "-fno-stack-protector",
                            "-c", *SOURCES], cwd=folder, check=True)
            listing = subprocess.check_output(["nm", "-AP", *Path(folder).iterdir()], text=True)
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


if __name__ == "__main__":
    unittest.main()
