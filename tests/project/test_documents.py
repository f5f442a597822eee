"""Builds and runs every C example with a main() in README.md and docs/, and checks their paths.

A ```text block that follows one, after the comment <!-- exact output -->, must be what it prints.
"""

import re
from pathlib import Path

from support import INCLUDE, ROOT, SHARED, Case, output_of, run

BLOCK = re.compile(r"(<!-- exact output -->\s*)?^```(\w*)\n(.*?)^```$", re.M | re.S)


def find_examples(text):
    """Gives [source, exact output or None] for each example."""
    examples = []
    for mark, language, body in BLOCK.findall(text):
        if language == "c" and re.search(r"\bmain\s*\(", body):
            examples.append([body, None])
        elif mark:
            assert examples and examples[-1][1] is None, f"no example prints:\n{body}"
            examples[-1][1] = body
    return examples


class Examples(Case):
    def check(self, source, expected):
        (self.folder / "example.c").write_text(source)
        run("cc", "-O2", "-Wall", "-Wextra", "-Werror", *INCLUDE, "example.c", *SHARED,
            "-lz", "-lm", "-pthread", "-o", "example", cwd=self.folder)
        # Exact output comes from the soft backend, which is not the default beside a PMU.
        options = "" if expected is None else "backend=soft"
        output = output_of(self.folder / "example", cwd=self.folder, env={"TARE_OPTIONS": options})
        if expected is not None:
            self.assertEqual(output, expected)

    def test_examples_run_and_print_what_the_documents_say(self):
        pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
        found = [(page, example) for page in pages for example in find_examples(page.read_text())]
        self.assertTrue(found)
        for page, example in found:
            with self.subTest(page=page.name, source=example[0]):
                self.check(*example)


class Paths(Case):
    def test_every_path_on_the_page_of_architecture_exists(self):
        page = (ROOT / "docs/architecture.md").read_text()
        paths = set(re.findall(r"`(\.?\w+/[\w/.]*)`", page))
        self.assertIn("soft/engine/path.c", paths)
        self.assertEqual([path for path in sorted(paths)
                          if not (ROOT / path).exists() and not (ROOT / "src" / path).exists()], [])

    def test_that_page_has_every_folder(self):
        page = (ROOT / "docs/architecture.md").read_text()
        for folder in filter(Path.is_dir, (ROOT / "src").iterdir()):
            self.assertRegex(page, rf"(?m)^\| [^|]*`{folder.name}/`")
