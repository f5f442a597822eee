"""Types at real shells on a terminal, presses Tab, and reads the line that results."""

import os
import pty
import re
import select
import shutil
import signal
import unittest
from pathlib import Path

from project.products import commands, flags_in_help
from support import BUILD, ROOT, TARE, class_folder, needs, run

SCRIPTS = BUILD / "completion"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# Bound to a key in each shell, this prints the line between marks and clears it.
SHOW_LINE = "\x18\x01"
LIST = "\x1b?"
PATIENCE_S = 120

# What is typed before Tab, and what that adds, less a final space, comma or "=".
CASES = [
    ("tare sta", "t"),
    ("tare --ver", "sion"),
    ("tare help exp", "lain"),
    ("tare stat --per-t", "hread"),
    ("tare stat -e calls --regions --per-p", "rocess"),
    ("tare compare --warm", "-up"),
    ("tare report --callee", "s"),
    ("tare report tare.rec --disa", "ssemble"),
    ("tare stat --format j", "son"),
    ("tare stat --format=cs", "v"),
    ("tare report --format callg", "rind"),
    ("tare bench --format m", "arkdown"),
    ("tare list --format j", "son"),
    ("tare stat --backend ms", "r"),
    ("tare record --backend ms", ""),
    ("tare compare --method seri", "alize"),
    ("tare stat --reproducible=h", "ost"),
    ("tare stat --env SOME_VARI", "ABLE"),
    ("tare explain --cpu sky", "lake"),
    ("tare run --cpu=bull", "dozer"),
    ("tare doctor --cpu cpu-du", "mp.txt"),
    ("tare stat -e taken-b", "ranches"),
    ("tare stat -e instructions,calls,sim.l1d", "-misses"),
    ("tare stat -e cycles:u,taken-b", "ranches"),
    ("tare record --event=loads,conditional-b", "ranches"),
    ("tare stat -e @bas", "ic"),
    ("tare stat -e calls,@bas", "ic"),
    ("tare list simul", "ated"),
    ("tare report cpu-du", "mp.txt"),
    ("tare report two", r"\ words.rec"),
    ("tare report --diff a.rec cpu-du", "mp.txt"),
    ("tare stat -o cpu-du", "mp.txt"),
    ("tare stat --output=cpu-du", "mp.txt"),
    ("tare report --source cpu-du", ""),
    ("tare report --source sour", "ces/"),
    ("tare stat -r cpu-du", ""),
    ("tare stat -- some-pro", "gram"),
    ("tare stat -e calls some-pro", "gram"),
    ("tare stat --reproducible some-pro", "gram"),
    ("tare record --event=calls -g -- some-pro", "gram"),
    ("tare bench -- some-pro", "gram"),
    ("tare bench some-pro", ""),
    ("tare trace -- some-program cpu-du", "mp.txt"),
    ("tare stat -- some-program --per-t", ""),
    ("tare stat some-program --per-t", ""),
    ("tare nonsense --per-t", ""),
]


