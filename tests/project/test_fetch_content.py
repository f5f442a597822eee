"""Builds the latest commit inside another CMake project, which has preferences of its own."""

import json
import re
import shutil

from project.installation import LOOP_INSTRUCTIONS, counts_the_loop, stat_of_loop
from project.products import needs_repository
from support import ROOT, Case, class_folder, output_of, run
from support.known_counts import SOURCE

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(user C)
enable_testing()
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_UNITY_BUILD ON)

include(FetchContent)
FetchContent_Declare(tare GIT_REPOSITORY "${URL}" GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(tare)

set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
foreach(kind tare static)
    add_executable(with_${kind} known_counts.c)
    target_link_libraries(with_${kind} PRIVATE tare::${kind})
    install(TARGETS with_${kind})
endforeach()
add_custom_target(version ALL COMMAND tare::command --version)
"""


@needs_repository
class Fetched(Case):
    @classmethod
    def setUpClass(cls):
        home = class_folder(cls)
        (home / "CMakeLists.txt").write_text(PROJECT)
        shutil.copy(SOURCE, home)
        build, cls.plain, cls.with_tare = home / "build", home / "plain", home / "with-tare"

        def install(prefix, *options):
            run("cmake", "-G", "Unix Makefiles", "-S", home, "-B", build, *options)
            output = output_of("cmake", "--build", build, "--parallel", "2")
            run("cmake", "--install", build, "--prefix", prefix)
            return output

        commit = output_of("git", "ls-remote", ROOT, "HEAD").split()[0]
        cls.output = install(cls.plain, f"-DURL={ROOT.as_uri()}", f"-DCOMMIT={commit}")
        cls.files = {path.name for path in build.iterdir()}
        cls.cache = (build / "CMakeCache.txt").read_text()
        cls.flags = (build / "CMakeFiles/with_tare.dir/flags.make").read_text()
        cls.tests = json.loads(output_of("ctest", "--show-only=json-v1", cwd=build))["tests"]
        install(cls.with_tare, "-DTARE_INSTALL=ON")
        shutil.rmtree(build)

    def test_the_project_gets_no_flags_settings_tests_or_files(self):
        self.assertEqual(re.findall(r"(?<= )-(?:[DWOg]|fPIC|fvisibility|fno-lto)\S*", self.flags), [])
        self.assertIn("\nCMAKE_BUILD_TYPE:STRING=\n", self.cache)
        self.assertEqual(
            re.findall(r"\n(?:CMAKE_INSTALL_LIBDIR|CPACK_|CMAKE_PROJECT_VERSION).*", self.cache), [])
        self.assertEqual(self.tests, [])
        self.assertFalse(self.files & {"compile_commands.json", "CPackConfig.cmake", "tare"})

    def test_the_build_can_run_the_command(self):
        self.assertRegex(self.output, r"\ntare \d+\.\d+\.\d+\n")

    def test_only_the_projects_own_programs_are_installed_and_they_run(self):
        installed = sorted(path for path in self.plain.rglob("*") if not path.is_dir())
        self.assertEqual([path.name for path in installed], ["with_static", "with_tare"])
        for program in installed:
            self.assertTrue(counts_the_loop(program))

    def test_tare_is_installed_if_the_project_asks(self):
        programs = self.with_tare / "bin"
        self.assertIn("[libtare.so.0]", output_of("readelf", "-d", programs / "with_tare"))
        self.assertTrue(counts_the_loop(programs / "with_tare"))
        self.assertEqual(stat_of_loop(programs / "tare", self.folder), LOOP_INSTRUCTIONS)
