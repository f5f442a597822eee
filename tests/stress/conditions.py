"""Hard conditions to run tare in. Under each it must give a right result or a clear error.

A suite runs in a mount namespace of its own, for small and read-only disks. Where there can be
none, the tests that need one are skipped.
"""

import contextlib
import ctypes
import errno
import os
import resource
import sys
import tempfile
from pathlib import Path

from support import BUILT, HANG_S, TARE, WITHOUT_PERF, Case, run, works

SUBJECTS = BUILT / "stress"

AWKWARD_NAME = "Größe 'a b' 测试 $x"
OLD_CONTENT = b"the file from before\n"

FILES, ADDRESS_SPACE, FILE_SIZE = resource.RLIMIT_NOFILE, resource.RLIMIT_AS, resource.RLIMIT_FSIZE

HAS_OWN_MOUNTS = "TARE_TEST_HAS_OWN_MOUNTS"
UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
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


class StressCase(Case):
    """Commands run in `folder` with `temporary` as TMPDIR, which they must leave empty."""

    @classmethod
    def setUpClass(cls):
        """Before its first test, the suite starts again in the namespace."""
        if HAS_OWN_MOUNTS not in os.environ and works(*UNSHARE, "true"):
            os.environ[HAS_OWN_MOUNTS] = "1"
            os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, "-B", *sys.argv])

    def setUp(self):
        super().setUp()
        self.top = self.folder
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

        variables = {"PATH": os.environ["PATH"], "HOME": self.top, "TMPDIR": self.temporary}
        return run(*words, status=None, env=variables | (env or {}), inherit=False,
                   preexec_fn=set_limits, start_new_session=True, timeout=HANG_S,
                   errors="backslashreplace", **{"cwd": self.folder, **options})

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
        if self.run_program(WITHOUT_PERF, "/bin/true").returncode:
            self.skipTest("seccomp filters cannot be set here")
        return {"eperm": [WITHOUT_PERF], "enosys": [WITHOUT_PERF, "--enosys"],
                "kill": [WITHOUT_PERF, "--kill"]}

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
