"""Hard conditions to run tare in. Under each it must give a right result or a clear error.

A suite ends with `conditions.main()`, which gives it a mount namespace of its own for small and
read-only disks. Where there can be none, the tests that need one are skipped.
"""

import contextlib
import ctypes
import errno
import os
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TARE_BUILD"])
TARE = BUILD / "tare"
SUBJECTS = BUILD / "tests/stress"

AWKWARD_NAME = "Größe 'a b' 测试 $x"
HANG_SECONDS = 120
OLD_CONTENT = b"the file from before\n"

FILES, ADDRESS_SPACE, FILE_SIZE = resource.RLIMIT_NOFILE, resource.RLIMIT_AS, resource.RLIMIT_FSIZE

HAS_OWN_MOUNTS = "TARE_TEST_HAS_OWN_MOUNTS"
MS_RDONLY, MNT_DETACH = 1, 2
libc = ctypes.CDLL(None, use_errno=True)


@contextlib.contextmanager
def closed_pipe():
    """A descriptor to write to, which nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    try:
        yield writer
    finally:
        os.close(writer)


class Case(unittest.TestCase):
    """Commands run in `folder` with `temporary` as TMPDIR, which they must leave empty."""

    def setUp(self):
        top = tempfile.TemporaryDirectory(prefix="tare-test-")
        self.addCleanup(top.cleanup)
        self.top = Path(top.name)
        self.folder = self.top / AWKWARD_NAME
        self.temporary = self.top / f"tmp {AWKWARD_NAME}"
        self.folder.mkdir()
        self.temporary.mkdir()

    def tearDown(self):
        self.assertEqual(os.listdir(self.temporary), [], "litter in TMPDIR")

    def run_program(self, *words, limits=None, env=None, **options):
        """`limits` maps a resource to its soft and hard limit. A hang fails the test."""
        def set_limits():
            for kind, most in {resource.RLIMIT_CORE: 0, **(limits or {})}.items():
                resource.setrlimit(kind, (most, most))

        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "cwd": self.folder, **options}
        variables = {"PATH": os.environ["PATH"], "HOME": self.top, "TMPDIR": self.temporary}
        with subprocess.Popen([str(word) for word in words], env=variables | (env or {}),
                              preexec_fn=set_limits, start_new_session=True, encoding="utf-8",
                              errors="backslashreplace", **options) as process:
            try:
                output = process.communicate(timeout=HANG_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                self.fail(f"{words} hung")
        return subprocess.CompletedProcess(words, process.returncode, *output)

    def tare(self, *words, **options):
        return self.run_program(TARE, *words, **options)

    def assert_clear_error(self, result, status, *phrases):
        """A clear error is tare's own, and has a cause and, after a semicolon, a remedy."""
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, r"(?m)^tare\b.*: .+; .+")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def assert_kept(self, path):
        """The file still has OLD_CONTENT, and no partial one lies beside it."""
        self.assertEqual(path.read_bytes(), OLD_CONTENT)
        self.assertEqual({*os.listdir(path.parent)} - {"filler"}, {path.name})

    def without_perf(self):
        """For each way in which seccomp refuses perf_event_open, the words to put first."""
        launcher = BUILD / "tests/support/without_perf"
        if self.run_program(launcher, "/bin/true").returncode:
            self.skipTest("seccomp filters cannot be set here")
        return {"eperm": [launcher], "enosys": [launcher, "--enosys"], "kill": [launcher, "--kill"]}

    def small_disk(self, kib, flags=0):
        """An empty folder on a file system of that size."""
        folder = Path(tempfile.mkdtemp(prefix=AWKWARD_NAME, dir=self.top))
        if HAS_OWN_MOUNTS not in os.environ or libc.mount(
                b"tmpfs", bytes(folder), b"tmpfs", ctypes.c_ulong(flags), b"size=%dk" % kib):
            self.skipTest("a small file system cannot be mounted here")
        self.addCleanup(libc.umount2, bytes(folder), MNT_DETACH)
        return folder

    def full_disk(self, old_file=None, free_kib=0):
        """A folder with that much room left, and in it a file of that name with OLD_CONTENT."""
        folder = self.small_disk(64 + free_kib)
        if old_file:
            (folder / old_file).write_bytes(OLD_CONTENT)
        with open(folder / "filler", "wb", buffering=0) as filler:
            with self.assertRaises(OSError) as caught:
                while True:
                    filler.write(bytes(4096))
            self.assertEqual(caught.exception.errno, errno.ENOSPC)
            filler.truncate(filler.tell() - free_kib * 1024)
        return folder

    def read_only_folder(self):
        """Read-only to root as well."""
        return self.small_disk(64, MS_RDONLY)


def main():
    if HAS_OWN_MOUNTS not in os.environ:
        unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode == 0:
            os.environ[HAS_OWN_MOUNTS] = "1"
            os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv])
    unittest.main(verbosity=2)
