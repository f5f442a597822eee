"""/proc/self/exe stays the running file, whatever becomes of its name."""

import shutil
from pathlib import Path

from soft.program.harness import PROGRAMS, Command, ProgramTest, Run
from support import need


class OwnFile(ProgramTest):
    def run_afresh(self, program: str | Path, arguments: Command, user: Command) -> list[Run]:
        """Natively and counted, each time with a new copy in an empty folder."""
        runs = []
        for run in (self.native, self.stat):
            place = self.folder / "place"
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir()
            place.chmod(0o777)
            copy = f"cd place; cp {program} program; cp /bin/false other; "
            runs.append(run([*user, "sh", "-c", copy + 'exec ./program "$@"', "-", *arguments]))
        return runs

    def check(self, program: str | Path, *arguments: str, unprivileged: bool = False) -> bytes:
        user = self.other_user() if unprivileged else []
        native, counted = self.run_afresh(program, arguments, user)
        self.assertEqual((native.status, native.stderr), (0, ""))
        self.assertEqual(counted.stdout.splitlines(), native.stdout.splitlines())
        self.assertEqual((counted.status, counted.qualities), (0, {"exact"}), counted)
        return native.stdout

    def check_each_fate(self, unprivileged: bool) -> None:
        program = self.write("own_file", (PROGRAMS / "own_file").read_bytes())
        for fate in ("keep", "move", "replace", "delete", "memfd"):
            with self.subTest(fate):
                output = self.check(program, fate, unprivileged=unprivileged)
                self.assertEqual(output.count(b" again: 1 "), 10)

    def test_by_every_spelling(self) -> None:
        self.check_each_fate(False)

    def test_by_every_spelling_without_privileges(self) -> None:
        self.check_each_fate(True)

    def test_as_its_children_see_it(self) -> None:
        look = "readlink /proc/$$/exe; cksum /proc/$$/exe | cut -d/ -f1"
        script = f"{look}; mv other program; {look}; /proc/$$/exe -c 'echo old'"
        for unprivileged in (False, True):
            self.assertIn(b"old", self.check("/bin/sh", "-c", script, unprivileged=unprivileged))

    def test_as_a_scripts_interpreter(self) -> None:
        self.write("script", "#!/proc/self/exe\necho by a shell\n")
        self.assertIn(b"by a shell", self.check("/bin/sh", "-c", "rm program; ../script"))

    def test_that_of_a_child_which_has_only_just_begun(self) -> None:
        script = ("import os, subprocess; child = subprocess.Popen('cat', stdin=-1); "
                  "print(os.readlink(f'/proc/{child.pid}/exe')); child.communicate()")
        self.assert_as_native([need("python3"), "-c", script])

    def test_that_of_tare_itself_is_tare(self) -> None:
        run = self.stat(["sh", "-c", "readlink /proc/$PPID/exe"])
        self.assertTrue(run.stdout.endswith(b"/tare\n"), run.stdout)
