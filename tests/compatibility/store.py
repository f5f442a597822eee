"""Fills stored/VERSION with a file of each kind that a release writes.

    PYTHONPATH=tests unshare -rmu python3 -m compatibility.store CHECKOUT

CHECKOUT is that release, after `make`. The namespaces keep this machine's name and paths out.
"""

import gzip
import os
import shutil
import socket
import sys
from pathlib import Path

from compatibility import subjects
from support import output_of, run

STORED = Path(__file__).resolve().parent / "stored"
PLACE = Path("/mnt")
SOFT = "--backend soft -e instructions,branches"
COMMANDS = [
    f"stat {SOFT} --format json -o stat.json ./calls",
    f"stat {SOFT} --format json -o stat-repeats.json -r 2 ./calls",
    f"stat {SOFT} --format json -o stat-threads.json --per-thread --per-process ./calls",
    f"stat {SOFT} --format json -o stat-regions.json --regions ./regions",
    "bench --backend soft --budget 20ms --name nops -o bench.json --asm nop;nop;nop",
    f"record {SOFT} -o exact.rec ./calls",
    f"record {SOFT} -o paths.rec -g ./calls",
    f"record {SOFT} -o sampled.rec -g -c 100 ./calls",
    "record --timeline --options backend=soft -e instructions -o frames.rec ./regions",
    "trace --backend soft -o trace.rec ./calls",
    "trace --backend soft -o ring.rec --last 10 ./calls",
    "report --format bts -o ring.bts ring.rec",
]


def store_shared_memory(target, name, variables):
    """What a program leaves for the command that runs it."""
    Path(name).mkdir()
    run("./regions", env=variables)
    (target / name).mkdir()
    for path in Path(name).iterdir():
        (target / name / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def main():
    checkout = Path(sys.argv[1]).resolve()
    if Path("/proc/self/uid_map").read_text().split()[2] != "1":
        raise SystemExit(__doc__)
    socket.sethostname("example")
    run("mount", "-t", "tmpfs", "none", PLACE)
    os.chdir(PLACE)
    for name in "tare", "libtare.so", "libtare.so.0":
        shutil.copy(checkout / "build" / name, PLACE)
    target = STORED / output_of("./tare", "--version").split()[1]
    target.mkdir()

    subjects.build_calls(PLACE)
    subjects.build_regions(PLACE, checkout / "include", PLACE)
    for words in map(str.split, COMMANDS):
        run("./tare", *words)
    soft = {"TARE_OPTIONS": "backend=soft", "TARE_EVENTS": "instructions,branches"}
    run("./regions", env=soft | {"TARE_REPORT": "regions.json"})
    run("./regions", "region.rec", env=soft)
    store_shared_memory(target, "ledger", soft | {"TARE_LEDGER_DIRECTORY": PLACE / "ledger"})
    store_shared_memory(target, "timeline", soft | {
        "TARE_TIMELINE_DIRECTORY": PLACE / "timeline", "TARE_TIMELINE_EVENT": "instructions",
        "TARE_EVENTS": "instructions"})
    for path in PLACE.iterdir():
        if path.suffix in (".json", ".rec", ".bts"):
            shutil.copy(path, target)


if __name__ == "__main__":
    main()
