"""The views, on real recordings of programs whose counts are known from their text."""

import json
import re

from report.reporting import (KNOWN, KNOWN_SUM, KNOWN_TAKEN, ReportCase, addresses_in, build,
                              document, folded, known, line_of, record, report, trace)
from support import TARE, by_name, column, run


def rows_of(text):
    return [line.replace(",", "").split() for line in text.splitlines()]


class Functions(ReportCase):
    def test_self_total_and_calls_with_recursion_and_tail_calls(self):
        functions = document(record(known(), "-g"))["functions"]
        self.assertEqual({f["name"]: (f["self"], f["total"], f["calls"]) for f in functions}, KNOWN)
        self.assertEqual([f["self"] for f in functions],
                         sorted((own for own, _, _ in KNOWN.values()), reverse=True))

    def test_events_are_as_in_stat(self):
        flags = ["-e", "instructions,branches,taken-branches,sim.branch-misses"]
        counted = json.loads(run(TARE, "stat", "--backend", "soft", "--format", "json", *flags,
                                 known()).stderr)
        reported = document(record(known(), *flags), "-e", "taken-branches")
        for key in "events", "ratios", "backend", "command", "exit_status", "signal":
            self.assertEqual(reported[key], counted[key])
        self.assertEqual(reported["events"][0]["value"], KNOWN_SUM)
        self.assertEqual(column(reported["functions"], "self"), KNOWN_TAKEN)

    def test_a_flat_profile_has_calls_but_no_totals(self):
        functions = document(record(known()))["functions"]
        self.assertEqual({f["name"]: (f["self"], f["total"], f["calls"]) for f in functions},
                         {name: (own, None, calls) for name, (own, _, calls) in KNOWN.items()})
        self.assert_refuses([record(known()), "--sort", "total"], "record it with -g")

    def test_a_trace_gives_the_profile_that_recording_its_branches_does(self):
        traced = document(trace(known()))["functions"]
        self.assertEqual(column(traced, "self"), KNOWN_TAKEN)
        self.assertEqual(traced,
                         document(record(known(), "-g", "-e", "taken-branches"))["functions"])

    def test_samples_are_estimates(self):
        reported = document(record(known(), "-g", "-c", "1"))
        self.assertEqual((reported["samples"], reported["lost_samples"]), (KNOWN_SUM, 0))
        self.assertEqual(reported["columns"][0]["quality"], "estimated")
        self.assertEqual(column(reported["functions"], "self"), {n: k[0] for n, k in KNOWN.items()})
        self.assertEqual(by_name(reported["functions"])["pong"]["total"], KNOWN["pong"][1])
        self.assertEqual(set(column(reported["functions"], "calls").values()), {None})

    def test_text(self):
        text = report(record(known(), "-g"), "--sort", "total", "-n", "3").stdout
        self.assertIn("The top 3 of 10 functions, by total instructions (exact)", text)
        self.assertEqual(rows_of(text)[-1], "97.28% 5252 97.28% 5252 1 known looper".split())

    def test_callers_and_callees(self):
        for path in record(known(), "-g"), trace(known()):
            [leaf] = document(path, "--callers", "leaf")["functions"]
            self.assertEqual(column(leaf["callers"], "calls"), {
                "recurse": 10,
                "pong": 2,
                "tail_c": 1
            })
        [pong] = document(record(known(), "-g"), "--callees", "pong")["functions"]
        self.assertEqual(column(pong["callers"], "total"), {"ping": 21})
        self.assertEqual(column(pong["callees"], "total"), {"leaf": 8, "ping": 21 - 3 - 4})
        rows = rows_of(report(record(known(), "-g"), "--callers", "leaf").stdout)
        self.assertIn("called by 0.74% 40 10 known recurse".split(), rows)

    def test_a_call_through_the_plt_is_the_callers(self):
        program = build("skewed.c")
        for path in record(program, "-g"), record(program), trace(program):
            [function] = document(path, "--callers", "getppid", "--module", "libc")["functions"]
            self.assertEqual(column(function["callers"], "calls"), {"main": 100})
            self.assertEqual(function["calls"], 100)

    def test_difference(self):
        pair = record(known()), record(known("-DPASSES=2000"))
        self.assertEqual(document("--diff", *pair)["differences"],
                         [{"name": "looper", "old": 5252, "new": 10502, "change": 5250}])
        self.assertIn("10502 5252 -5250 -49.99% looper".split(),
                      rows_of(report("--diff", *reversed(pair)).stdout))
        self.assert_refuses(["--diff", pair[0], trace(known())], "no event 'instructions'")


class Leaps(ReportCase):
    def setUp(self):
        self.program = build("leaps.cpp", "-pthread", compiler="g++")

    def test_stacks_recover_from_exceptions_longjmp_and_signals(self):
        for path in record(self.program, "-g"), trace(self.program):
            stacks = folded(path)
            [after] = [stack for stack in stacks if stack.endswith("work<int>(int)")]
            self.assertRegex(after, r"^_start;[\w;]*;main;int shapes::work<int>\(int\)$")
            self.assertNotIn("leap", after)
            [handled] = [stack for stack in stacks if stack.endswith("work<short>(short)")]
            self.assertRegex(handled, r";main;(raise|gsignal);.*handler;short shapes::work")
            self.assertTrue(any(stack.endswith(";main" + ";leap" * 4) for stack in stacks))

    def test_one_thread(self):
        path = trace(self.program)
        _, worker = document(path)["threads"]
        reported = document(path, "--thread", str(worker["tid"]))
        self.assertEqual(reported["events"][0]["value"], worker["self"])
        self.assertEqual(reported["functions"][0]["name"], "long shapes::work<long>(long)")
        self.assertNotIn("main", by_name(reported["functions"]))
        self.assert_refuses([path, "--thread", "1"], "has no thread 1")

    def test_a_function_is_named_without_its_parameters(self):
        path = trace(self.program)
        for pattern, count in [("shapes::work", 3), ("shapes::work<int>", 1), ("*::dive", 1),
                               ("_ZN6shapes4workIiEET_S1_", 1), ("shapes::Thrower::dive(int)", 1)]:
            self.assertEqual(len(document(path, "--callers", pattern)["functions"]), count, pattern)
        self.assert_refuses([path, "--callers", "dive"], "mean 'shapes::Thrower::dive(int)'?")


