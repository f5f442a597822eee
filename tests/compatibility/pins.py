"""The files in pins/ hold what has been released, as lines of "key: value". Lines are never removed.

As a script, for a release, this adds what is new in $TARE_BUILD:

    PYTHONPATH=tests TARE_BUILD=build python3 -m compatibility.pins
"""

import tempfile
from pathlib import Path

from compatibility import declarations, exports, json_keys

FOLDER = Path(__file__).resolve().parent / "pins"
HEADERS = {"headers": declarations.PUBLIC, "core": declarations.CORE,
           "shared-layouts": declarations.SHARED}


def load(name):
    path = FOLDER / f"{name}.txt"
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split(": ", 1) for line in lines)


def holds(key, pinned, present):
    if present is None:
        return False
    if key.endswith(" at least"):
        old, new = (text.split(" / ") for text in (pinned, present))
        old, new = old * len(new), new * len(old)
        return all(int(after) >= int(before) for before, after in zip(old, new))
    return present == pinned or "any" in (pinned, present)


def broken(pinned, present):
    return [f"{key} was {value}, and is {present.get(key, 'gone')}"
            for key, value in pinned.items() if not holds(key, value, present.get(key))]


def extend(name, present):
    pinned = load(name)
    if faults := broken(pinned, present):
        raise SystemExit("\n".join(faults))
    lines = sorted(f"{key}: {value}\n" for key, value in (pinned | present).items())
    (FOLDER / f"{name}.txt").write_text("".join(lines))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, headers in HEADERS.items():
            extend(name, declarations.read(headers, Path(folder)))
        extend("json", json_keys.read(Path(folder)))
    extend("exports", {key: value for library in exports.LIBRARIES
                       for key, value in exports.read(library).items()})


if __name__ == "__main__":
    main()
