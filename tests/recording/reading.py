"""Reads a recording with tare's own reader. recording_file.py is the independent one."""

from support import BUILT, run


def read_back(path):
    """Runs read_back.c."""
    return run(BUILT / "recording/recording_read_back", path, status=None, errors="surrogateescape")
