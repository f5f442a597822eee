"""All that pins/ holds is still so. What has been added since does not matter."""

import shutil

from compatibility import declarations, exports, json_keys, pins
from support import BUILD, ROOT, Case


class Pins(Case):
    maxDiff = None

    def assert_holds(self, pinned, present):
        self.assertGreater(len(pinned), 40)
        self.assertEqual(pins.broken(pinned, present), [])

    def test_exports(self):
        for library in exports.LIBRARIES:
            with self.subTest(library=library):
                if "/" in library and not (BUILD / library).exists():
                    self.skipTest(f"{library} is not built, for want of its compiler")
                pinned = {key: value for key, value in pins.load("exports").items()
                          if key.startswith(f"{library} ")}
                self.assert_holds(pinned, exports.read(library))

    def test_a_released_symbol_version_gets_no_new_name(self):
        """Or else the loader would take an older library for a program that needs the name."""
        pinned = pins.load("exports")
        versions = {key.split("@")[1] for key in pinned if "@" in key}
        released = {key for key in exports.read("libtare.so") if key.split("@")[-1] in versions}
        self.assertEqual(released - set(pinned), set())

    def test_declarations(self):
        for name, headers in pins.HEADERS.items():
            with self.subTest(name=name):
                self.assert_holds(pins.load(name), declarations.read(headers, self.folder))

    def test_json(self):
        self.assert_holds(pins.load("json"), json_keys.read(self.folder))


class TheCheckItself(Case):
    def faults_after(self, *edits):
        shutil.copytree(ROOT / "include", self.folder / "include")
        header = self.folder / "include/tare.h"
        for old, new in edits:
            self.assertIn(old, header.read_text())
            header.write_text(header.read_text().replace(old, new))
        present = declarations.read(declarations.PUBLIC, self.folder, root=self.folder)
        return {fault.split(" was ")[0] for fault in pins.broken(pins.load("headers"), present)}

    def test_growth_passes(self):
        self.assertEqual(set(), self.faults_after(
            ("} tare_summary;", "double more; } tare_summary; TARE_API void tare_more(void);"),
            ("#define TARE_MAX_DEPTH ", "#define TARE_MORE 1\n#define TARE_MAX_DEPTH 1 + ")))

    def test_removal_and_change_fail(self):
        self.assertEqual(
            self.faults_after(
                ("TARE_CALL tare_reset(", "TARE_CALL tare_forget("),
                ("uint32_t scope, uint64_t *calls", "uint32_t scope, uint32_t *calls"),
                ("TARE_CALL tare_end(", "__attribute__((regparm(1))) tare_end("),
                ("#define TARE_THREAD ", "#define TARE_THREAD 2 + "),
                ("#define TARE_MAX_DEPTH ", "#define TARE_MAX_DEPTH -1 + "),
                ("uint32_t p99_quality;", "int32_t p99_quality;"),
                ("double new_value;", "char gap; double new_value;")),
            {"function tare_reset", "function tare_calls", "function tare_end",
             "constant TARE_THREAD", "constant TARE_MAX_DEPTH at least",
             "field tare_summary.p99_quality", "offset tare_comparison.new_value"})
