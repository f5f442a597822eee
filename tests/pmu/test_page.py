"""Ports the core as docs/kernel-core.md says: its folder alone, the page's flags and its code."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = (HERE.parents[1] / "docs/kernel-core.md").read_text()
COMPILE_CORE = re.search(r"```sh\ncc (.*)\n", PAGE)[1]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
ENOINTERRUPT, ENOBTS = -10, -12


class Page(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        shutil.copytree(HERE.parents[1] / "src/pmu", self.folder / "pmu")
        shutil.copy(HERE / "page_main.c.in", self.folder / "main.c")
        (self.folder / "page.c").write_text("".join(re.findall(r"```c\n(.*?)```", PAGE, re.S)))

    def run_here(self, *words):
        if not shutil.which(words[0]):
            self.skipTest(f"{words[0]} is not installed")
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def build_core(self, compiler):
        self.run_here(compiler, "--version")
        self.run_here("sh", "-c", f"{compiler} {COMPILE_CORE}")
        return sorted(path.name for path in self.folder.glob("*.o"))

    def check(self, c_compiler, cxx_compiler):
        core = self.build_core(c_compiler)
        for compiler, language in [(c_compiler, "c"), (cxx_compiler, "c++")]:
            self.run_here(compiler, "-O2", *WARNINGS, "-x", language, "main.c", "-x", "none", *core)
            # The loop's last branch is not taken, and the one late interrupt gives one sample.
            for cpu, sample, trace in [("core2", "0 0x1234", "0 999"),
                                       ("skylake", "0 0x1234", "0 999"),
                                       ("zen4", "0 0x1234", f"{ENOBTS} 0"),
                                       ("pentium4", ENOINTERRUPT, "0 999")]:
                with self.subTest(language=language, cpu=cpu):
                    self.assertEqual(
                        self.run_here(os.environ["TARE"], "run", "--cpu", cpu, "--", "./a.out"),
                        f"set_up 0\ncount 0 2001 1000\nsample {sample}\ntrace {trace}\n")

    def test_gcc(self):
        self.check("gcc", "g++")

    def test_clang(self):
        self.check("clang", "clang++")

    def test_the_page_builds_freestanding_in_32_bits(self):
        self.run_here("gcc", "-m32", "-ffreestanding", *WARNINGS, "-c", "page.c")

    def test_intel_syntax_gives_the_same_code(self):
        """A move from CR4 must not become a move to it."""
        listings = []
        for syntax in ("att", "intel"):
            self.run_here("gcc", "-O2", f"-masm={syntax}", "-c", "pmu/native.c", "pmu/read.c")
            listings.append(self.run_here("objdump", "--disassemble", "native.o", "read.o"))
        self.assertIn("cr4", listings[0])
        self.assertEqual(*listings)


if __name__ == "__main__":
    unittest.main()
