"""The folders of src/ use one another only as the table in cmake/layers.cmake allows."""

import re
import shutil
from collections import defaultdict

from project.test_symbols import OBJECTS, defined, objects_in, symbols
from support import ROOT, Case, run

TABLE = re.search(r"set\(layers\s(.*?)\)", (ROOT / "cmake/layers.cmake").read_text(), re.S)[1]
MAY_USE = {folder: {folder, *uses.split()} for folder, uses in re.findall(r'"(\w+):(.*)"', TABLE)}


class Objects(Case):
    def test_no_folder_needs_a_symbol_from_one_that_it_may_not_use(self):
        """The check of includes cannot see a header whose functions a higher folder defines."""
        folders = {source.split("/")[0] for source in OBJECTS}
        self.assertLessEqual({"base", "soft", "report", "cli"}, folders)
        homes = defaultdict(set)
        for folder in folders:
            for name in defined(objects_in(f"{folder}/")):
                homes[name].add(folder)

        faults = [f"{source} needs {name} of {', '.join(sorted(homes[name]))}"
                  for source, path in sorted(OBJECTS.items())
                  for name in sorted(symbols("--undefined-only", path) & homes.keys())
                  if not homes[name] & MAY_USE[source.split("/")[0]]]
        self.assertFalse(faults, "\n".join(["", *faults]))


class Includes(Case):
    """The check that every build runs, on a copy of the sources."""

    def setUp(self):
        super().setUp()
        for name in "cmake", "src":
            shutil.copytree(ROOT / name, self.folder / name)

    def check(self, source, header, status):
        """What the check says, on one line, once a new source includes a new header."""
        (self.folder / "src" / header).parent.mkdir(exist_ok=True)
        self.write(f"src/{header}", "")
        self.write(f"src/{source}", f'#include "{header}"\n')
        result = run("cmake", "-P", "cmake/layers.cmake", status=status, cwd=self.folder)
        return " ".join(result.stderr.split())

    def test_the_header_of_a_lower_folder_is_allowed(self):
        self.assertEqual(self.check("report/new.c", "results/part/part.h", status=0), "")

    def test_report_and_cli_cannot_include_soft(self):
        for folder in "report", "cli":
            with self.subTest(folder=folder):
                self.assertIn(
                    f"src/{folder}/new.c includes soft/part/part.h: {folder}/ may not use soft/",
                    self.check(f"{folder}/new.c", "soft/part/part.h", status=1))

    def test_a_private_header_is_refused(self):
        self.assertIn("src/report/new.c includes results/part/private.h: only the header",
                      self.check("report/new.c", "results/part/private.h", status=1))
