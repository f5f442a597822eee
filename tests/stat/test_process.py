"""Under `tare stat` a program is found, started, signalled and ended as under a shell."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys

from support import TARE, Case, output_of, stat_json, tare

COUNT_INTERRUPTS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(2 if signal.sigtimedwait([signal.SIGINT], 0.3) else 1)
"""


class Natively(Case):
    flags = ["-e", "time"]

    def run_stat(self, *command, **options):
        return tare("stat", *self.flags, "--", *command, **options)

    def assert_cannot_run(self, program, status, message, **options):
        self.assert_fails(["stat", *self.flags, program], status, message, **options)

    def test_the_streams_and_the_status_are_the_programs(self):
        result = self.run_stat("sh", "-c", "cat; exit 7", input="hello")
        self.assertEqual((result.returncode, result.stdout), (7, "hello"))
        self.assertIn("exited with status 7", result.stderr)

    def test_a_fatal_signal_ends_tare_too(self):
        for number in [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE, signal.SIGTERM]:
            report = stat_json(*self.flags, "sh", "-c", f"ulimit -c 0; kill -{number:d} $$",
                               status=-number)
            self.assertEqual((report["exit_status"], report["signal"]), (None, number))
            self.assertGreater(report["events"][0]["value"], 0)

    def test_tare_leaves_no_core(self):
        limits = [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2
        with subprocess.Popen(
                [TARE, "stat", *self.flags, "sh", "-c", "ulimit -c 0; kill -ABRT $$"],
                cwd=self.folder, stderr=subprocess.DEVNULL,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, limits)) as process:
            self.assertEqual(os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code,
                             os.CLD_KILLED)

    def test_what_cannot_be_run(self):
        self.assert_cannot_run("no-such-program", 127, "not found")
        self.assert_cannot_run("", 127, "not found")
        self.assert_cannot_run(self.folder / "missing", 127, "missing")
        self.assert_cannot_run(self.write("orphan", b"#!/nonexistent\n"), 127, "interpreter")
        self.assert_cannot_run(self.folder, 126, self.folder.name)
        self.assert_cannot_run(self.write("plain", b"echo\n", 0o644), 126, "plain")
        self.assert_cannot_run("plain", 126, "plain", env={"PATH": str(self.folder)})
        self.assert_cannot_run(self.write("binary", b"MZ\0\0echo\n"), 126, "binary")
        self.assert_cannot_run(self.write("cut", b"\x7fELF\2\1"), 126, "cut")

    def test_path_is_searched_past_what_cannot_be_run(self):
        self.write("echo", b"exit 1\n", 0o644)
        path = f"/nonexistent:{self.folder}:{os.environ['PATH']}"
        self.assertEqual(self.run_stat("echo", "hi", env={"PATH": path}).stdout, "hi\n")

    def test_a_text_file_is_run_by_the_shell(self):
        self.write("script", b'echo "$2"\n')
        result = self.run_stat("script", "a", "b c", env={"PATH": "/nonexistent:"}, cwd=self.folder)
        self.assertEqual(result.stdout, "b c\n")

    def test_the_program_inherits_what_tare_did(self):
        def disturb():
            os.close(0)
            os.dup2(1, 9)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        for command in [["ls", "/proc/self/fd"], ["env"],
                        ["grep", "^Sig[BI]", "/proc/self/status"]]:
            for options in [{}, {"preexec_fn": disturb, "close_fds": False}]:
                result = self.run_stat(*command, **options)
                self.assertEqual(result.returncode, 0)
                self.assertEqual(result.stdout,
                                 output_of(*command, **options))

    def test_a_signal_to_tare_reaches_the_program_and_ends_a_series(self):
        for number in [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]:
            with subprocess.Popen(
                    [TARE, "stat", *self.flags, "-r3", "--format=json", "cat"], bufsize=0,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
                process.stdin.write(b"ready\n")
                process.stdout.readline()
                process.send_signal(number)
                self.assertEqual(process.wait(60), -number)
                report = json.load(process.stderr)
            self.assertEqual((report["signal"], report["runs"]), (number, 1))

    def test_ctrl_c_reaches_the_program_once(self):
        path = self.folder / "report"
        process, screen = pty.fork()
        if not process:
            os.execv(TARE, [TARE, "stat", *self.flags, "--format=json", "-o", path,
                            sys.executable, "-Sc", COUNT_INTERRUPTS])
        self.addCleanup(os.close, screen)
        os.read(screen, 100)
        os.write(screen, b"\x03")
        self.assertEqual(os.waitpid(process, 0)[1], 1 << 8)
        self.assertEqual(json.loads(path.read_text())["exit_status"], 1)

    def test_pin_holds_the_program(self):
        cpu = max(os.sched_getaffinity(0))
        result = tare("stat", *self.flags, "--options", f"pin={cpu}", "grep", "Cpus_allowed_list",
                      "/proc/self/status")
        self.assertEqual(result.stdout.split()[1], str(cpu))


class OnSoft(Natively):
    flags = ["-e", "instructions", "--backend", "soft"]
