"""tare.exe and tare.dll under hard conditions: a right result, or a clear error."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support import HANG_S, Case, run, wine

STAT = ["stat", "--regions", "--backend", "step", "-e", "branches", "--format", "json"]
REGIONS = wine.windows_path(wine.folder(64) / "tests/regions.exe")
OLD_CONTENT = "the file from before"


class Stress(Case):
    def setUp(self):
        wine.require(64)
        super().setUp()

    def disk(self, options):
        """A tmpfs in another process's namespace.

        Wine's server reaches it through /proc, where it cannot delete, so litter is not judged.
        """
        point = tempfile.mkdtemp(dir=self.folder)
        holder = self.enterContext(subprocess.Popen(
            ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c",
             'mount -t tmpfs -o "$1" tmpfs "$0" && echo mounted && read _', point, options],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        if not holder.stdout.readline():
            self.skipTest("a small file system cannot be mounted here")
        return Path(f"/proc/{holder.pid}/root{point}")

    def stat_in(self, temporary, *words, cwd=None):
        """Wine does not take TMP from Linux's environment."""
        return wine.run(64, wine.PREFIX / "drive_c/windows/system32/cmd.exe", "/c", "set",
                        f"TMP={temporary}&&", "tare.exe", *STAT, REGIONS, *words, cwd=cwd)

    def assert_loops(self, result, calls):
        self.assertEqual(result.returncode, 0, result.stderr)
        (region,) = json.loads(result.stderr)["regions"]
        self.assertEqual((region["calls"], region["events"][0]["value"]), (calls, 100 * calls))

    def assert_error(self, result, phrase):
        self.assertEqual(result.returncode, 125, result.stderr)
        self.assertRegex(result.stderr, rf"(?m)^tare: .*{phrase}.*; ")

    def test_many_threads(self):
        """Wine's threads are slow to start, and in 32 bits it has no room for 1000."""
        for bits in wine.WIDTHS:
            with self.subTest(bits=bits):
                wine.require(bits)
                program = wine.windows_path(wine.folder(bits) / "tests/regions.exe")
                self.assert_loops(wine.run(bits, "tare.exe", *STAT, program, "threads", "200"), 202)

    def test_a_full_disk_keeps_the_old_file(self):
        path = self.disk("size=4k") / "out.json"
        path.write_text(OLD_CONTENT)
        result = wine.run(64, "tare.exe", *STAT, "-o", wine.windows_path(path), REGIONS)
        self.assert_error(result, "Disk full")
        self.assertIn('"value": 200', result.stderr)
        result = wine.run(64, "tests/regions.exe", "report", wine.windows_path(path))
        self.assertIn("Disk full", result.stdout)
        self.assertEqual(path.read_text(), OLD_CONTENT)

    def test_a_path_in_a_code_page_is_refused(self):
        result = wine.run(64, "tests/regions.exe", "report",
                          wine.windows_path(self.folder / "é.json"), "1252")
        self.assertIn("its name is not UTF-8", result.stdout)
        self.assertEqual(list(self.folder.glob("*.json")), [])

    def test_a_temporary_folder_with_too_little_room(self):
        """The space is taken at the start, or the program would fault when it ran out."""
        self.assert_error(self.stat_in(wine.windows_path(self.disk("size=16k"))), "were lost")

    def test_a_read_only_folder(self):
        disk = wine.windows_path(self.disk("ro"))
        self.assert_error(wine.run(64, "tare.exe", *STAT, "-o", disk + "\\a", REGIONS), "denied")
        self.assert_error(self.stat_in(disk), "denied")

    def test_an_awkward_temporary_folder(self):
        folder = self.folder / "Größe 'a b' 测试"
        folder.mkdir()
        self.assert_loops(self.stat_in(".", cwd=folder), 2)
        self.assertEqual(os.listdir(folder), [])

    def test_closed_pipes(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for words, status in (["list"], 2), ([*STAT, REGIONS], 125):
            result = run(*wine.command(64, "tare.exe", *words), status=None, env=wine.environment(),
                         stdout=writer, stderr=writer, timeout=HANG_S)
            self.assertEqual(result.returncode, status)
