"""Unpacks the Windows zip, and builds and runs programs with nothing but what it has."""

import unittest
import zipfile

from project.products import pack
from support import Case, class_folder, output_of, run, wine
from support.known_counts import SOURCE


class Zip(Case):
    @classmethod
    def setUpClass(cls):
        if not all((wine.folder(bits) / "tare.exe").exists() for bits in wine.WIDTHS):
            raise unittest.SkipTest("mingw-w64 is not installed")
        folder = class_folder(cls)
        with zipfile.ZipFile(pack("ZIP", folder)) as archive:
            archive.extractall(folder / "unpacked")
        (cls.tree,) = (folder / "unpacked").iterdir()

    def test_it_has_both_widths_and_what_they_share(self):
        for name in "LICENSE", "include/tare_driver.h", "bindings/tare.pas", "docs/windows.md":
            self.assertTrue((self.tree / name).is_file(), name)
        self.assertIn("Petri Lehtinen", (self.tree / "LICENSE-jansson").read_text())
        for bits, kind in (64, "pei-x86-64"), (32, "pei-i386"):
            folder = self.tree / f"win{bits}"
            self.assertEqual(
                {path.name for path in folder.iterdir()},
                {"tare.exe", "tare.dll", "tare.sys", "tare.lib", "libtare.dll.a", "tare.def"})
            for name in "tare.exe", "tare.dll", "tare.sys":
                self.assertIn(f"file format {kind}\n", output_of("objdump", "-f", folder / name))

    def test_the_command_counts_a_program_linked_with_the_dll(self):
        for bits in wine.WIDTHS:
            with self.subTest(bits=bits):
                wine.require(bits)
                folder, program = self.tree / f"win{bits}", self.folder / f"counts{bits}.exe"
                run(wine.COMPILERS[bits], "-O2", f"-I{self.tree / 'include'}",
                    SOURCE, folder / "tare.lib", "-o", program)
                result = wine.run(
                    bits, folder / "tare.exe", "stat", "--regions", "--format=csv", "-e",
                    "instructions,branches", "--", wine.windows_path(program),
                    env={"WINEPATH": wine.windows_path(folder)})
                self.assertIn("loop-macros 2001 1000\n", result.stdout)
                self.assertIn("\nloop-scope,1,branches,1000,", result.stderr)