class Code(ReportCase):
    def test_branches_and_their_taken_share(self):
        expected = {line_of("known.S", words): counts for words, counts in [
            ("three times in four", (1000, 750)), ("never", (1000, 0)),
            ("all but once", (1000, 999)), ("its last run", (5, 4))]}
        lists = [{b["address"]: b for b in document(path, "--branches")["branches"]}
                 for path in (record(known(), "-e", "taken-branches"), trace(known()))]
        found = {b["line"]: (b["executed"], b["taken"]) for b in lists[0].values()}
        self.assertEqual({line: found[line] for line in expected}, expected)
        self.assertEqual(*({a: (b["kind"], b["executed"], b["taken"]) for a, b in branches.items()}
                           for branches in lists))
        self.assertRegex(report(trace(known()), "--branches").stdout,
                         r"1,000 +750 +75\.0% +conditional +looper\+0x8 \(known\.S:\d+\)")

    def test_a_filtered_trace_invents_nothing(self):
        reported = document(trace(known(), "--function", "top"), "--branches")
        self.assertEqual({b["kind"] for b in reported["branches"]}, {"call", "return"})
        self.assertFalse(reported["has_call_paths"])
        looper = document(trace(known(), "--function", "looper"), "--branches")["branches"]
        self.assertEqual(sorted(b["taken"] for b in looper if b["executed"] == 1000), [0, 750, 999])

    def test_annotated_source(self):
        [looper] = document(record(known()), "--annotate", "looper")["functions"]
        lines = {line["line"]: line for line in looper["lines"]}
        once = lines[line_of("known.S", "once in four")]
        self.assertEqual((once["self"], once["text"].split()[0]), (250, "nop"))
        self.assertEqual(sum(line.get("self", 0) for line in lines.values()), KNOWN["looper"][0])
        self.assertRegex(report(record(known()), "--annotate", "looper").stdout,
                         r"18\.52% +1,000 +75\.0% +\d+ +jnz 2f")
        self.assertRegex(report(record(known(), "-g"), "--annotate", "top").stdout,
                         r"call recurse\n +=> recurse: 89 instructions")

    def test_disassembly_is_at_the_addresses_that_objdump_has(self):
        listing = run("objdump", "--disassemble=looper", known()).stdout
        [looper] = document(record(known()), "--disassemble", "looper")["functions"]
        self.assertEqual([i["address"] for i in looper["instructions"]],
                         ["0x" + address for address in re.findall(r"^ +(\w+):", listing, re.M)])
        self.assertEqual([(i["text"].split()[0], i["self"]) for i in looper["instructions"]],
                         [("mov", 1), ("test", 1000), ("jnz", 1000), ("nop", 250), ("dec", 1000),
                          ("js", 1000), ("jnz", 1000), ("ret", 1)])
        self.assertRegex(
            report(record(known()), "--disassemble", "top").stdout, r"call 0x\w+ <ping>")

    def test_lines(self):
        lines = document(record(known()), "--lines")["lines"]
        self.assertEqual(sum(line["self"] for line in lines), KNOWN_SUM)
        self.assertIn(["4.63%", "250", f"known.S:{line_of('known.S', 'once in four')}", "looper"],
                      rows_of(report(record(known()), "--lines").stdout))

    def test_a_trace_in_order(self):
        at = addresses_in(known())
        branches = document(trace(known()), "--list")["branches"]
        self.assertEqual(len(branches), sum(KNOWN_TAKEN.values()))
        self.assertEqual([(b["kind"], int(b["from"], 16), int(b["to"], 16)) for b in branches[:2]],
                         [("call", at["_start"], at["top"]), ("call", at["top"], at["looper"])])
        lines = report(trace(known()), "--list", "-n", "2").stdout.splitlines()
        self.assertEqual(len(lines), 3)
        self.assertRegex(lines[2], r"call +top \(known\.S:\d+\) -> looper \(")
        self.assertIn("earlier branches were not kept",
                      report(trace(known(), "--last", "3"), "--list").stdout)

    def test_a_view_says_what_to_record(self):
        exact, sampled = record(known()), record(known(), "-c", "100")
        self.assert_refuses([exact, "--list"], "tare trace")
        self.assert_refuses([exact, "--format", "bts"], "tare trace")
        self.assert_refuses([exact, "--frames"], "--timeline")
        self.assert_refuses([exact, "--format", "timeline"], "--timeline")
        self.assert_refuses([exact, "-e", "cycles"], "record it with '-e cycles'")
        self.assert_refuses([exact, "--annotate", "loper"], "did you mean 'looper'?")
        self.assert_refuses([exact, "--module", "libz"], "give one of")
        self.assert_refuses([sampled, "--branches"], "tare trace")
        self.assert_refuses([sampled, "--format", "bolt"], "tare trace")
        self.assert_refuses([sampled, "--format", "brstack"], "tare trace")
        self.assert_refuses([sampled, "--callers", "looper"], "record it with -g")
        self.assert_refuses([exact, sampled], "report on them apart")
