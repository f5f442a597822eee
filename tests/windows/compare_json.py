"""The JSON library for Windows says what Jansson says. The arguments are the two json_echo."""

import subprocess
import sys

own, real = (subprocess.check_output([path]).splitlines() for path in sys.argv[1:])
for number, (ours, theirs) in enumerate(zip(own, real, strict=True)):
    if ours != theirs:
        sys.exit(f"line {number}: {ours!r}, where Jansson has {theirs!r}")
if not 1000 < real.count(b"refused") < len(real) - 1000:
    sys.exit("the cases are nearly all valid, or nearly all not")
