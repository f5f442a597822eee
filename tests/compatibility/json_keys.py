"""The keys of every JSON document that tare writes, with the types of their values: a dict of facts."""

import json
import re

from compatibility import subjects
from support import BUILD, ROOT, TARE, run

SOFT = "--backend soft -e instructions,branches,taken-branches"
RECORDINGS = [
    f"record {SOFT} -g -o paths.rec ./calls",
    "trace --backend soft -o trace.rec ./calls",
    "record --timeline --options backend=soft -e instructions -o frames.rec ./regions",
]
# Each is given --format json, and -o NAME.json.
DOCUMENTS = {
    "stat": f"stat {SOFT} --per-thread --per-process ./calls",
    "stat-repeats": f"stat {SOFT} -r 2 ./calls",
    "stat-intervals": f"stat {SOFT} -I 10 sleep 0.1",
    "stat-regions": f"stat {SOFT} --regions ./regions",
    "bench": "bench --backend soft -e branches --budget 20ms --asm nop --asm ud2",
    "compare": "compare stat.json stat-regions.json",
    "compare-same": "compare stat.json stat.json",
    "list": "list",
    "doctor": "doctor",
    "doctor-plan": "doctor --cpu skylake -e instructions,branches",
    "explain": "explain --cpu skylake mistake.sh",
    "run": "run --cpu skylake ./faults",
    "report": "report paths.rec",
    "report-callers": "report --callers outer paths.rec",
    "report-lines": "report --lines faults.rec",
    "report-disassemble": "report --disassemble spin paths.rec",
    "report-branches": "report --branches trace.rec",
    "report-list": "report --list trace.rec",
    "report-diff": "report --diff paths.rec paths.rec",
    "report-frames": "report --frames frames.rec",
    "report-ranks": "report paths.rec paths.rec",
    "report-results": "report stat-regions.json stat-regions.json",
}
MISTAKE = "wrmsr 0x186 0x4100c0\nwrmsr 0x187 0x4100c5\nwrmsr 0x38f 0x11\nrdpmc 0\nretire 10\n"
FAULTS = """int main(int argc, char **argv) {
    if (argc == 1)
        __asm__ volatile("wrmsr" : : "c"(0x38f), "a"(0x80000000), "d"(0));
}
"""
# Whether these are there depends on the machine.
VARYING = re.compile(r"\.(reason|ipc|paranoid)$|\.(problems|checks|notes|warnings)\[\]|^doctor \.cpu\.")
TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array",
         dict: "object", type(None): "any"}


def add_keys(facts, path, value):
    if VARYING.search(path):
        return
    if facts.get(path, "any") == "any":
        facts[path] = TYPES[type(value)]
    if isinstance(value, dict):
        for key, member in value.items():
            add_keys(facts, f"{path}.{key}", member)
    elif isinstance(value, list):
        for member in value:
            add_keys(facts, f"{path}[]", member)


def read(folder):
    def call(*words, **variables):
        run(*words, status=None, cwd=folder, env=variables)

    subjects.build_calls(folder)
    subjects.build_regions(folder, ROOT / "include", BUILD)
    (folder / "mistake.sh").write_text(MISTAKE)
    (folder / "faults.c").write_text(FAULTS)
    call("cc", "-g", "faults.c", "-o", "faults")
    for line in *RECORDINGS, f"record {SOFT} -o faults.rec ./faults not":
        call(TARE, *line.split())
    for name, line in DOCUMENTS.items():
        command, *words = line.split()
        call(TARE, command, "--format", "json", "-o", f"{name}.json", *words)
    call("./regions", TARE_REPORT="library.json", TARE_OPTIONS="backend=soft")

    facts = {}
    for path in sorted(folder.glob("*.json")):
        document = json.loads(path.read_text())
        for key, value in document.items():
            add_keys(facts, f"{path.stem} .{key}", value)
        facts[f"{path.stem} format"] = f"{document['format']} {document['version']}"
    return facts
