"""The man pages, as man shows them."""

import re
import shutil
import unittest

from project.products import commands, flags_in_help
from support import BUILD, ROOT, TARE, needs, output_of, run

MAN = BUILD / "man"
LAYOUT = {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}


def show(*words):
    """The page on one line, since where it breaks does not matter."""
    return " ".join(output_of("man", "-M", MAN, *words, env=LAYOUT).split())


def declarations(header):
    """Each function's name and its declaration, on one line."""
    text = re.sub(r"/\*.*?\*/", "", (ROOT / header).read_text(), flags=re.S)
    for found in re.finditer(r"^(?:TARE_API )?(\w[\w *]*?\b((?:tare|pmu)_\w+)\([^;{]*\);)", text, re.M):
        if not found[0].startswith(("typedef", "static")):
            yield found[2], " ".join(found[1].replace("TARE_CALL ", "").split())


@needs("man")
class Pages(unittest.TestCase):
    def test_each_command_has_a_page_with_all_its_flags_and_examples(self):
        self.assertGreaterEqual(len(commands()), 10)
        overview = show("1", "tare")
        for command in commands():
            with self.subTest(command=command):
                self.assertIn(f"tare-{command}(1)", overview)
                page = show("1", f"tare-{command}")
                self.assertLessEqual(flags_in_help(command), set(re.findall(r"--?\w[-\w]*", page)))
                examples = output_of(TARE, command, "--help").split("Examples:\n")[1]
                for example in examples.splitlines():
                    self.assertIn(" ".join(example.split()), page)

    def test_a_commands_page_has_its_part_of_the_docs_and_no_others(self):
        self.assertIn("HOME=/nonexistent", show("tare-stat"))
        self.assertIn("nmi-watchdog", show("tare-doctor"))
        self.assertNotIn("nmi-watchdog", show("tare-stat"))
        for command in commands():
            with self.subTest(command=command):
                self.assertIn(" DETAILS ", show(f"tare-{command}"))

    def test_each_public_function_finds_a_page_that_declares_it(self):
        headers = [*ROOT.glob("include/*.h"), ROOT / "src/pmu/pmu.h"]
        functions = dict(found for header in headers for found in declarations(header))
        self.assertLessEqual({"tare_begin", "tare_every", "tare_watch_stop", "pmu_plan"}, {*functions})
        pages = {}
        for name, declaration in functions.items():
            with self.subTest(name=name):
                path = output_of("man", "-M", MAN, "--where", "3", name)
                pages[path] = pages.get(path) or show("3", name).replace(" ", "")
                self.assertIn(declaration.replace(" ", ""), pages[path])

    def test_macros_structs_and_constants_are_there(self):
        page = show("3", "TARE_REGION") + show("3", "TARE_BENCH")
        header = (ROOT / "include/tare.h").read_text()
        for name in re.findall(r"^(?:#define (?=\w+ +\(?-?\d)|\} )(\w+)", header, re.M):
            self.assertIn(name, page)
        self.assertIn("TARE_KEEP(x)", page)

    def test_pages_format_without_warnings_or_markdown(self):
        for page in MAN.glob("man*/*"):
            if page.read_text().startswith(".so "):
                continue
            with self.subTest(page=page.name):
                result = run("man", "--warnings", "--local-file", page, env=LAYOUT)
                self.assertEqual(result.stderr, "")
                self.assertNotRegex(result.stdout, r"```|\.md[#)]|\|---|\\f[BIR]")
                if shutil.which("lexgrog"):
                    self.assertIn(f'"{page.stem} - ', output_of("lexgrog", page))
