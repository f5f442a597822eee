"""Installs the latest commit from a clone, removes the clone, and builds programs on the result."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tools import HERE, ROOT, TestInFolder, run

SOURCE = HERE / "known_counts.c"
CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(tare 0.1 REQUIRED)
foreach(kind tare static)
    add_executable(with_${{kind}} "{SOURCE}")
    target_link_libraries(with_${{kind}} PRIVATE tare::${{kind}})
endforeach()
"""


class Installed(TestInFolder):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="tare-install-")
        cls.addClassCleanup(folder.cleanup)
        clone, cls.prefix, cls.stage = (Path(folder.name, n) for n in ("clone", "prefix", "stage"))
        run("git", "clone", "--quiet", ROOT, clone)
        run("make", "install", "PREFIX=/opt/tare", f"DESTDIR={cls.stage}", "JOBS=2", cwd=clone)
        run("make", "install", f"PREFIX={cls.prefix}", cwd=clone)
        shutil.rmtree(clone)

    def pkg_config(self, *words, prefix=None):
        path = str((prefix or self.prefix) / "lib/pkgconfig")
        return run("pkg-config", *words, "tare", PKG_CONFIG_PATH=path).split()

    def assert_counts(self, program, **variables):
        output = run(
            program, TARE_EVENTS="instructions,branches", TARE_OPTIONS="backend=soft", **variables
        )
        self.assertIn("loop-macros 2001 1000", output.splitlines())

    def test_pkg_config_links_the_shared_library_by_its_soname(self):
        program = self.folder / "program"
        run("cc", SOURCE, *self.pkg_config("--cflags", "--libs"), "-o", program)
        self.assertIn("[libtare.so.0]", run("readelf", "-d", program))
        self.assert_counts(program, LD_LIBRARY_PATH=str(self.prefix / "lib"))

    def test_pkg_config_names_all_that_the_static_library_needs(self):
        program = self.folder / "program"
        flags = self.pkg_config("--cflags", "--libs", "--static")
        run("cc", SOURCE, *("-l:libtare.a" if f == "-ltare" else f for f in flags), "-o", program)
        self.assert_counts(program)

    def test_cmake_package_has_both_libraries(self):
        (self.folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
        run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}", ".", cwd=self.folder)
        run("cmake", "--build", "build", cwd=self.folder)
        self.assert_counts(self.folder / "build/with_tare")
        self.assert_counts(self.folder / "build/with_static")

    def test_destdir_gets_the_same_files_and_is_not_named_in_them(self):
        staged = self.stage / "opt/tare"
        self.assertEqual(
            {path.relative_to(staged) for path in staged.rglob("*")},
            {path.relative_to(self.prefix) for path in self.prefix.rglob("*")},
        )
        self.assertEqual(self.pkg_config("--cflags", prefix=staged), ["-I/opt/tare/include"])

    def test_command_runs(self):
        self.assertIn(self.pkg_config("--modversion")[0], run(self.prefix / "bin/tare", "--version"))


if __name__ == "__main__":
    if subprocess.run(["git", "ls-remote", ROOT], capture_output=True).returncode:
        print("skipped: the sources are not a git repository that this user can clone")
        sys.exit(77)
    unittest.main()
