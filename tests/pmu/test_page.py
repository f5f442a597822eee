"""Ports the core as docs/kernel-core.md says: its folder alone, the page's flags and its code."""

import re
import shutil

from support import ROOT, TARE, TESTS, Case, need, output_of

PAGE = (ROOT / "docs/kernel-core.md").read_text()
COMPILE_CORE = re.search(r"```sh\ncc (.*)\n", PAGE)[1]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
ENOINTERRUPT, ENOBTS = -10, -12


class Page(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "src/pmu", self.folder / "pmu")
        shutil.copy(TESTS / "pmu/page_main.c.in", self.folder / "main.c")
        (self.folder / "page.c").write_text("".join(re.findall(r"```c\n(.*?)```", PAGE, re.S)))

    def run_here(self, *words):
        return output_of(*words, cwd=self.folder)

    def build_core(self, compiler):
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
                        self.run_here(TARE, "run", "--cpu", cpu, "--", "./a.out"),
                        f"set_up 0\ncount 0 2001 1000\nsample {sample}\ntrace {trace}\n")

    def test_gcc(self):
        self.check(need("gcc"), need("g++"))

    def test_clang(self):
        self.check(need("clang"), need("clang++"))

    def test_the_page_builds_freestanding_in_32_bits(self):
        self.run_here(need("gcc"), "-m32", "-ffreestanding", *WARNINGS, "-c", "page.c")

    def test_intel_syntax_gives_the_same_code(self):
        """A move from CR4 must not become a move to it."""
        listings = []
        for syntax in ("att", "intel"):
            self.run_here(need("gcc"), "-O2", f"-masm={syntax}", "-c", "pmu/native.c", "pmu/read.c")
            listings.append(self.run_here("objdump", "--disassemble", "native.o", "read.o"))
        self.assertIn("cr4", listings[0])
        self.assertEqual(*listings)
