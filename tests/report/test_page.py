"""The HTML page, in a real browser."""

from report.browser import Browser
from report.reporting import (FOLDER, KNOWN, KNOWN_SUM, PROGRAMS, ReportCase, build, known, record,
                              report, trace)
from report.test_frames import game
from support import need, run

CELLS = "[...e.cells].map(cell => cell.textContent)"
ATTACK = "<!--<script></script><img src=x onerror=alert(1)>"


class Page(ReportCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(need("chromium", "chromium-browser", "google-chrome"),
                              FOLDER / "chromium")
        cls.addClassCleanup(cls.browser.close)

    def open(self, *words):
        page = FOLDER / f"{self.id()}.html"
        report(*words, "-o", page)
        self.browser.open(page)
        return self.browser

    def tearDown(self):
        self.browser.evaluate("0")
        for trouble in "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening":
            self.assertEqual(self.browser.seen(trouble), [])
        self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)

    def widths(self):
        """Of the first frame of each name, as a share of the graph."""
        pairs = self.browser.each(
            ".frame", "[e.title.split(':')[0], e.getBoundingClientRect().width"
            " / e.parentNode.getBoundingClientRect().width]")
        return dict(reversed(pairs))

    def test_the_graph_is_to_scale_and_zooms(self):
        page = self.open(record(known(), "-g"))
        for name in "top", "looper", "recurse":
            self.assertAlmostEqual(self.widths()[name], KNOWN[name][1] / KNOWN_SUM, places=3)
        page.click(".frame", "recurse")
        self.assertNotIn("looper", self.widths())
        self.assertAlmostEqual(self.widths()["recurse"], 1, places=3)
        self.assertAlmostEqual(self.widths()["leaf"], 4 / 89, places=3)
        self.assertEqual(page.each("#detail-title"), ["recurse"])
        page.click("#reset")
        self.assertIn("looper", self.widths())

    def test_the_graph_opens_where_the_cost_divides(self):
        calls = "".join(f"void f{i}(void) {{ f{i - 1}(); }}\n" for i in range(1, 40))
        (FOLDER / "stem.c").write_text(
            "#define SPIN for (volatile int i = 0; i < 999999; i++)\n"
            "void left(void) { SPIN; } void right(void) { SPIN; }\n"
            f"void f0(void) {{ left(); right(); }}\n{calls}int main(void) {{ f39(); }}")
        page = self.open(record(build(str(FOLDER / "stem.c"), "-O0"), "-g"))
        in_view = dict(page.each(
            ".frame", "[e.textContent, (e.offsetTop - $('graph-frame').scrollTop)"
            " / $('graph-frame').clientHeight]"))
        self.assertTrue(in_view["main"] < 0 < in_view["left"] == in_view["right"] < 1, in_view)

    def test_search_counts_recursion_once(self):
        page = self.open(record(known(), "-g"))
        page.click("#search")
        page.ask("Input.insertText", text="RECUR")
        self.assertEqual(page.each("#matches"), [f"{89 / KNOWN_SUM:.2%} matched"])
        self.assertEqual(set(page.each(".match", "e.title.split(':')[0]")), {"recurse"})
        self.assertEqual(page.each("#functions .name"), ["recurse"])

    def test_the_table_sorts(self):
        page = self.open(record(known(), "-g", "-e", "instructions,calls"))
        self.assertEqual(page.each("#functions tbody tr", CELLS)[0],
                         ["97.28%", "5,252", "97.28%", "1", "looper", "known"])
        page.click("#functions th button", "Total")
        self.assertEqual(page.each("#functions .name"),
                         sorted(KNOWN, key=lambda name: -KNOWN[name][1]))
        for is_reversed in False, True:
            page.click("#functions th button", "Function")
            self.assertEqual(page.each("#functions .name"), sorted(KNOWN, reverse=is_reversed))
        page.click("#functions th button", "Self")
        page.click("#events button", "calls")
        self.assertEqual(page.each("#functions tbody tr", CELLS)[0][1::3], ["19", "recurse"])

    def test_source_assembly_and_calls(self):
        page = self.open(record(known(), "-g"))
        rows = [(row[0], row[1], row[3].split()[:2])
                for row in page.each("#detail tbody tr", CELLS)]
        self.assertIn(("1,000", "75.0%", ["jnz", "2f"]), rows)
        page.click("#tabs button", "Assembly")
        self.assertIn(["250", "nop"], [row[::3] for row in page.each("#detail tbody tr", CELLS)])
        page.click("#functions tr", "leaf")
        page.click("#tabs button", "Calls")
        self.assertEqual(
            page.each("#detail tbody tr", CELLS)[0], ["called by", "0.74%", "40", "10", "recurse"])

    def test_light_and_dark(self):
        page = self.open(record(known()))

        def brightness():
            [colour] = page.each("body", "getComputedStyle(e).backgroundColor")
            return int(colour[4:].split(",")[0])

        for scheme, is_light in ("dark", False), ("light", True):
            page.ask("Emulation.setEmulatedMedia", features=[{
                "name": "prefers-color-scheme",
                "value": scheme
            }])
            self.open(record(known()))
            self.assertEqual(brightness() > 128, is_light)
        page.click("#theme")
        self.assertLess(brightness(), 128)

    def test_hostile_names_stay_text(self):
        source = FOLDER / "<img src=x onerror=alert(2)>.S"
        source.write_text((PROGRAMS / "known.S").read_text().replace("once in four", ATTACK))
        hostile = FOLDER / "<b>&amp;\u2028"
        run("objcopy", "--redefine-sym", "looper=</script><b>\\u003c",
            build(str(source), name="plain"), hostile)
        page = self.open(record(hostile, "-g"))
        self.assertEqual(page.each("#detail-title"), ["</script><b>\\u003c"])
        self.assertEqual(page.each("#title"), [str(hostile)])
        for text in ATTACK, source.name:
            self.assertIn(text, page.each("#detail")[0])
        self.assertEqual((page.each("img"), len(page.each("script"))), ([], 2))

    def test_other_kinds_of_recording(self):
        for files, expected in [([trace(known())], "Hot branches"),
                                ([record(known())] * 2, "Ranks"),
                                ([record(known(), "-c", "100")], "53 samples"),
                                ([game()], "Frame 2 took 30.000 ms")]:
            self.assertIn(expected, self.open(*files).evaluate("document.body.innerText"))
            self.tearDown()
