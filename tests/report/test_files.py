"""Flags, and files that are damaged, cut short, large or cannot be written."""

import json
import os
import random
import resource
import signal
import struct
import subprocess
import time
from pathlib import Path

from report.reporting import (FOLDER, KNOWN_SUM, ReportCase, build, document, known, record, report,
                              trace)
from support import TARE, by_name, run


def long_trace():
    """17.5 million branches."""
    return trace(known("-DPASSES=10000000"))


class Inputs(ReportCase):
    def test_usage(self):
        path = record(known())
        self.assertIn("Usage: tare report", run(TARE, "report", "--help").stdout)
        self.assert_refuses([], "cannot read 'tare.rec'")
        self.assert_refuses([path, "--brances"], "did you mean '--branches'?")
        self.assert_refuses([path, "--format", "svg"], "give text, json, html")
        self.assert_refuses([path, "--lines", "--branches"], "one at a time")
        self.assert_refuses([path, "--lines", "--format", "folded"], "only as text or json")
        self.assert_refuses([path, "--diff"], "two files")
        self.assert_refuses([path, "-n", "0"], "whole number")
        self.assert_refuses([path, "--binary", known()], "--symbols")
        self.assert_refuses([path, "--symbols", "nowhere"], "No such file")

    def test_what_is_not_a_recording(self):
        sound = record(known()).read_bytes()
        for content, message in [(b"", "is empty"), (b"hello, world\n" * 24, "not a recording"),
                                 (sound[:5], "not a recording"),
                                 (b"X" + sound[1:], "not a recording"), (bytes(4800), "only zeros"),
                                 (known().read_bytes(), "not a recording"),
                                 (bytes(24) + random.Random(1).randbytes(2400), "at byte 24"),
                                 (sound[:60] + bytes([sound[60] ^ 1]) + sound[61:], "damaged")]:
            Path("bad").write_bytes(content)
            self.assert_refuses(["bad"], message)
        self.assert_refuses([FOLDER], "Is a directory")

    def test_what_only_has_the_size_of_raw_records(self):
        def records(rows):
            return b"".join(struct.pack("<3Q", *row) for row in rows)

        spread = [0x100000 + 7 * i for i in range(100)]
        for content, message in [
                (("some words" * 24).encode("utf-16"), "seems to be text"),
                (('\ufeff{"a": 1}' + " " * 15).encode("utf-16-le"), "is JSON, but not"),
                (('\ufeff{"a": 1}' + " " * 15).encode("utf-16-be"), "is JSON, but not"),
                (('{"a": 1}' + " " * 16).encode("utf-16-le"), "no byte order mark"),
                (('{"a": 1}' + " " * 16).encode("utf-16-be"), "no byte order mark"),
                (('{"a": 1}' + " " * 16).encode("utf-32-le"), "not flags"),
                (b"PERFILE2" + records([(104, 136, 104)] * 9)[:-8], "perf's recording"),
                (records((i, i + 1, i % 2) for i in range(1, 50)), "more like counts"),
                (records((address, 100003, 0) for address in spread), "core's samples"),
                (records((address, 1 << 20, 0) for address in spread), "core's samples"),
                (records((0xffffffff81000000 + i, 50000 + i, 1) for i in range(9)), "samples")]:
            Path("bad").write_bytes(content)
            self.assert_refuses(["bad"], message)
        self.assertEqual(document("bad", "--bts")["events"][0]["value"], 9)

    def test_raw_records_that_all_enter_the_kernel(self):
        Path("raw").write_bytes(b"".join(
            struct.pack("<3Q", 0x401000 + 16 * i, 0xffffffff81000000, 0) for i in range(100)))
        self.assertEqual(document("raw")["events"][0]["value"], 100)

    def test_a_filtered_trace_reads_back_from_raw_records(self):
        for program, function in (known(), "leaf"), (build("skewed.c"), "main"):
            path = trace(program, "--function", function)
            report(path, "--format", "bts", "-o", "raw")
            self.assertEqual(document("raw")["events"][0]["value"],
                             len(document(path, "--list")["branches"]))

    def test_a_cut_recording_opens_and_says_so(self):
        sound = long_trace().read_bytes()
        Path("cut").write_bytes(sound[:-1])
        reported = json.loads(run(TARE, "report", "cut", "--format", "json").stdout)
        self.assertFalse(reported["is_whole"])
        self.assertIn("cut short", reported["notes"][0])
        self.assertEqual(reported["events"][0]["quality"], "estimated")
        self.assertEqual(reported["columns"][0]["quality"], "estimated")
        self.assertEqual(reported["events"][0]["value"],
                         sum(f["self"] for f in reported["functions"]))

    def test_a_pipe(self):
        for name in "-", "/dev/stdin":
            result = report(name, "--format", "json", input=record(known()).read_bytes(),
                            encoding=None)
            self.assertEqual(json.loads(result.stdout)["events"][0]["value"], KNOWN_SUM)
        result = report("-", input=record(known()).read_bytes()[:20], encoding=None, status=2)
        self.assertIn(b"'-'", result.stderr)

    def test_memory_does_not_grow_with_the_trace(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (48 << 20,) * 2)

        result = run(TARE, "report", long_trace(), "--format", "json", preexec_fn=limit)
        self.assertEqual(json.loads(result.stdout)["functions"][0]["self"], 17500000)
        run(TARE, "report", long_trace(), "--format", "bts", stdout=subprocess.DEVNULL,
            preexec_fn=limit)

    def test_nor_with_its_call_paths(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (150 << 20,) * 2)

        result = run(TARE, "report", trace(build("bushy.c")), "--format", "json", preexec_fn=limit)
        left = by_name(json.loads(result.stdout)["functions"])["left"]
        self.assertEqual((left["calls"], left["total"]), (2**20, None))
        self.assertIn("totals are left out", result.stderr)

    def test_names_stay_text(self):
        name = b"a\x1b[31m;b\nfn=c\xff 12"
        hostile = FOLDER / "hostile\nob=x"
        run("objcopy", "--redefine-sym", b"looper=" + name, known(), hostile)
        path = record(hostile, "-g")
        self.assertIn(name.decode(errors="replace"), by_name(document(path)["functions"]))
        self.assertIn("fn=c\ufffd 12", report(path).stdout)
        for view in [], ["--lines"], ["--branches"], ["--disassemble",
                                                      "top"], ["--format", "callgrind"]:
            text = report(path, *view).stdout
            self.assertIn(r"a\x1b[31m;b\x0afn=c", text)
            self.assertNotIn("\nob=x", text)
        self.assertIn("_start;top;a\\x1b[31m:b\\x0afn=c\\xff_12 5252\n",
                      report(path, "--format", "folded").stdout)


