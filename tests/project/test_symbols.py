"""What the libraries export, and what the code that runs inside markers may use."""

import re
import unittest
from pathlib import Path

from support import BUILD, BUILT, ROOT, output_of


def lines_of(name):
    return (BUILT / "project" / name).read_text().splitlines()


def symbols(*arguments):
    lines = output_of("nm", "--portability", *arguments).splitlines()
    names = {line.split()[0].split("@")[0] for line in lines if line and not line.endswith(":")}
    return names - {"_GLOBAL_OFFSET_TABLE_"}


def defined(objects):
    return symbols("--defined-only", "--extern-only", *objects)


# From a path such as "count/markers/act.c" to its object file.
OBJECTS = {re.sub(r".*/tare_(\w+)_part\.dir/(?:\./)?(.*)\.o$", r"\1/\2", path): path
           for path in lines_of("objects.txt")}


def objects_in(*folders):
    return [path for source, path in OBJECTS.items() if source.startswith(folders)]


SOFT = objects_in("soft/", "os/linux/mappings.c")


class Symbols(unittest.TestCase):
    def test_libraries_export_exactly_the_names_in_the_header(self):
        header = "".join(path.read_text() for path in (ROOT / "include").glob("*.h")
                         if path.name != "tare_driver.h")
        public = set(re.findall(r"^TARE_API [^(]*?(\w+)\(", header, re.M))
        public |= set(re.findall(r'"(tare_thunk_\w+)"', header))
        public |= {"tare_thunk_named", "tare_thunk_cleanup"}  # an earlier header's TARE_REGION
        shared = symbols("--dynamic", "--defined-only", BUILD / "libtare.so")
        self.assertEqual({name for name in shared if not name.startswith("TARE_")}, public)
        self.assertEqual(defined([BUILD / "libtare.a"]), public)

    def test_translator_needs_only_zydis(self):
        """It may run while the program holds any of libc's locks."""
        foreign = symbols("--undefined-only", *SOFT) - defined(SOFT)
        self.assertTrue(foreign)
        self.assertEqual({name for name in foreign if not name.startswith("Zydis")}, set())

    def test_base_and_os_need_nothing_above_them(self):
        for folders in ("base/",), ("base/", "os/"):
            objects = objects_in(*folders)
            foreign = symbols("--undefined-only", *objects) - defined(objects)
            self.assertEqual(foreign & defined(OBJECTS.values()), set())

    def test_engine_and_observers_leave_the_system_to_the_host(self):
        portable = objects_in("soft/engine/", "soft/observers/")
        calls = re.compile(r"\t(?:syscall|sysenter|int)\b")
        self.assertRegex(output_of("objdump", "--disassemble", *objects_in("soft/hosts/")), calls)
        self.assertIsNone(calls.search(output_of("objdump", "--disassemble", *portable)))
        needed = symbols("--undefined-only", *portable) & defined(objects_in("soft/hosts/"))
        header = (ROOT / "src/soft/hosts/hosts.h").read_text()
        self.assertEqual(needed - {"journal_own_namespace"},
                         set(re.findall(r"^\w.*\b(host_\w+)\(", header, re.M)))

    def test_engine_names_no_particular_observer(self):
        needed = symbols("--undefined-only", *objects_in("soft/engine/"))
        self.assertEqual(needed & defined(objects_in("soft/observers/")),
                         {"observers", "observers_configure"})

    def test_virtual_pmu_keeps_the_translators_rules(self):
        objects = objects_in("vpmu/device/", "model/")
        self.assertEqual(symbols("--undefined-only", *objects) - defined(SOFT + objects), set())
        self.assertNotRegex(output_of("objdump", "--disassemble", *objects), r"%[xyz]?mm\d")

    def test_markers_call_no_libc(self):
        objects = objects_in("count/markers/frames.c", "count/markers/act.c", "count/ledger/tally.c",
                             "count/markers/markers.c", "count/markers/pairing.c")
        self.assertEqual(len(objects), 5)
        self.assertEqual(symbols("--undefined-only", *objects) - defined(OBJECTS.values()), set())

    def test_markers_use_no_vector_register(self):
        sources = {str(Path(path).relative_to(ROOT / "src"))
                   for path in lines_of("marker_safe_sources.txt")} & OBJECTS.keys()
        self.assertIn("count/markers/markers.c", sources)
        for source in sources:
            with self.subTest(source=source):
                code = output_of("objdump", "--disassemble", OBJECTS[source])
                self.assertEqual(re.findall(r".*%(?:[xyz]?mm\d|k[0-7]|st\b).*", code), [])

    def test_stack_is_not_executable(self):
        headers = output_of("readelf", "--program-headers", "--wide", BUILD / "libtare.so")
        self.assertRegex(headers, r"GNU_STACK.* RW ")
