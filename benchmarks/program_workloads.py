"""Six ordinary programs, and seeded input that takes each about 0.3 s natively."""

import itertools
import random
import shutil
from collections.abc import Callable
from pathlib import Path

PROGRAMS = ["gzip", "zstd", "sqlite3", "lua5.4", "python3", "sort"]
PYTHON = "/usr/bin/python3"
SYLLABLES = "an ar be ca co de en er es in is ka le li ma me na ne on or pa ra re se st ta th to un"

SQL = """
CREATE TABLE log(stamp TEXT, host TEXT, path TEXT, status INT, bytes INT, message TEXT);
.mode tabs
.import {log} log
CREATE INDEX by_host ON log(host);
CREATE INDEX by_path ON log(path, status);
SELECT host, count(*), sum(bytes) FROM log GROUP BY host ORDER BY 2 DESC, 1 LIMIT 10;
SELECT status, avg(length(message)) FROM log WHERE message LIKE '%an%' GROUP BY status;
SELECT count(*) FROM log a JOIN log b USING (path) WHERE a.status = 500 AND b.status = 404;
UPDATE log SET message = upper(message) WHERE bytes % 3 = 0;
SELECT substr(stamp, 1, 16), count(DISTINCT host) FROM log GROUP BY 1 ORDER BY 1 LIMIT 20;
"""

LUA = """
local counts, words, bytes = {}, {}, 0
for line in io.lines(arg[1]) do
  bytes = bytes + tonumber(line:match("(%d+)\\t[^\\t]*$"))
  for word in line:gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
end
for word in pairs(counts) do words[#words + 1] = word end
table.sort(words, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
local function tree(depth) return depth > 0 and {tree(depth - 1), tree(depth - 1)} or {} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
print(bytes, size(tree(16)), table.concat(words, " ", 1, 50))
"""

PYTHON_SCRIPT = """
import collections, json, re, statistics, sys
rows = []
for line in open(sys.argv[1]):
    stamp, host, path, status, size, message = line.rstrip().split("\\t")
    rows.append({"host": host, "path": path, "size": int(size), "message": message})
rows = json.loads(json.dumps(rows))
words = collections.Counter(w for row in rows for w in re.findall(r"[a-z]+", row["message"]))
sizes = collections.defaultdict(list)
for row in sorted(rows, key=lambda row: row["path"]):
    sizes[row["host"]].append(row["size"])
print(words.most_common(20), sum(statistics.median(each) for each in sizes.values()))
"""


def log_lines(count: int) -> list[str]:
    """A web server's log: rising times, with hosts, paths and words that follow Zipf's law."""
    rng = random.Random(1)
    syllables = SYLLABLES.split()
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(20_000)]
    hosts = [".".join(str(rng.randrange(256)) for _ in range(4)) for _ in words]
    paths = ["/" + "/".join(rng.choices(words[:500], k=rng.randint(1, 3))) for _ in words]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = []
    for index in range(count):
        minute, second = divmod(index // 5, 60)
        fields = (
            f"2024-03-01T{minute // 60:02}:{minute % 60:02}:{second:02}",
            rng.choices(hosts, cum_weights=zipf)[0],
            rng.choices(paths, cum_weights=zipf)[0],
            str(rng.choices((200, 304, 404, 500), (85, 10, 4, 1))[0]),
            str(int(rng.lognormvariate(8, 1.5))),
            " ".join(rng.choices(words, cum_weights=zipf, k=rng.randint(3, 12))),
        )
        lines.append("\t".join(fields) + "\n")
    return lines


def prepare(folder: Path) -> dict[str, list[str]]:
    """Writes the inputs and returns the command of each workload whose program is installed."""
    lines = log_lines(120_000)

    def write(name: str, text: str) -> str:
        (folder / name).write_text(text)
        return str(folder / name)

    def log(count: int) -> str:
        return write(f"log-{count}", "".join(itertools.islice(itertools.cycle(lines), count)))

    arguments: dict[str, Callable[[], list[str]]] = {
        "gzip": lambda: ["-nc", log(42_000)],
        "zstd": lambda: ["-qc", "-8", "--single-thread", "--no-asyncio", log(90_000)],
        "sqlite3": lambda: [":memory:", ".read " + write("log.sql", SQL.format(log=log(40_000)))],
        "lua5.4": lambda: [write("log.lua", LUA), log(22_000)],
        PYTHON: lambda: ["-I", write("log.py", PYTHON_SCRIPT), log(35_000)],
        "sort": lambda: ["--parallel=1", "-S", "100M", "-k3,3", "-k5,5n", log(120_000)],
    }
    found = {program: shutil.which(program) for program in arguments}
    return {
        Path(program).name: [path, *arguments[program]()] for program, path in found.items() if path
    }
