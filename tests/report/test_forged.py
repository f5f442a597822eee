"""Recordings that this machine cannot make, or that no sane program would."""

import os
import random
from pathlib import Path

from report.reporting import ReportCase, addresses_in, document, folded, forge, known, report
from support import by_name, column

EXACT, SAMPLED, TRACE = 1, 2, 3
MISPREDICTED, PREDICTED = 1, 2
SEED = 3 * int(os.environ.get("TARE_TEST_SEED", 0))
AT = addresses_in(known())


def start(mode, flags, *events):
    return [("run", mode, flags, -1, *events), ("space", 7, 0, 0), ("thread", 1, 7, "main"),
            ("map", 1, 1, 0x401000, 0x402000, 0x1000, known())]


class Hardware(ReportCase):
    def test_call_chains_the_kernel_and_lost_samples(self):
        # The first return address is the first byte of the next function.
        path = forge("chains.forged", *start(SAMPLED, 1, "cycles"),
                     ("sample", 1, 5, 0, AT["leaf"], 100, 2, AT["ping"], AT["top"] + 5),
                     ("sample", 1, 5, 1, 0xffffffff81000000, 30, 1, AT["top"] + 5),
                     ("sample", 1, 5, 0, 0x999000, 4, 0), ("loss", 1, 1, 12), ("end", 500))
        self.assertEqual(folded(path), {
            "top;recurse;leaf": 100,
            "top;[kernel]": 30,
            "[unknown]": 4
        })
        reported = document(path)
        self.assertEqual((reported["events"][0]["value"], reported["lost_samples"]), (500, 12))
        self.assertIn("12 samples were lost", report(path).stdout)

    def test_branch_stacks(self):
        skip, again = (AT["looper"] + 8, AT["looper"] + 0xb), (AT["looper"] + 0xf, AT["looper"] + 5)
        stack = [*again, PREDICTED, *again, MISPREDICTED, *skip, PREDICTED, *again, PREDICTED]
        path = forge("lbr.forged", *start(SAMPLED, 0, "cycles"),
                     *[("sample", 1, 5, 0, AT["looper"] + 5, 100, 0, *stack)] * 10, ("end", 1000))
        branches = {int(b["address"], 16): (b["executed"], b["taken"], b.get("mispredicted"))
                    for b in document(path, "--branches")["branches"]}
        self.assertEqual((branches[skip[0]], branches[again[0]]), ((20, 10, 0), (30, 30, 10)))
        self.assertIn("B %x %x 30 10\n" % again, report(path, "--format", "bolt").stdout)
        lines = report(path, "--format", "brstack").stdout.splitlines()[1:]
        self.assertEqual([[entry.split("/")[2] for entry in line.split()[1:]] for line in lines],
                         [list("PMPP")] * 10)

    def test_a_gap_is_not_taken_for_code_that_ran(self):
        again = ("branch", 1, AT["looper"] + 0xf, AT["looper"] + 5, 0)
        path = forge("gap.forged", *start(TRACE, 0, "taken-branches"), again, again,
                     ("loss", 1, 2, 0), again, ("end", 3))
        self.assertIn("F %x %x 1\n" % (again[3], again[2]), report(path, "--format", "bolt").stdout)
        self.assertEqual(len(report(path, "--format", "brstack").stdout.splitlines()), 1 + 2)


