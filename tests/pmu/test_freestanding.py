"""The core, copied out alone, under each compiler, width and optimisation level."""

import re
import shutil
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, need, output_of, run

CORE = ROOT / "src/pmu"
FLAGS = ("-std=c11 -ffreestanding -nostdlib -fno-stack-protector -mgeneral-regs-only "
         "-fno-asynchronous-unwind-tables -Wall -Wextra -Wconversion -Wshadow -Werror -r").split()
COMPILERS = [["gcc", "-m64", "-fno-pic"], ["gcc", "-m32", "-march=i586", "-fno-pic"],
             ["clang", "-m64", "-fno-pic"], ["clang", "-m32", "-march=i586", "-fno-pic"],
             ["x86_64-w64-mingw32-gcc"], ["i686-w64-mingw32-gcc"]]
MAX_CODE_BYTES = 24_000


def build(compiler, level):
    """The undefined symbols, the size of each section, and the code."""
    with tempfile.TemporaryDirectory() as folder:
        for source in CORE.glob("*.[ch]"):
            shutil.copy(source, folder)
        sources = sorted(path.name for path in CORE.glob("*.c"))
        run(*compiler, level, *FLAGS, *sources, "-o", "core.o", cwd=folder)
        core = f"{folder}/core.o"
        sections = re.findall(r"^(\.\S+) +(\d+)", output_of("size", "-A", core), re.M)
        return (output_of("nm", "--undefined-only", core),
                {name: int(size) for name, size in sections},
                output_of("objdump", "--disassemble", core))


def total(sections, *prefixes):
    return sum(size for name, size in sections.items() if name.startswith(prefixes))


class Freestanding(unittest.TestCase):
    def check(self, compilers):
        for compiler in compilers:
            need(compiler[0])
        cases = [(compiler, level) for compiler in compilers for level in ["-O0", "-O2", "-Os"]]
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(lambda case: build(*case), cases))
        for (compiler, level), (undefined, sections, code) in zip(cases, results):
            with self.subTest(compiler=compiler, level=level):
                self.assertEqual(undefined, "")
                self.assertEqual(total(sections, ".data", ".bss"), 0)
                self.assertEqual(re.findall(r".*%(?:[xyz]?mm\d|st\b).*", code), [])
                if level == "-Os":
                    print(*compiler, "code:", total(sections, ".text"), "tables and text:",
                          total(sections, ".rodata", ".rdata"))
                    self.assertIn(total(sections, ".text"), range(1, MAX_CODE_BYTES))

    def test_gcc(self):
        self.check(COMPILERS[0:2])

    def test_clang(self):
        self.check(COMPILERS[2:4])

    def test_mingw(self):
        self.check(COMPILERS[4:6])

    def test_only_freestanding_headers_are_included(self):
        text = "".join(path.read_text() for path in CORE.glob("*.[ch]"))
        self.assertEqual(set(re.findall(r"#include <(.*)>", text)),
                         {"stdbool.h", "stddef.h", "stdint.h", "linux/stddef.h", "linux/types.h"})
