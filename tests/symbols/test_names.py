"""Where names and lines come from, and what is said when they cannot be had."""

import os
import shutil
from pathlib import Path

from report.reporting import (FOLDER, KNOWN, PROGRAMS, ReportCase, addresses_in, build, document,
                              folded, known, line_of, record, report)
from support import TARE, by_name, column, need, run


def costs(path, *words):
    return column(document(path, *words)["functions"], "self")


def copy_of(program, name):
    (FOLDER / name).parent.mkdir(exist_ok=True)
    return Path(shutil.copy(program, FOLDER / name))


class DebugFiles(ReportCase):
    def assert_named(self, path, *words):
        looper = by_name(document(path, *words)["functions"])["looper"]
        self.assertEqual((looper["self"], looper["file"]), (5252, str(PROGRAMS / "known.S")))

    def split(self, program, name):
        stripped, debug = copy_of(program, name), FOLDER / (name + ".dbg")
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", stripped)
        return stripped, debug

    def test_by_debuglink_with_and_without_a_build_id(self):
        for name, flags in ("with/p", []), ("without/p", ["-Wl,--build-id=none"]):
            stripped, debug = self.split(known(*flags), name)
            path = record(stripped)
            self.assert_named(path)
            (debug.parent / ".debug").mkdir()
            moved = debug.rename(debug.parent / ".debug" / debug.name)
            self.assert_named(path)
            run("objcopy", "--only-keep-debug", known("-DPASSES=2000", *flags), moved)
            self.assertEqual(list(costs(path)), ["[p]"])

    def test_by_build_id(self):
        stripped, debug = self.split(known("-Wl,--build-id=0xab01020304050607"), "by-id/p")
        (FOLDER / "store/.build-id/ab").mkdir(parents=True)
        stored = debug.rename(FOLDER / "store/.build-id/ab/01020304050607.debug")
        self.assertEqual(list(costs(record(stripped))), ["[p]"])
        self.assert_named(record(stripped), "--symbols", "store")
        self.assert_named(record(stripped), "--symbols", stored)

    def test_a_changed_binary_is_noticed(self):
        for flags, cause in ([], "build id"), (["-Wl,--build-id=none"], "size or date"):
            program = copy_of(known(*flags), f"changes{len(flags)}/p")
            path = record(program)
            kept = copy_of(program, f"kept{len(flags)}/p")
            shutil.copy(known("-DPASSES=2000", *flags), program)
            os.utime(program, (1, 1))
            self.assertIn(f"has changed since the recording (its {cause} differs)",
                          report(path).stdout)
            self.assertEqual(list(costs(path)), ["[p]"])
            self.assertIn("has changed", report(path, "--format", "folded").stderr)
            self.assert_refuses([path, "--format", "bolt"], "has changed")
            self.assert_named(path, "--symbols", kept.parent)
            program.unlink()
            self.assertIn("No such file", report(path).stdout)

    def test_a_stripped_binary_keeps_its_functions_apart(self):
        program = build("skewed.c")
        stripped = copy_of(program, "bare")
        run("strip", stripped)
        named, bare, at = costs(record(program)), costs(record(stripped)), addresses_in(program)
        for name in "choose", "common", "rare", "main":
            self.assertEqual(bare[f"bare+{at[name]:#x}"], named[name])
        text = report(record(stripped), "--annotate", f"bare+{at['rare']:#x}").stdout
        self.assertRegex(text, r"(?s)1,000 +0x\w+ +ret.*build it with -g")

    def test_stripped_code_is_pointed_out_with_the_way_to_names(self):
        stripped, debug = self.split(known("-Wl,--build-id=0xcd01020304050607"), "hinted/p")
        (FOLDER / "home/.cache/debuginfod_client/cd01020304050607").mkdir(parents=True)
        cached = debug.rename(FOLDER / "home/.cache/debuginfod_client/cd01020304050607/debuginfo")
        text = report(record(stripped), "--lines").stdout
        for words in ["is stripped: p (100% of the cost)", f"debuginfod-find debuginfo {stripped}",
                      "no line numbers (100% of the cost)"]:
            self.assertIn(words, text)
        for variables in {"HOME": FOLDER / "home"}, {"DEBUGINFOD_CACHE_PATH": cached.parents[1]}:
            text = report(record(stripped), "--lines", env=variables, inherit=False).stdout
            self.assertRegex(text, r"known\.S:\d+ +looper")
            self.assertNotIn("Note", text)

    def test_addresses_are_not_matched_between_two_stripped_builds(self):
        paths, sums = [], []
        for flags in [], ["-O2"]:
            stripped = copy_of(build("skewed.c", *flags), f"build{len(flags)}/p")
            run("strip", stripped)
            paths.append(record(stripped))
            sums.append(sum(cost for name, cost in costs(paths[-1]).items()
                            if name.startswith(("p+0x", "[p]"))))
        rows = by_name(document("--diff", *paths)["differences"])
        self.assertEqual([rows["[p]"]["old"], rows["[p]"]["new"]], sums)
        self.assertEqual([name for name in rows if name.startswith("p+")], [])
        self.assertNotIn("two builds", report("--diff", paths[0], paths[0]).stdout)


