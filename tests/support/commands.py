"""Runs programs. Importing this leaves the environment with no setting of tare, make or MPI."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time

from .places import BUILT, TARE

HANG_S = 120
INHERITED = ("PATH", "HOME", "USER", "TMPDIR", "TARE_BUILD", "TARE_CPUID_DUMPS", "TARE_TEST_")

for variable in [name for name in os.environ if not name.startswith(INHERITED)]:
    del os.environ[variable]
os.environ["TERM"] = "xterm"


def run(*words, status=0, env=None, inherit=True, input=None, timeout=None, **options):
    """Gives the CompletedProcess of a command, which must end with `status` unless that is None.

    `env` comes on top of the inherited variables. Output is taken as UTF-8, or as bytes with
    encoding=None. The other options are those of Popen. On a timeout the program is killed, and
    with start_new_session so are its children.
    """
    words = [word if isinstance(word, bytes) else str(word) for word in words]
    options = {"stdin": subprocess.DEVNULL if input is None else subprocess.PIPE,
               "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
    variables = {**(os.environ if inherit else {}), **(env or {})}
    with subprocess.Popen(words, env=variables, **options) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            kill = os.killpg if options.get("start_new_session") else os.kill
            kill(process.pid, signal.SIGKILL)
            raise
    if status not in (None, process.returncode):
        raise AssertionError(f"{words} gave {process.returncode}, not {status}:\n{stdout}{stderr}")
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def output_of(*words, **options):
    return run(*words, **options).stdout


def works(program, *words, **options):
    """Whether the program is installed and succeeds."""
    return bool(shutil.which(program)) and not run(program, *words, status=None,
                                                   **options).returncode


def tare(*words, program=TARE, status=None, **options):
    """Runs the command, or a copy of it. Unless `status` is given, the test judges how it ended."""
    return run(program, *words, status=status, timeout=HANG_S, **options)


def stat_json(*words, status=0, **options):
    return json.loads(tare("stat", "--format", "json", *words, status=status, **options).stderr)


def on_stand_in(machine, program_counts=""):
    """Options for tare(). For the words see count/backends/perf/stand_in_from_environment.c."""
    return {"program": BUILT / "count/backends/perf/tare_on_stand_in",
            "env": {"STAND_IN": machine, "STAND_IN_PROGRAM": program_counts}}


def on_terminal(*words, **options):
    """What the command shows on a terminal. It must fit in the terminal's buffer."""
    screen, terminal = pty.openpty()
    tare(*words, stdout=terminal, stderr=terminal, **options)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    return shown


def wait_until(condition):
    deadline = time.monotonic() + HANG_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
