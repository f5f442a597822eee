"""Where things are. $TARE_BUILD names the build folder."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
BUILD = Path(os.environ.get("TARE_BUILD", ROOT / "build")).resolve()
# What a folder of tests/ builds is in the folder of that name here.
BUILT = BUILD / "tests"

TARE = BUILD / "tare"
WITHOUT_PERF = BUILT / "support/without_perf"

# A compiler's words, for a program that uses the library.
INCLUDE = [f"-I{ROOT / 'include'}"]
SHARED = [f"-L{BUILD}", "-ltare", f"-Wl,-rpath,{BUILD}"]
STATIC = [BUILD / "libtare.a", "-lZydis", "-pthread", "-ldl"]
