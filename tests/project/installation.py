"""What must work wherever tare has been installed, with no checkout and no build folder."""

import json

from support import needs, output_of, run
from support.known_counts import SOURCE

LOOP = """
	.globl _start
	.type _start, @function
_start:	mov $1000, %ecx
1:	dec %ecx
	jnz 1b
	mov $60, %eax
	xor %edi, %edi
	syscall
"""
LOOP_INSTRUCTIONS = 1 + 2 * 1000 + 3
CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(tare 0.1 REQUIRED)
foreach(kind tare static)
    add_executable(with_${{kind}} "{SOURCE}")
    target_link_libraries(with_${{kind}} PRIVATE tare::${{kind}})
endforeach()
add_custom_target(version ALL COMMAND tare::command --version)
"""


def build_loop(folder):
    (folder / "loop.s").write_text(LOOP)
    run("cc", "-nostdlib", "-static", "loop.s", "-o", "loop", cwd=folder)
    return folder / "loop"


def counts_the_loop(program, env=None):
    variables = {"TARE_EVENTS": "instructions,branches", "TARE_OPTIONS": "backend=soft"}
    output = output_of(program, env=variables | (env or {}))
    return "loop-macros 2001 1000" in output.splitlines()


def stat_of_loop(tare, folder):
    run(tare, "stat", "--backend=soft", "-e", "instructions", "--format=json", "-o", "stat.json",
        build_loop(folder), cwd=folder)
    return json.loads((folder / "stat.json").read_text())["events"][0]["value"]


class Installation:
    """For a Case with `prefix`, and a method `pkg_config` that gives a list of words."""

    def tare(self, *words):
        return output_of(self.prefix / "bin/tare", *words, cwd=self.folder)

    def test_pkg_config_links_the_shared_library_by_its_soname(self):
        program = self.folder / "program"
        run("cc", SOURCE, *self.pkg_config("--cflags", "--libs"), "-o", program)
        self.assertIn("[libtare.so.0]", output_of("readelf", "-d", program))
        self.assertTrue(counts_the_loop(program, {"LD_LIBRARY_PATH": self.prefix / "lib"}))

    def test_pkg_config_names_all_that_the_static_library_needs(self):
        program = self.folder / "program"
        flags = self.pkg_config("--cflags", "--libs", "--static")
        run("cc", SOURCE, *("-l:libtare.a" if f == "-ltare" else f for f in flags), "-o", program)
        self.assertTrue(counts_the_loop(program))

    def test_cmake_package_has_both_libraries_and_the_command(self):
        (self.folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
        run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}", ".", cwd=self.folder)
        output = output_of("cmake", "--build", "build", cwd=self.folder)
        self.assertIn(f"tare {self.pkg_config('--modversion')[0]}\n", output)
        self.assertTrue(counts_the_loop(self.folder / "build/with_tare"))
        self.assertTrue(counts_the_loop(self.folder / "build/with_static"))

    def test_demo_builds_from_the_installed_source(self):
        run("cc", "-O2", self.prefix / "share/doc/tare/examples/demo.c",
            *self.pkg_config("--cflags", "--libs"), "-lz", "-o", "demo", cwd=self.folder)
        output = output_of(self.folder / "demo", SOURCE, env={
            "TARE_OPTIONS": "backend=soft", "LD_LIBRARY_PATH": self.prefix / "lib"})
        self.assertRegex(output, r"(?s) 1000 branches \(exact\).*\ncompress +1 +instructions")

    def test_core_builds_from_the_installed_source(self):
        sources = (self.prefix / "share/tare/src/pmu").glob("*.c")
        run("cc", "-ffreestanding", "-nostdlib", "-r", *sources, "-o", "core.o", cwd=self.folder)
        self.assertIn(" T pmu_probe\n", output_of("nm", self.folder / "core.o"))

    def test_commands_run(self):
        self.assertEqual(stat_of_loop(self.prefix / "bin/tare", self.folder), LOOP_INSTRUCTIONS)

        self.tare("record", "--backend=soft", "-e", "instructions", "./loop")
        (function,) = json.loads(self.tare("report", "--format=json"))["functions"]
        self.assertEqual((function["name"], function["self"]), ("_start", LOOP_INSTRUCTIONS))

        rows = json.loads(self.tare("bench", "--asm", "nop; nop", "--budget=10ms", "--format=json",
                                    "--backend=soft"))["benchmarks"]
        self.assertEqual([row["instructions"] for row in rows if "instructions" in row], [2])

        # This name is libpfm4's.
        self.assertIn("BR_INST_RETIRED", self.tare("explain", "--cpu=skylake", "0x186", "0x4101c4"))

    @needs("man")
    def test_man_finds_the_pages(self):
        for name, text in ("tare", "tare-stat(1)"), ("tare_begin", "void tare_begin(tare *t);"):
            self.assertIn(text, output_of("man", "-M", self.prefix / "share/man", name))

    def test_completion_and_docs_are_in_their_places(self):
        share = self.prefix / "share"
        self.assertIn("complete -F", (share / "bash-completion/completions/tare").read_text())
        (for_zsh,) = share.glob("zsh/*/_tare")
        self.assertTrue(for_zsh.read_text().startswith("#compdef tare\n"))
        for name in "README.md", "LICENSE", "docs/library.md", "docs/../src/pmu/pmu.h":
            self.assertTrue((share / "doc/tare" / name).is_file(), name)
