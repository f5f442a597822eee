"""The base of test cases, which gives each test an empty folder."""

import tempfile
import unittest
from pathlib import Path

from .commands import tare


def new_folder(add_cleanup):
    folder = tempfile.TemporaryDirectory(prefix="tare-test-")
    add_cleanup(folder.cleanup)
    return Path(folder.name)


def class_folder(test_class):
    """An empty folder that lasts for all the tests of a class."""
    return new_folder(test_class.addClassCleanup)


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = new_folder(self.addCleanup)

    def write(self, name, content, mode=0o755):
        """Makes a file of text or bytes in the folder, and gives its path."""
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def assert_fails(self, words, status, message, **options):
        with self.subTest(words=words):
            result = tare(*words, status=status, **options)
            self.assertIn(message, result.stderr)
            self.assertFalse(result.stdout)