class Shell:
    """The tests of any shell. A subclass has the command that starts it, and its set-up."""

    @classmethod
    def setUpClass(cls):
        home = class_folder(cls)
        for name in "bin", "functions", "sources":
            (home / name).mkdir()
        for name in "cpu-dump.txt", "two words.rec":
            (home / name).touch()
        (home / "bin/tare").symlink_to(TARE)
        (home / "bin/some-program").symlink_to(shutil.which("true"))
        shutil.copy(SCRIPTS / "tare.zsh", home / "functions/_tare")
        shutil.copy(SCRIPTS / "tare.bash", home)
        (home / "set-up").write_text(cls.SET_UP)

        variables = {"PATH": f"{home}/bin:/usr/bin:/bin", "HOME": str(home), "TERM": "dumb",
                     "SOME_VARIABLE": "1", "INPUTRC": "/dev/null"}
        cls.process, cls.terminal = pty.fork()
        if not cls.process:
            os.chdir(home)
            os.execvpe(cls.COMMAND[0], cls.COMMAND, variables)
        cls.addClassCleanup(cls.end)
        cls.type(". ./set-up; printf '<%s>' '<ready>'\n")

    @classmethod
    def end(cls):
        os.kill(cls.process, signal.SIGKILL)
        os.waitpid(cls.process, 0)
        os.close(cls.terminal)

    @classmethod
    def type(cls, keys):
        """Gives what the shell next prints between marks, and all that came before."""
        os.write(cls.terminal, keys.encode())
        output = b""
        while not (found := re.search(rb"<<(.*)>>", output)):
            assert select.select([cls.terminal], [], [], PATIENCE_S)[0], f"stuck after {output}"
            output += os.read(cls.terminal, 65536)
        return found[1].decode(), output[: found.start()].decode()

    def complete(self, text):
        line, output = self.type(f"{text}\t{SHOW_LINE}")
        self.assertNotRegex(output, r"_tare|_arguments|bash:")
        return line.rstrip(" ,=")

    def test_tab_finishes_the_word(self):
        for typed, added in CASES:
            with self.subTest(typed=typed):
                self.assertEqual(self.complete(typed), typed + added)

    def test_each_command_lists_all_its_flags(self):
        for command in commands():
            with self.subTest(command=command):
                _, listing = self.type(f"tare {command} -{LIST}{SHOW_LINE}")
                self.assertLessEqual(flags_in_help(command), {*re.findall(r"--?\w[-\w]*", listing)})


class Bash(Shell, unittest.TestCase):
    COMMAND = ["bash", "--norc", "--noprofile", "-i"]
    SET_UP = r"""
        . ./tare.bash
        bind 'set page-completions off'
        show() { printf '<%s>' "<$READLINE_LINE>"; READLINE_LINE=; }
        bind -x '"\C-x\C-a": show'
    """


@unittest.skipUnless(BASH_COMPLETION.exists(), "bash-completion is not installed")
class BashWithPackage(Bash):
    SET_UP = f". {BASH_COMPLETION}\n{Bash.SET_UP}"

    def test_the_program_gets_its_own_completion(self):
        self.assertEqual(self.complete("tare stat -- tare doc"), "tare stat -- tare doctor")


@needs("zsh")
class Zsh(Shell, unittest.TestCase):
    COMMAND = ["zsh", "-f", "-i"]
    SET_UP = r"""
        stty rows 500 columns 200
        fpath=(~/functions $fpath)
        autoload -U compinit && compinit -u -D
        show() { printf '<%s>' "<$BUFFER>"; BUFFER=; }
        zle -N show
        bindkey -e
        bindkey '^X^A' show
        bindkey '^[?' list-choices
    """

    def test_the_program_gets_its_own_completion(self):
        self.assertEqual(self.complete("tare stat -- tare doc"), "tare stat -- tare doctor")


class Table(unittest.TestCase):
    ROWS = re.findall(r"^\t\t'(\w+) (-\S+) (\S+) ", (SCRIPTS / "tare.bash").read_text(), re.M)

    def test_every_flag_that_the_source_reads_is_offered(self):
        """So a flag that --help leaves out is noticed too."""
        sources = [path for path in (ROOT / "src/cli").rglob("*.c") if "windows" not in path.parts]
        read = {flag for path in sources
                for flag in re.findall(r'\{ "(--[-\w]+)", [^,]+, FLAG_', path.read_text())}
        self.assertGreater(len(read), 50)
        # That view of a report is the default, so its flag is never needed.
        self.assertEqual(read - {flag for _, flag, _ in self.ROWS} - {"--functions"}, set())

    def test_the_command_takes_every_word_that_is_offered(self):
        for command, flag, value in self.ROWS:
            for word in re.findall(r"\b[a-z][-\w]*", value) if command != "tare" else []:
                with self.subTest(command=command, flag=flag, word=word):
                    words = [f"{flag}={word}"] if flag.startswith("--") else [flag, word]
                    run(TARE, command, *words, "--help")
