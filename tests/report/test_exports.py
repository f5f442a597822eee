"""Each export, read by the tool that it is for."""

import re
import struct
from pathlib import Path

from report.reporting import (KNOWN, KNOWN_SUM, KNOWN_TAKEN, ReportCase, addresses_in, build,
                              document, folded, known, record, report, trace)
from support import column, need, run


def export(path, kind, *words):
    report(path, "--format", kind, "-o", f"out.{kind}", *words)
    return Path(f"out.{kind}")


class Callgrind(ReportCase):
    def annotate(self, path, *flags):
        result = run(need("callgrind_annotate"), "--threshold=100", "--show-percs=no", *flags,
                     export(path, "callgrind"))
        self.assertEqual(result.stderr, "")
        return result.stdout.replace(",", "")

    def functions_in(self, text):
        return {name: int(n) for n, name in re.findall(r"^ *(\d+) .*:(\w+) \[", text, re.M)}

    def test_self_and_inclusive_costs(self):
        path = record(known(), "-g", "-e", "instructions,sim.branch-misses")
        text = self.annotate(path)
        self.assertRegex(text, rf"{KNOWN_SUM} +\d+ +PROGRAM TOTALS")
        self.assertRegex(text, r"\n *250 +0 +\tnop")
        self.assertRegex(text, r"=> \S+:leaf \(10x\)")
        self.assertEqual(self.functions_in(text), {name: k[0] for name, k in KNOWN.items()})
        self.assertEqual(self.functions_in(self.annotate(path, "--inclusive=yes")),
                         {name: k[1] for name, k in KNOWN.items()})

    def test_other_kinds_of_recording(self):
        own = {name: k[0] for name, k in KNOWN.items()}
        for path, expected in [(record(known()), own), (record(known(), "-g", "-c", "1"), own),
                               (trace(known()), KNOWN_TAKEN)]:
            self.assertEqual(self.functions_in(self.annotate(path)), expected)

    def test_inlined_code_stays_in_its_function(self):
        path = record(build("skewed.c"), "-g")
        found = self.functions_in(self.annotate(path, "--auto=no"))
        self.assertEqual(found["common"], column(document(path)["functions"], "self")["common"])


