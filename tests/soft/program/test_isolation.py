"""Programs that change user, enter namespaces or add filters stay counted, and hold nothing."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from soft.program.harness import PROGRAMS, Command, ProgramTest, counts_of, ledgers
from support import SKIPPED, TARE, need

# The shell's descriptors as another process sees them, and then a child's own.
LIST = ["/bin/sh", "-c", "ls /proc/$$/fd; ls /proc/self/fd; true"]
LIST_OWN = ["/bin/sh", "-c", "ls /proc/self/fd; true"]
SANDBOX = PROGRAMS / "sandbox"
HAS_BELLS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14)


class Isolation(ProgramTest):
    def need_to_work(self, command: Command) -> None:
        need(str(command[0]))
        if self.native(command).status:
            self.skipTest(f"'{command[0]}' cannot do that here")

    def need_bells(self) -> None:
        if not HAS_BELLS:
            self.skipTest("following this takes Linux 5.14")

    def check(self, *wrapper: str | Path) -> None:
        """Behind the wrapper, a program has its native descriptors and its child its known counts."""
        self.folder.chmod(0o755)
        program = self.write("known", (PROGRAMS / "fork_starts_from_zero").read_bytes())
        with self.subTest(wrapper):
            self.need_to_work([*wrapper, program])
            self.assert_as_native([*wrapper, *LIST_OWN])
            run = self.stat([*wrapper, "/bin/sh", "-c", f"{program}; true"], "--per-process")
            self.assertEqual(run.qualities, {"exact"}, run.report)
            self.assertIn(dict(ledgers(program))["process"], map(counts_of, run.report["processes"]))

    def test_as_another_user(self) -> None:
        self.check(*self.other_user())
        as_user = "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:], user=65534).returncode)"
        self.check(sys.executable, "-c", as_user)
        self.check("setpriv", "--bounding-set=-all", "--inh-caps=-all")
        self.check("runuser", "-u", "nobody", "--")

    def test_with_another_effective_user(self) -> None:
        self.other_user()
        self.assert_as_native(["setpriv", "--euid=65534", "env", "TMPDIR=/", "A=b", "env"])

    def test_in_other_namespaces(self) -> None:
        self.check("unshare", "-pf", "--mount-proc")
        for flags in ("-Ur", "-Urm", "-Uri", "-Urpf"):
            self.check("unshare", flags)

    def test_in_another_network_namespace(self) -> None:
        self.need_bells()
        self.check("unshare", "-Urnimpf", "--mount-proc")
        self.check(SANDBOX, "clone")
        self.check("unshare", "-n", *self.other_user())

    def test_the_same_when_tare_has_no_privileges(self) -> None:
        self.need_bells()
        user = self.other_user()
        tare = self.write("tare", Path(TARE).read_bytes())
        command = ["unshare", "-Urnimpf", "--mount-proc", "sh", "-c", "mount -t tmpfs x /mnt; true"]
        self.need_to_work([*user, *command])
        run = self.native([*user, tare, "stat", "-e", "loads", "--", *command])
        self.assertRegex(run.stderr, r"\d  loads  exact")

    def test_with_no_proc(self) -> None:
        command = ["unshare", "-Urm", "sh", "-c", "mount -t tmpfs x /proc && env echo ran"]
        self.need_to_work(command)
        self.assert_as_native(command)

    def test_processes_with_one_id_in_two_namespaces_stay_apart(self) -> None:
        script = "unshare -Urpf true; unshare -Urpf true"
        self.need_to_work(["sh", "-c", script])
        run = self.assert_as_native(["sh", "-c", script], "--per-process")
        self.assertEqual([each["name"] for each in run.report["processes"] if each["pid"] == 1],
                         ["true", "true"])

    def test_behind_a_seccomp_filter(self) -> None:
        self.need_bells()
        for ways in (["prctl"], ["seccomp"], ["seccomp", "prctl"], ["clone", "seccomp"]):
            self.check(SANDBOX, *ways)

    def test_a_filter_with_a_listener_of_its_own_works_and_is_named(self) -> None:
        for ways in (["listener"], ["prctl", "listener"]):
            native = self.native([SANDBOX, *ways, *LIST])
            if native.status == SKIPPED:
                self.skipTest("a filter cannot have a listener here")
            run = self.stat([SANDBOX, *ways, *LIST])
            self.assertEqual((run.status, run.stdout), (0, native.stdout))
            self.assertEqual(run.qualities, {"invalid"})
            self.assertIn("seccomp filter", run.report["events"][0]["reason"])

    def test_man(self) -> None:
        self.need_bells()
        page = self.write("page.1", ".TH PAGE 1\n.SH NAME\npage \\- a test\n")
        self.need_to_work(["man", "-l", page])
        self.assert_as_native(["man", "-l", page])

    def test_setuid_that_changes_nothing(self) -> None:
        program = self.write("own", Path(need("id")).read_bytes(), 0o4755)
        self.assert_as_native([program])
        self.assert_as_native([*self.other_user(), "--no-new-privs", program])

    def test_no_command_leaves_a_descriptor(self) -> None:
        user = self.other_user() if os.geteuid() == 0 else []
        native = self.native([*user, *LIST])
        for way in (["stat"], ["record", "-g", "-o", "x"], ["trace", "-o", "x"], ["run"],
                    ["stat", "-e", "time"], ["stat", "--regions"], ["record", "-e", "time", "-o", "x"],
                    ["trace", "--region", "x", "-o", "x"]):
            with self.subTest(way):
                run = self.native([TARE, *way, "--", *user, *LIST])
                self.assertEqual(run.stdout, native.stdout)
                self.assertNotIn("uncounted", run.stderr)

    def test_the_keeper_gives_nothing_to_who_lacks_the_secret(self) -> None:
        command = [TARE, "stat", "-e", "loads", "--", "sh", "-c", "echo; read line"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as tare:
            assert tare.stdout
            tare.stdout.readline()
            own = {os.readlink(each) for each in Path(f"/proc/{tare.pid}/fd").iterdir()}
            rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
            (address,) = [row[7] for row in rows if len(row) > 7 and f"socket:[{row[6]}]" in own]
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with ours, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.connect("\0" + address[1:])
                with theirs:
                    socket.send_fds(line, [bytes(16) + b"\1" + bytes(7)], [theirs.fileno()])
                self.assertEqual(socket.recv_fds(ours, 1, 1)[:2], (b"", []))
