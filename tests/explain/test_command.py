"""The command's words, output, statuses and limits; and the core's plans as its input."""

import json
import random
import re

from explain.explaining import ExplainCase
from support import cpuid_dumps, tare
from support.profiles import PROFILES

EVENTS = "cycles ref-cycles instructions branches branch-misses cache-references cache-misses"


class Command(ExplainCase):
    def test_one_value_is_decoded_and_named(self):
        result = tare("explain", "--cpu", "skylake", "0x186", "0x41412e")
        self.assertEqual(result.returncode, 0)
        for pattern in [r"IA32_PERFEVTSEL0", r"7:0 +event +0x2e +\w+[:_]MISS", r"16 +USR +1",
                        r"17 +OS +0", r"PMC0 +rdpmc 0 .*cache-misses.* in user mode"]:
            self.assertRegex(result.stdout, pattern)
        self.assertEqual(tare("explain", "--cpu", "haswell", "0x309", "-1000").returncode, 1)

    def test_counters_say_their_event_index_and_count(self):
        report = self.assert_clean("zen3", "wrmsr 0xc0010204 0x4100c2\nretire 1000 branches")
        [counter] = report["counters"]
        self.assertEqual((counter["name"], counter["rdpmc"], counter["value"], counter["state"]),
                         ("PMC2", "0x2", 1000, "counting"))
        self.assertIn("RETIRED_BRANCH_INSTRUCTIONS", counter["event"])

    def test_files_in_and_out(self):
        source, report = self.write("a b.c", "wrmsrl(0x38e, 1);"), self.folder / "report.json"
        result = tare("explain", source, "--cpu=core2", "--format", "json", "-o", report)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertEqual(json.loads(report.read_text())["format"], "tare-explain")

    def test_the_pastes_text_stays_text(self):
        result = tare("explain", "--cpu", "core2", input='rdpmc 0\nwrmsrl(0x186, "\x1bc");')
        self.assertIn("\\x1bc", result.stdout)

    def test_bad_input_is_status_2(self):
        doubling = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40)) + "M40"
        calling = "".join(f"void f{i + 1}() {{ f{i}(); f{i}(); }}\n" for i in range(40))
        for words, text, message in [
                ([], "", "nothing to replay"),
                ([], "I tried wrmsr and rdpmc.\n# wrmsr 0x38f 1", "nothing to replay"),
                ([], "wrmsrl(reg, value);", "'reg' is not known"),
                (["0x186", "many"], "", "two numbers"),
                (["/no/such/file"], "", "cannot read"),
                (["1", "2", "3"], "", "too many"),
                ([], " " * (4 * 2**20 + 1), "4 MiB"),
                ([], "rdpmc 0".encode("utf-16-le"), "UTF-16 with no byte order mark"),
                ([], "rdpmc 0\r\n\r; café".encode("latin-1"), "not UTF-8 at line 3"),
                ([], "\ufeff\n\ud800\n".encode("utf-16-be", "surrogatepass"), "at line 2"),
                ([], "wrmsrl(0x38f, " + "(" * 201 + "1" + ")" * 202, "200 deep"),
                ([], "wrmsrl(0x38f, " + "~" * 9000 + "1);", "200 deep"),
                ([], "rdpmc 0\n" * 20001, "20000 accesses"),
                ([], doubling, "tokens"),
                ([], calling, "steps")]:
            with self.subTest(message=message):
                paste = text.encode() if isinstance(text, str) else text
                result = tare("explain", "--cpu", "core2", *words, input=paste, encoding=None)
                self.assertEqual(result.returncode, 2)
                self.assertIn(message, result.stderr.decode())

    def check_plans(self, cpus, sets):
        choices = random.Random(1)
        for cpu in cpus:
            for _ in range(sets):
                events = ",".join(event + choices.choice(["", ":u", ":k", ":uk"]) for event in
                                  choices.sample(EVENTS.split(), choices.randint(1, 5)))
                plan = tare("doctor", "--cpu", cpu, "-e", events).stdout
                if not re.search(r"^\s*wrmsr ", plan, re.M):
                    continue
                with self.subTest(cpu=cpu, events=events):
                    report = self.assert_clean(cpu, plan)
                    self.assertGreater(len(report["counters"]), events.count(","))
                yield cpu

    def test_every_plan_of_the_core_is_clean(self):
        self.assertEqual(set(self.check_plans(PROFILES, 8)), set(PROFILES))

    def test_so_is_every_plan_for_a_real_cpu(self):
        dumps = sorted(map(str, cpuid_dumps().glob("*.t[xe]*t")))
        self.assertTrue(list(self.check_plans(dumps, 4)))