class Names(ReportCase):
    def test_plt_stubs_of_each_kind(self):
        for flags in [], ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"], ["-no-pie", "-fno-pie"]:
            stub = by_name(document(record(build("skewed.c", *flags), "-e", "taken-branches"))
                           ["functions"])["getppid@plt"]
            self.assertEqual(stub["calls"], 100, flags)

    def test_a_bare_label_starts_a_function_unless_a_sized_one_holds_it(self):
        text = (PROGRAMS / "known.S").read_text()
        for old, new in [("END(tail_b)", ""), (".globl tail_c", ""), ("2:\t", "2: inner:\t"),
                         ("jmp tail_c", "tail_b.last: jmp tail_c")]:
            self.assertIn(old, text)
            text = text.replace(old, new)
        (FOLDER / "labels.S").write_text(text)
        self.assertEqual(costs(record(build(str(FOLDER / "labels.S")))),
                         {name: own for name, (own, _, _) in KNOWN.items()})

    def test_a_jit_names_its_code(self):
        result = run(TARE, "record", "--backend", "soft", "-g", "-o", "jit.rec", build("jit.c"))
        Path(result.stdout.strip()).unlink()
        self.assertEqual(costs("jit.rec", "--module", "[jit]"), {"JS:*hot loop.js:1": 2002})

    def check_inlining(self, program):
        path = record(program, "-g")
        whole, apart = costs(path), costs(path, "--inline")
        self.assertNotIn("stir", whole)
        self.assertEqual(apart["stir"] + apart.get("mix", 0) + apart["common"], whole["common"])
        self.assertEqual((apart["stir"] % 9000, apart["common"]), (0, 9000))
        self.assertTrue(any(stack.endswith(";choose;common;mix_[i];stir_[i]")
                            for stack in folded(path, "--inline")))
        [common] = document(path, "--annotate", "common")["functions"]
        lines = {(Path(line["file"]).name, line["line"]): line for line in common["lines"]}
        stirred = lines["mix.h", line_of("mix.h", "stirred")]
        self.assertEqual((stirred["self"], stirred["inlined"]), (apart["stir"], "stir"))
        self.assertEqual(column(lines["skewed.c", line_of("skewed.c", "mixed")]["calls"], "total"),
                         {"mix": apart["stir"]})

    def test_inlined_frames(self):
        for flags in [], ["-gdwarf-4"], ["-gsplit-dwarf"]:
            with self.subTest(flags=flags):
                self.check_inlining(build("skewed.c", *flags))

    def test_inlined_frames_from_clang(self):
        self.check_inlining(build("skewed.c", name="by-clang", compiler=need("clang")))


class Sources(ReportCase):
    def test_moved_newer_and_from_windows(self):
        source = FOLDER / "old/src/known.S"
        source.parent.mkdir(parents=True)
        shutil.copy(PROGRAMS / "known.S", source)
        path = record(build(str(source), name="moved"))
        expected = report(path, "--annotate", "looper").stdout
        source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
        os.utime(source, (1, 1))
        (FOLDER / "old").rename(FOLDER / "new")
        self.assertIn("give --source", report(path, "--annotate", "looper").stdout)
        self.assertEqual(report(path, "--annotate", "looper", "--source", "new").stdout, expected)
        os.utime(FOLDER / "new/src/known.S", (2**32, 2**32))
        self.assertIn("is newer than",
                      report(path, "--annotate", "looper", "--source", "new").stdout)
        self.assertEqual(costs(path)["leaf"], KNOWN["leaf"][0])
        text = (PROGRAMS / "known.S").read_text() + "// café"
        for encoding in "latin-1", "utf-16":
            (FOLDER / "new/src/known.S").write_text(text, encoding=encoding)
            os.utime(FOLDER / "new/src/known.S", (1, 1))
            self.assertEqual(report(path, "--annotate", "looper", "--source", "new").stdout,
                             expected)