class Folded(ReportCase):
    def test_stacks(self):
        stacks = folded(record(known(), "-g"))
        self.assertEqual(sum(stacks.values()), KNOWN_SUM)
        self.assertEqual(stacks["_start;top;tail_a;tail_b;tail_c;leaf"], 4)
        self.assertEqual(stacks["_start;top" + ";recurse" * 10], 4)
        self.assertEqual(folded(record(known())), {name: k[0] for name, k in KNOWN.items()})

    def test_flamegraph_draws_them(self):
        script = need("flamegraph.pl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
        result = run("perl", script, "--minwidth=0", export(record(known(), "-g"), "folded"))
        self.assertEqual(result.stderr, "")
        for name in "_start", "top", "looper", "recurse", "tail_b":
            self.assertIn(f"<title>{name} ({KNOWN[name][1]:,} samples", result.stdout)


class Brstack(ReportCase):
    def profile_of(self, program, *paths):
        report(*paths, "--format", "brstack", "-o", "out.brstack")
        run(need("llvm-profgen-14", "llvm-profgen"), f"--binary={program}",
            "--perfscript=out.brstack", "--format=text", "--output=out.prof")
        return Path("out.prof").read_text()

    def test_every_branch_is_there_once_newest_first(self):
        lines = export(trace(known()), "brstack").read_text().splitlines()
        entries = [tuple(entry.split("/")[:2]) for line in lines if "MMAP" not in line
                   for entry in reversed(line.split()[1:])]
        self.assertEqual(entries, [(b["from"], b["to"])
                                   for b in document(trace(known()), "--list")["branches"]])

    def test_llvm_profgen_counts_the_calls_of_two_runs_at_other_addresses(self):
        program = build("skewed.c")
        profile = self.profile_of(program, trace(program), trace(program, "--module", "skewed"))
        heads = dict(re.findall(r"^(\w+):\d+:(\d+)$", profile, re.M))
        self.assertEqual([heads[name] for name in ("choose", "common", "rare")],
                         ["20000", "18000", "2000"])

    def test_clang_rebuilds_with_the_profile(self):
        flags = ["-O2", "-fdebug-info-for-profiling"]
        program = build("skewed.c", *flags, name="first", compiler=need("clang-14", "clang"))
        self.profile_of(program, trace(program))
        flags.append("-fprofile-sample-use=out.prof")
        rebuilt = build("skewed.c", *flags, name="second", compiler=need("clang-14", "clang"))
        self.assertEqual(run(rebuilt).stdout, run(program).stdout)
        code = build("skewed.c", *flags, "-S", "-emit-llvm", name="second.ll",
                     compiler=need("clang-14", "clang")).read_text()
        number = re.search(r"define [^\n]*@choose\(.*?br i1 [^\n]*!prof (!\d+)", code, re.S)[1]
        weights = re.search(rf'^{number} = .*"branch_weights", i32 (\d+), i32 (\d+)', code, re.M)
        rare, common = sorted(map(int, weights.groups()))
        self.assertAlmostEqual(rare / (rare + common), 0.1, delta=0.005)


class Bolt(ReportCase):
    def bolt(self, program, path, *flags):
        result = run(need("llvm-bolt-16", "llvm-bolt"), program, "--pa", "-p", export(path, "bolt"),
                     *flags)
        # It cannot follow a few functions of the C start-up code, which run once.
        self.assertRegex(result.stdout, r"mismatching disassembled function contents: \d \(0\.0%")
        self.assertNotIn("invalid (possibly stale) profile", result.stdout + result.stderr)
        return result.stdout

    def test_it_counts_the_taken_and_the_untaken(self):
        for path in trace(known()), record(known()):
            self.bolt(known(), path, "--aggregate-only", "-o", "out.fdata")
            lines = Path("out.fdata").read_text().splitlines()
            for line in ["1 looper 8 1 looper b 0 750", "1 looper 8 1 looper a 0 250",
                         "1 looper d 1 looper f 0 1000", "1 looper f 1 looper 5 0 999",
                         "1 recurse 0 1 leaf 0 0 10"]:
                self.assertIn(line, lines)

    def test_it_rewrites_a_program_so_that_fewer_branches_are_taken(self):
        program = build("skewed.c", "-Wl,--emit-relocs")
        for kind, path in ("traced", trace(program)), ("exact", record(program)):
            self.bolt(program, path, "--reorder-blocks=ext-tsp", "-o", kind)
            rewritten = Path(kind).resolve()
            self.assertEqual(run(rewritten).stdout, run(program).stdout)
            taken = [column(document(trace(p))["functions"], "self")["choose"]
                     for p in (program, rewritten)]
            self.assertLess(taken[1], taken[0])


class Bts(ReportCase):
    def test_records_go_out_and_come_back(self):
        at = addresses_in(known())
        raw = export(trace(known()), "bts").rename("raw.bts")
        records = list(struct.iter_unpack("<QQQ", raw.read_bytes()))
        self.assertEqual(len(records), sum(KNOWN_TAKEN.values()))
        self.assertEqual(records[:2], [(at["_start"], at["top"], 0), (at["top"], at["looper"], 0)])
        self.assertEqual(document(raw, "--binary", known())["functions"],
                         document(trace(known()))["functions"])
        self.assertEqual(export(raw, "bts").read_bytes(), raw.read_bytes())

    def test_a_relocated_program_needs_its_base(self):
        program = build("skewed.c")
        hint = report(trace(program), "--format", "bts", "-o", "pie.bts").stderr.split()[-1]
        self.assertEqual(
            column(document("pie.bts", "--binary", hint)["functions"], "calls")["rare"], 1000)
        self.assertIn("FILE@BASE", report("pie.bts", "--binary", program).stdout)

    def test_a_kernels_buffer(self):
        loop = struct.pack("<QQQ", 0xffffffff8100007b, 0xffffffff81000010, 0x10)
        Path("kernel.bts").write_bytes(loop * 999 + bytes(24 * 5) + loop[:7])
        reported = document("kernel.bts", "--branches")
        [branch] = reported["branches"]
        self.assertEqual((branch["address"], branch["taken"], branch["executed"]),
                         ("0xffffffff8100007b", 999, None))
        self.assertEqual(reported["events"], [{
            "name": "taken-branches",
            "value": 999,
            "quality": "measured"
        }])
        self.assertIn("its last 7 bytes", " ".join(reported["notes"]))
        self.assertEqual(export("kernel.bts", "bts").read_bytes(), loop * 999)