class BrokenLibraries(ReportCase):
    """A function of a library that failed to load must never be called."""

    def without(self, library, *words, **options):
        folder = FOLDER / f"without-{library}"
        folder.mkdir(exist_ok=True)
        (folder / library).write_text("no library")
        return run(TARE, *words, env={**os.environ, "LD_LIBRARY_PATH": str(folder)}, **options)

    def test_a_recording_can_be_neither_made_nor_read(self):
        for library in "libzstd.so.1", "libz.so.1":
            result = self.without(library, "report", record(known()), status=2)
            self.assertIn(f"recordings need {library}", result.stderr)
            result = self.without(library, "record", "--backend", "soft", "-o", "none", "--",
                                  known(), status=125)
            self.assertIn(f"recordings need {library}", result.stderr)

    def test_without_symbols_the_counts_are_still_there(self):
        for library in "libdw.so.1", "libelf.so.1":
            self.without(library, "record", "--backend", "soft", "-g", "-o", "bare", "--", known())
            reported = json.loads(
                self.without(library, "report", "bare", "--format", "json").stdout)
            self.assertEqual(reported["events"][0]["value"], KNOWN_SUM)
            self.assertIn("No functions are named", reported["notes"][0])
            for path in trace(known()), trace(build("jit.c")):
                for view in ("--lines", "--branches", "--list", "--format=html",
                             "--format=callgrind", "--format=brstack"):
                    self.without(library, "report", path, view)


class Outputs(ReportCase):
    def setUp(self):
        self.folder = FOLDER / self.id()
        self.folder.mkdir()
        self.output = self.folder / "out"
        self.output.write_text("former")
        self.output.chmod(0o640)

    def assert_untouched(self):
        self.assertEqual((os.listdir(self.folder), self.output.read_text()), (["out"], "former"))

    def test_a_file_is_replaced_through_its_link(self):
        (self.folder / "link.json").symlink_to("out")
        report(record(known()), "-o", self.folder / "link.json")
        self.assertEqual(json.loads(self.output.read_text())["format"], "tare-report")
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o640)

    def test_a_descriptor_that_is_only_for_reading_is_refused_as_such(self):
        with open(self.output) as reading:
            result = report(record(known()), "-o", f"/dev/fd/{reading.fileno()}", status=2,
                            pass_fds=[reading.fileno()])
        self.assertIn("Bad file descriptor", result.stderr)
        self.assert_untouched()

    def test_a_failure_leaves_the_former_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        result = report(trace(known()), "--format", "bts", "-o", self.output, status=2,
                        preexec_fn=limit)
        self.assertIn("cannot write", result.stderr)
        report(trace(known()), "--frames", "-o", self.output, status=2)
        self.assert_untouched()
        self.assert_refuses([record(known()), "-o", record(known())], "being read")
        self.assert_refuses([record(known()), "-o", "no/where"], "cannot write")
        with open("/dev/full", "w") as full:
            self.assertIn("No space",
                          report(record(build("skewed.c")), stdout=full, status=2).stderr)

    def test_so_does_an_interruption(self):
        with subprocess.Popen([TARE, "report",
                               long_trace(), "--list", "-o", self.output]) as process:
            while len(os.listdir(self.folder)) < 2 and process.poll() is None:
                time.sleep(0.005)
            process.terminate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assert_untouched()
