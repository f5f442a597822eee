"""Runs clang-tidy once on every C and C++ file, or on those under the given paths.

Usage: scripts/tidy.py BUILD-FOLDER JOBS [PATH...]

A file gets the flags that the build, or its part for Windows or i386, gives it.
One that the build does not know gets those of the
nearest `tidy-flags` file in its folder or above, or else PLAIN_FLAGS. Such a file holds a compiler's
words, and comments after `#`. In it {root} is the repository, and {guest} the folder that
scripts/fetch-guest fills, which is BUILD-FOLDER/guest.
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ["src", "tests", "examples", "benchmarks"]
# For programs that tests compile themselves, which the build knows nothing about.
PLAIN_FLAGS = ["-D_GNU_SOURCE", f"-I{ROOT / 'include'}"]
# Builds inside BUILD-FOLDER, with what clang needs to read their files.
OTHER_BUILDS = {"linux32": "", "win64": " --target=x86_64-w64-mingw32"}
ONLY_FOR_GCC = re.compile(" -fno-tree-loop-distribute-patterns| -mfpmath=sse")


def read_commands(build: Path) -> list[dict[str, str]]:
    """The build's own come first. A folder with a `tidy-flags` file goes by that instead."""
    commands: list[dict[str, str]] = json.loads((build / "compile_commands.json").read_text())
    for name, target in OTHER_BUILDS.items():
        file = build / name / "compile_commands.json"
        for command in json.loads(file.read_text()) if file.exists() else []:
            command["command"] = ONLY_FOR_GCC.sub("", command["command"]) + target
            if not (Path(command["file"]).parent / "tidy-flags").exists():
                commands.append(command)
    return commands


def write_database(build: Path) -> tuple[Path, set[Path]]:
    """Keeps one command for each file, since clang-tidy would run them all."""
    commands = read_commands(build)
    by_file = {Path(command["file"]).resolve(): command for command in reversed(commands)}
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(by_file.values())))
    return folder, set(by_file)


def find_sources(paths: list[Path]) -> list[Path]:
    files = (file for path in paths for file in [path, *path.rglob("*")])
    return sorted(file.resolve() for file in files if file.suffix in (".c", ".cpp"))


def read_flags(file: Path, build: Path) -> list[str]:
    """A word @FILE stands for the words of that file."""
    flags: list[str] = []
    for word in shlex.split(file.read_text(), comments=True):
        flag = word.format(root=ROOT, guest=build / "guest")
        flags += read_flags(Path(flag[1:]), build) if flag.startswith("@") else [flag]
    return flags


def find_flags(source: Path, build: Path) -> list[str]:
    for folder in source.parents:
        if folder.is_relative_to(ROOT) and (folder / "tidy-flags").exists():
            return read_flags(folder / "tidy-flags", build)
    return PLAIN_FLAGS


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    database, built = write_database(build)
    paths = [Path(name) for name in sys.argv[3:]] or [ROOT / name for name in FOLDERS]

    def check(source: Path) -> bool:
        flags = ["-p", str(database)] if source in built else ["--", *find_flags(source, build)]
        command = ["clang-tidy", "--quiet", str(source), *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        passes = list(pool.map(check, find_sources(paths)))
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
