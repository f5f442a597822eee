"""Runs clang-tidy once on every C and C++ file, or on those under the given paths.

Usage: scripts/tidy.py BUILD-FOLDER JOBS [PATH...]

A file gets the flags that the build, or its part for Windows or i386, gives it. One that the build
does not know gets those of the nearest `tidy-flags` file in its folder or above, or else
PLAIN_FLAGS. Such a file holds a compiler's words, and comments after `#`. In it {root} is the
repository, and {guest} the folder that scripts/fetch-guest fills, which is BUILD-FOLDER/guest.

Nearly all the time is the static analyser's. So a pass is remembered in BUILD-FOLDER/tidy/passed,
until the file, a header that it includes, its flags, a .clang-tidy or clang-tidy itself changes.
"""

import functools
import hashlib
import json
import re
import shlex
import shutil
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


def write_database(build: Path) -> dict[Path, dict[str, str]]:
    """Keeps one command for each file, since clang-tidy would run them all."""
    commands = read_commands(build)
    by_file = {Path(command["file"]).resolve(): command for command in reversed(commands)}
    (build / "tidy/passed").mkdir(parents=True, exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(list(by_file.values())))
    return by_file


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
    return [*PLAIN_FLAGS, "-std=c++20"] if source.suffix == ".cpp" else PLAIN_FLAGS


def digest_inputs(source: Path, flags: list[str], folder: Path) -> str | None:
    """Of all that clang-tidy will read. None if the headers cannot be listed."""
    listing = subprocess.run(["clang", *flags, "-w", "-M", "-MF", "-", "-o", "-"], cwd=folder,
                             capture_output=True, text=True, check=False)
    if listing.returncode:
        return None
    names = shlex.split(listing.stdout.replace("\\\n", " "))[1:]
    settings = [parent / ".clang-tidy" for parent in source.parents]
    digest = hashlib.sha256(repr([tool_identity(), flags, names]).encode())
    for file in [*(folder / name for name in names), *filter(Path.exists, settings)]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


@functools.cache
def tool_identity() -> tuple[int, int]:
    status = Path(shutil.which("clang-tidy") or sys.exit("clang-tidy is not installed")).stat()
    return status.st_size, status.st_mtime_ns


def check(source: Path, build: Path, command: dict[str, str] | None) -> bool:
    if command:
        words = ["-p", str(build / "tidy")]
        digest = digest_inputs(
            source, shlex.split(command["command"])[1:], Path(command["directory"]))
    else:
        words = ["--", *find_flags(source, build)]
        digest = digest_inputs(source, [*words[1:], str(source)], Path.cwd())
    memory = build / "tidy/passed" / hashlib.sha256(bytes(source)).hexdigest()
    if memory.exists() and memory.read_text() == digest:
        return True

    result = subprocess.run(["clang-tidy", "--quiet", str(source), *words], capture_output=True,
                            text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    elif digest:
        memory.write_text(digest)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    commands = write_database(build)
    paths = [Path(name) for name in sys.argv[3:]] or [ROOT / name for name in FOLDERS]
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        passes = list(pool.map(lambda source: check(source, build, commands.get(source)),
                               find_sources(paths)))
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