class Addresses(ReportCase):
    def test_an_address_belongs_to_what_was_mapped_then(self):
        other = known("-DPASSES=2000")
        path = forge("remapped.forged", *start(EXACT, 0, "loads"), ("space", 8, 1, 5),
                     ("thread", 2, 8, "child"), ("map", 1, 20, AT["leaf"], AT["leaf"] + 4, 0),
                     ("map", 1, 10, 0x401000, 0x402000, 0x1000, other),
                     ("cost", 1, 30, AT["top"], 1), ("cost", 1, 30, AT["leaf"], 10),
                     ("cost", 1, 15, AT["leaf"], 100), ("cost", 1, 9, AT["leaf"], 1000),
                     ("cost", 2, 30, AT["leaf"], 10000), ("end", 11111))
        self.assertEqual({(f["module"], f["name"]): f["self"] for f in document(path)["functions"]},
                         {(other.name, "top"): 1, ("[jit]", "[jit]"): 10, (other.name, "leaf"): 100,
                          ("known", "leaf"): 11000})

    def test_a_stack_100000_deep(self):
        depth = 100000
        path = forge(
            "deep.forged", *start(EXACT, 1, "loads"),
            *(("path", 1, parent, AT["recurse"] + 9, AT["recurse"], 1) for parent in range(depth)),
            ("path_cost", 1, depth, AT["leaf"], 5), ("cost", 1, 1, AT["leaf"], 5), ("end", 5))
        self.assertEqual(column(document(path)["functions"], "total"), {"leaf": 5, "recurse": 5})
        self.assertEqual(folded(path), {"recurse;" * 2000 + "[deeper calls];leaf": 5})

    def test_sums_do_not_wrap(self):
        path = forge("huge.forged", *start(EXACT, 0, "loads"),
                     *[("cost", 1, 1, AT["leaf"], 2**63)] * 2, ("end", 1))
        self.assertEqual(by_name(document(path)["functions"])["leaf"]["self"], 2**63 - 1)


def random_lines(chance, mode):
    def address():
        return chance.choice([chance.randrange(0x401000, 0x401070)] * 6 +
                             [*AT.values(), 0, 2**64 - 1, 0x500001])

    def amount():
        return chance.choice([0, 1, 7, 1000, 2**63, 2**64 - 1])

    paths = 0
    for _ in range(300):
        thread, kind = chance.randint(1, 2), chance.randrange(10)
        if kind == 0:
            what = chance.randint(1, 3)
            yield "mark", thread, what, (what < 3) * chance.randint(1, 2), chance.choice(
                [-5, 2**63 - 1, *range(99)])
        elif kind == 1:
            yield "loss", thread, chance.randint(1, 5), amount()
        elif mode == TRACE:
            yield "branch", thread, address(), address(), chance.randrange(8)
        elif mode == SAMPLED:
            yield "sample", thread, 9, chance.randrange(
                2), address(), amount(), 2, address(), address(), address(), address(), 1
        elif kind < 4:
            yield "path", thread, chance.randint(0, paths), address(), address(), amount()
            paths += 1
        elif kind < 6:
            yield "edge", thread, address(), address(), 2**64 - 1, amount(), chance.randrange(8)
        else:
            yield "cost", thread, 9, address(), amount(), amount()
            yield "path_cost", thread, chance.randint(0, paths), address(), amount(), amount()


class Nonsense(ReportCase):
    VIEWS = [["--inline"], ["--lines"], ["--callers", "*"], ["--annotate", "*"],
             ["--disassemble", "*"], ["--branches"], ["--list"], ["--frames"],
             *(["--format", kind]
               for kind in "html callgrind folded brstack bolt timeline".split())]

    def test_any_items_give_a_report_or_an_error(self):
        for mode in EXACT, SAMPLED, TRACE:
            path = forge("random.forged", *start(mode, 1, "a",
                                                 "b"), ("space", 8, 1, 5), ("thread", 2, 8, ""),
                         ("map", 2, 6, 0x500000, 0x501000, 0), ("region", "x"), ("region", ""),
                         *random_lines(random.Random(SEED + mode), mode), ("end", 1, 2))
            report(path, path)
            for view in self.VIEWS:
                result = report(path, *view, status=None)
                self.assertIn(result.returncode, (0, 2), (mode, view, result.stderr))

    def test_a_damaged_binary_gives_a_report(self):
        chance, sound = random.Random(SEED + 1), known().read_bytes()
        for _ in range(25):
            damaged = bytearray(sound)
            for _ in range(12):
                damaged[chance.choice(
                    [chance.randrange(4, 0x100),
                     chance.randrange(0x1000, len(sound))])] = chance.randrange(256)
            Path("damaged").write_bytes(damaged)
            path = forge("damaged.forged",
                         *start(EXACT, 0,
                                "loads")[:3], ("map", 1, 1, 0x401000, 0x402000, 0x1000, "damaged"),
                         *(("cost", 1, 1, address, 1) for address in range(0x401000, 0x401070, 3)),
                         ("end", 38))
            report(path, "--format", "html")
