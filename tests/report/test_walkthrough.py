"""What docs/hotspots.md finds in its example, and that its fixes help."""

from report.reporting import ReportCase, build, document, record
from support import ROOT, by_name, run

SOURCE = ROOT / "examples/hotspots/hotspots.c"
EVENTS = "instructions,sim.l1d-misses,sim.branch-misses"
PIXELS = 4 * 1024 * 1024
PIXELS_IN_A_LINE = 16


class Hotspots(ReportCase):
    def setUp(self):
        self.programs = build(str(SOURCE)), build(str(SOURCE), "-DFIXED")
        self.before, self.after = (record(program, "-e", EVENTS) for program in self.programs)

    def test_the_loop_misses_at_every_pixel(self):
        top = document(self.before, "-e", "sim.l1d-misses", "--lines", "-n", "1")["lines"][0]
        self.assertEqual((top["function"], top["text"].strip()),
                         ("sum_columns", "column_sums[x] += image[y][x];"))
        self.assertAlmostEqual(top["self"] / PIXELS, 1, delta=0.01)

    def test_the_branch_is_a_coin_toss(self):
        [top] = document(self.before, "-e", "sim.branch-misses", "--branches", "-n",
                         "1")["branches"]
        self.assertIn(">= 128)", SOURCE.read_text().splitlines()[top["line"] - 1])
        self.assertEqual(top["executed"], PIXELS)
        for count in top["taken"], top["self"]:
            self.assertAlmostEqual(count / PIXELS, 0.5, delta=0.05)

    def test_the_fixes(self):
        def fixed(event, function):
            rows = document("--diff", self.before, self.after, "-e", event)["differences"]
            return by_name(rows)[function]["new"] / PIXELS

        self.assertEqual(*(run(program).stdout for program in self.programs))
        self.assertAlmostEqual(fixed("sim.l1d-misses", "sum_columns"), 1 / PIXELS_IN_A_LINE,
                               delta=0.001)
        self.assertLess(fixed("sim.branch-misses", "pick_bright"), 0.005)
