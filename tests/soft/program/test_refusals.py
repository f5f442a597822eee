"""Programs that run uncounted, and files that cannot run at all."""

import os
import re
from pathlib import Path

from soft.program.harness import PROGRAMS, Command, ProgramTest
from support import TARE, need

EXIT_32 = ".globl _start\n_start: mov $1, %eax\nmov $42, %ebx\nint $0x80\n"
E_MACHINE, EM_RISCV = 18, 243


class Uncounted(ProgramTest):
    def assert_uncounted(self, command: Command, status: int, reason: str) -> None:
        run = self.stat(command)
        self.assertEqual(run.status, status, run.stderr)
        self.assertEqual(run.qualities, {"invalid"})
        for event in run.report["events"]:
            self.assertIsNone(event["value"])
            self.assertRegex(event["reason"], reason)

    def build_32_bit(self) -> Path:
        self.write("old.s", EXIT_32)
        self.native([need("as"), "--32", "-o", "old.o", "old.s"])
        self.native([need("ld"), "-m", "elf_i386", "-o", "old", "old.o"])
        if self.native(["sh", "-c", "./old"]).status != 42:
            self.skipTest("32-bit programs cannot be built or run here")
        return self.folder / "old"

    def test_a_32_bit_program(self) -> None:
        self.assert_uncounted([self.build_32_bit()], 42, "32-bit")

    def test_a_32_bit_child_is_named(self) -> None:
        run = self.stat(["sh", "-c", f"{self.build_32_bit()}; echo $?"])
        self.assertEqual(run.stdout, b"42\n")
        self.assertIn("32-bit", str(run.report))

    def test_each_command_that_a_remedy_for_it_names_works(self) -> None:
        program = self.build_32_bit()
        for way in (["stat", "--backend", "soft"], ["record", "--backend", "soft", "-o", "x"],
                    ["trace", "--backend", "soft", "-o", "x"], ["run"]):
            with self.subTest(way):
                remedy = self.native([TARE, *way, program]).stderr.partition("32-bit program")[2]
                self.assertIn("build it for x86-64", remedy)
                self.assertNotIn("perf backend", remedy)
                commands = re.findall("'tare (.*?)'", remedy)
                self.assertEqual(bool(commands), way != ["run"])
                for words in commands:
                    run = self.native([TARE, *words.split(), "-o", "x", program])
                    self.assertEqual(run.status, 42, run.stderr)
                    self.assertNotIn(b"uncounted", (self.folder / "x").read_bytes())

    def test_its_region_is_not_traced_as_0(self) -> None:
        run = self.native([TARE, "trace", "--region", "any", "-o", "x", self.build_32_bit()])
        self.assertRegex(run.stderr, "has no total: .*x86-64")

    def test_a_setuid_program(self) -> None:
        program = self.write("privileged", Path(need("id")).read_bytes())
        if os.geteuid() or os.statvfs(program).f_flag & os.ST_NOSUID:
            self.skipTest("a file of another user's takes root, and a folder that allows setuid")
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
        self.assert_uncounted([program], 0, "set-?u")
        self.assertEqual(self.stat([program, "-u"]).stdout, self.native([program, "-u"]).stdout)


class BadInput(ProgramTest):
    def assert_refused(self, path: str | Path, status: int, cause: str) -> None:
        run = self.stat([path])
        self.assertEqual(run.status, status, run.stderr)
        self.assertIn(os.path.basename(path), run.stderr)
        self.assertRegex(run.stderr, f"(?i){cause}")
        self.assertEqual([value for value in run.counts.values() if value is not None], [])

    def test_a_missing_file(self) -> None:
        self.assert_refused("./absent", 127, "no such file|not found|not exist")
        self.assert_refused("absent-from-path", 127, "not found|PATH")

    def test_a_file_without_permission(self) -> None:
        program = self.write("unmarked", (PROGRAMS / "exit_alone").read_bytes(), 0o644)
        self.assert_refused(program, 126, "permission|not executable")

    def test_a_directory(self) -> None:
        self.assert_refused(self.folder, 126, "directory|regular file")

    def test_a_truncated_file(self) -> None:
        whole = (PROGRAMS / "describe_self").read_bytes()
        for size in (4, 63, 100, 2000, 5000):
            with self.subTest(size):
                self.assert_refused(self.write("part", whole[:size]), 126, "truncated|cut short")

    def test_a_foreign_architecture(self) -> None:
        image = bytearray((PROGRAMS / "exit_alone").read_bytes())
        image[E_MACHINE] = EM_RISCV
        self.assert_refused(self.write("other", bytes(image)), 126, "architecture|x86-64|RISC")

    def test_a_missing_script_interpreter(self) -> None:
        self.assert_refused(self.write("script", "#!/no/such/shell\n"), 127, "/no/such/shell")

    def test_a_missing_dynamic_linker(self) -> None:
        image = (PROGRAMS / "describe_self").read_bytes().replace(b"/ld-", b"/no-", 1)
        self.assert_refused(self.write("unlinked", image), 127, "/no-")
