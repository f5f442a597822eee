"""`tare compare`. The files in saved/ are as released versions wrote them, and must always open."""

import json
import math
import re

from bench.benching import QUICK, BenchCase, body
from support import TESTS, by_name, medians, rows_of, run, tare

SAVED = TESTS / "results/saved"
SPIN = 'for (long n = %s, x = 3; n--;) __asm__ volatile("imul %%0, %%0" : "+r"(x));'


def google(**times):
    """A file with a benchmark for each keyword, repeated for each of its times."""
    return {"context": {}, "benchmarks": [
        {"name": name, "run_name": name, "run_type": "iteration", "real_time": time,
         "cpu_time": time, "time_unit": "ns"} for name, runs in times.items() for time in runs]}


def counted(name, *runs):
    """A file with one benchmark, repeated for each pair of a time and a counter's value."""
    result = google(work=[time for time, _ in runs])
    for entry, (_, value) in zip(result["benchmarks"], runs):
        entry[name] = value
    return result


def stat(backend="soft", **values):
    return {"format": "tare-stat", "version": 1, "backend": backend, "events": [
        {"name": name, "value": value, "quality": "invalid" if value is None else "exact"}
        for name, value in values.items()]}


def stored(name):
    return json.loads((SAVED / name).read_text())


def verdicts(report):
    return {entry["name"]: entry["verdict"] for entry in report["comparisons"]}


class Comparing(BenchCase):
    def compare(self, old, new, *words, status=0):
        paths = [self.write(name,
                            side if isinstance(side, bytes) else json.dumps(side).encode())
                 for name, side in [("old", old), ("new", new)]]
        return self.report("compare", *words, *paths, status=status)


class Saved(Comparing):
    def test_stored_files_open_and_are_the_same_as_themselves(self):
        for name, expected in [
                ("bench-1.json", {"chain": "same", "empty": "same", "crashes": "inconclusive"}),
                ("stat-1.json", {"instructions": "same", "branches": "same"}),
                ("google.json", {"repeated/repeats:3": "same", "in_us": "same",
                                 "broken": "inconclusive", "sized/8": "same", "sized/64": "same"})]:
            self.assertEqual(verdicts(self.report("compare", SAVED / name, SAVED / name)), expected)

    def test_the_ratio_is_new_over_old_and_a_regression_exits_1(self):
        old, new = stored("bench-1.json"), stored("bench-1.json")
        medians(new)["chain"]["real_time"] *= 3
        entry = self.compare(old, new, status=1)["comparisons"][0]
        self.assertEqual(entry["verdict"], "slower")
        self.assertAlmostEqual(entry["ratio"], 3)
        self.assertTrue(1 < entry["low"] < 3 < entry["high"])
        self.assertEqual(verdicts(self.compare(new, old))["chain"], "faster")
        self.assertNotEqual(verdicts(self.compare(old, new, "--threshold", "250%"))["chain"],
                            "slower")
        self.assertEqual(verdicts(self.compare(old, new, "-e", "instructions"))["chain"], "same")

    def test_a_busier_core_alone_gives_no_verdict(self):
        old, new = stored("bench-1.json"), stored("bench-1.json")
        for key in ["real_time", "probe_cycles"]:
            medians(new)["chain"][key] *= 1.8
        self.assertEqual(verdicts(self.compare(old, new))["chain"], "inconclusive")
        medians(new)["chain"]["instructions"] *= 1.8
        self.compare(old, new, status=1)

    def test_noise_and_the_floor_hold_verdicts_back(self):
        old = google(tight=[100] * 9, placed=[100] * 9, noisy=range(60, 150, 10), lone=[100],
                     doubled=[100], near=[100])
        new = google(tight=[107] * 9, placed=[103.4] * 9, noisy=range(70, 160, 10), lone=[107],
                     doubled=[200], near=[100.5])
        self.assertEqual(verdicts(self.compare(old, new, "--threshold", "1", status=1)), {
            "tight": "slower", "placed": "inconclusive", "noisy": "inconclusive",
            "lone": "inconclusive", "doubled": "slower", "near": "same"})

    def test_units_aggregates_skips_nan_and_zero(self):
        old = google(unit=[2e6], summed=[10] * 5, skipped=[1], nan=[1], zero=[0], zeros=[0])
        new = google(unit=[2], skipped=[0], nan=[math.nan], zero=[5], zeros=[0])
        new["benchmarks"][0].update(time_unit="ms", counter=-math.inf, label='a \\" NaN')
        new["benchmarks"][1].update(skipped=True, skip_message="no GPU")
        new["benchmarks"] += [{"name": f"summed_{name}", "run_name": "summed", "repetitions": 5,
                               "run_type": "aggregate", "aggregate_name": name, "real_time": time}
                              for name, time in [("mean", 6), ("median", 5), ("stddev", 0.1)]]
        found = by_name(self.compare(old, new)["comparisons"])
        self.assertEqual({name: (entry["verdict"], entry["ratio"])
                          for name, entry in found.items()}, {
            "unit": ("same", 1), "summed": ("faster", 0.5), "skipped": ("inconclusive", None),
            "nan": ("inconclusive", None), "zero": ("inconclusive", None), "zeros": ("same", 1)})
        self.assertIn("no GPU", found["skipped"]["note"])

    def test_exact_counts_have_no_floor(self):
        old = stat(instructions=10**6, branches=0, loads=None, stores=8)
        new = stat(instructions=10**6 + 1, branches=1, loads=5, stores=4)
        self.assertEqual(verdicts(self.compare(old, new, status=1)), {
            "instructions": "same", "branches": "slower", "loads": "inconclusive",
            "stores": "faster"})
        self.compare(old, new, "-e", "instructions")
        self.compare(old, new, "-e", "instructions", "--threshold", "0", status=1)
        self.compare(old, new, "-e", "loads", status=2)

    def test_regions_go_by_name(self):
        old, new = ({**stat(), "regions": [{"name": "draw", **stat(loads=loads)}]}
                    for loads in (4, 6))
        self.assertEqual(verdicts(self.compare(old, new, status=1)), {"draw/loads": "slower"})

    def test_missing_benchmarks_and_other_origins_are_reported(self):
        report = self.compare(google(a=[1], gone=[1]), google(a=[1], added=[1]))
        self.assertEqual(report["missing"], [{"name": "gone", "missing_from": "new"},
                                             {"name": "added", "missing_from": "old"}])
        self.assertEqual(report["warnings"], [])
        paths = [self.folder / "old", self.folder / "new"]
        self.assertIn("gone: Missing from the new", tare("compare", *paths).stdout)
        self.assertIn("- gone: Missing", tare("compare", "--format", "markdown", *paths).stdout)
        self.assertEqual([row["name"] for row in rows_of(tare("compare", "--format=csv",
                                                              *paths).stdout)],
                         ["a", "gone", "added"])
        other = stored("bench-1.json")
        other["context"]["cpu"] = "Another"
        self.assertIn("different CPUs", self.compare(stored("bench-1.json"), other)["warnings"][0])
        self.assertIn("different backends",
                      self.compare(stat(a=1), stat("perf", a=1))["warnings"][0])

    def test_runs_that_were_fixed_differently_get_a_warning(self):
        fixed = {**stat(a=1), "reproducible": True, "cpu_level": "x86-64-v3"}
        free = {**stat(a=1), "reproducible": False, "cpu_level": "host"}
        self.assertRegex(" ".join(self.compare(fixed, free)["warnings"]),
                         "CPU levels.*--reproducible")
        self.assertEqual(self.compare(fixed, stat(a=1))["warnings"], [])

    def test_files_as_editors_and_powershell_save_them(self):
        clean = google(**{"größe 😀": [1]})
        text = json.dumps(clean, indent=1, ensure_ascii=False).replace("\n", "\r\n")
        for encoding in ["utf-8", "utf-16-be", "utf-16-le"]:
            self.assertEqual(verdicts(self.compare(clean, ("\ufeff" + text).encode(encoding))),
                             {"größe 😀": "same"})

    def test_only_compare_takes_a_file_that_leaves_out_a_quality_or_calls(self):
        plain = stat(x=3)
        del plain["events"][0]["quality"]
        uncalled = {**stat(), "regions": [{"name": "draw", **stat(x=3)}]}
        for file, message in (plain, "needs a name, a quality"), (uncalled, "'draw' has no number"):
            self.assertEqual(set(verdicts(self.compare(file, file)).values()), {"same"})
            self.assert_fails(["report", self.write("file", json.dumps(file).encode())], 2, message)

    def test_a_bad_format_is_answered_with_the_good_ones(self):
        for command in "bench", "compare":
            self.assert_fails([command, "--format", "xml"], 2, "text, json, csv or markdown")

    def test_a_count_is_a_whole_number_or_absent(self):
        good = self.write("good", json.dumps(stat(x=3)).encode())
        for change in [{"value": "3"}, {"value": 2.5}, {"quality": "fine"}, {"name": 7}]:
            bad = stat(x=3)
            bad["events"][0].update(change)
            self.assert_fails(["compare", good, self.write("bad", json.dumps(bad).encode())],
                              2, "is damaged")
        old, new = stat(x=10**17, y=1), stat(x=1e17, y=1)
        del new["events"][1]["value"]
        self.assertEqual([(entry["new"], entry["verdict"])
                          for entry in self.compare(old, new)["comparisons"]],
                         [(1e17, "same"), (None, "inconclusive")])

    def test_bad_input(self):
        good = SAVED / "bench-1.json"
        for content, message in [
                (good.read_bytes()[:900], "truncated"), (b"", "empty"),
                (b"name,time\n", "not a JSON"),
                ("{}".encode("utf-16-be"), "no byte order mark"), (b'{"\xf6": 1}', "code page"),
                (b'{"a": 1}', "not a result"), (b'{"format": "tare-list"}', "not a result"),
                (b'{"a" 1} ', "not valid JSON"), (b'{"a":' * 10**5, "not valid JSON"),
                (b'{"format": "tare-bench", "version": 2}', "newer"),
                (b'{"format": "tare-stat", "version": 2}', "newer"),
                (b'{"format": "tare-bench", "version": 1}', "no list"),
                (b'{"benchmarks": [3]}', "no name"),
                (json.dumps(stat()).encode(), "two of a kind")]:
            self.assert_fails(["compare", good, self.write("bad", content)], 2, message)
        for words, message in [([good], "OLD and NEW"), ([good, "absent"], "cannot open"),
                               ([good, self.folder], "cannot read"), ([good] * 3, "too many"),
                               (["--threshold", "-1"], "cannot be"),
                               ([body("chain"), body("absent")], "no symbol")]:
            self.assert_fails(["compare", *words], 2, message)


class Verdicts(Comparing):
    def entry(self, old, new, *words, status=0):
        (entry,) = self.compare(old, new, *words, status=status)["comparisons"]
        return entry

    def test_an_estimate_of_unknown_error_gives_no_verdict(self):
        estimate = stat(branches=1)
        estimate["events"][0].update(quality="estimated", reason="some ran unseen")
        for old, new in [(stat(branches=1002), estimate), (estimate, stat(branches=1002)),
                         (estimate, estimate)]:
            entry = self.entry(old, new, "--strict", status=1)
            self.assertEqual((entry["verdict"], entry["old_quality"], entry["new_quality"]), (
                "inconclusive", old["events"][0]["quality"], new["events"][0]["quality"]))
            self.assertIn("some ran unseen", entry["note"])
        paths = [self.folder / "old", self.folder / "new"]
        self.assertRegex(tare("compare", *paths).stdout, "~1 +~1 ")
        self.assertEqual(rows_of(tare("compare", "--format=csv", *paths).stdout)[0]["new_quality"],
                         "estimated")

    def test_of_a_benchmarks_estimates_only_those_with_a_known_noise_do(self):
        def result(scale, **instructions):
            saved = stored("bench-1.json")
            chain = medians(saved)["chain"]
            for key in "cycles", "instructions", "ipc":
                chain[key] *= scale
            by_name(chain["events"])["instructions"].update(instructions)
            return saved
        for metric, instructions, verdict in [
                ("cycles", {}, "faster"), ("ipc", {}, "slower"),
                ("instructions", {"quality": "estimated",
                                  "reason": "a mean, since the calls differ"}, "faster"),
                ("instructions", {"quality": "estimated"}, "inconclusive"),
                ("ipc", {"quality": "estimated"}, "inconclusive")]:
            report = self.compare(result(1), result(0.5, **instructions), "-e", metric,
                                  status=(0, 1))
            self.assertEqual(verdicts(report)["chain"], verdict, metric)

    def test_more_of_a_rate_is_better(self):
        for name in ["bytes_per_second", "items_per_second", "rows/s", "RowsPerSec", "GFLOPS",
                     "frames_per_ms", "Hz"]:
            full, half = (counted(name, (100, value)) for value in (2e9, 1e9))
            entry = self.entry(full, half, "-e", name, status=1)
            self.assertEqual((entry["verdict"], entry["ratio"], entry["higher_is_better"]),
                             ("slower", 0.5, True))
            self.assertEqual(self.entry(half, full, "-e", name)["verdict"], "faster")

    def test_less_of_any_other_counter_is_better_unless_the_user_says(self):
        for name in ["allocations", "miss_rate", "iterated", "INSTRUCTIONS"]:
            old, new = (counted(name, (100, value)) for value in (20, 10))
            self.assertEqual(self.entry(old, new, "-e", name)["verdict"], "faster")
            self.entry(old, new, "-e", name, "--higher-is-better", f"other,{name}", status=1)
        old, new = (counted("page_rate", (100, value)) for value in (20, 10))
        self.entry(old, new, "-e", "page_rate", "--higher-is-better", "none")

    def test_a_counter_that_roughly_mirrors_the_time_never_passes(self):
        quick, slow = counted("rows", (100, 1000)), counted("rows", (200, 510))
        self.entry(quick, slow, "-e", "rows", status=1)
        self.entry(slow, quick, "-e", "rows", status=1)

    def test_a_counter_that_was_divided_by_the_time_is_a_rate_whatever_its_name(self):
        def rate(work, *times):
            return counted("rows", *((time, work * 1e9 / time) for time in times))
        self.entry(rate(7, 100), rate(7, 200), "-e", "rows", status=1)
        self.entry(rate(7, 100, 101, 102), rate(3, 100, 101, 102), "-e", "rows", status=1)
        old, new = (counted("rate", (time, time / 7e9)) for time in (100, 200))
        self.entry(old, new, "-e", "rate", status=1)
        self.assertIn(" 1.43e-08 ", tare("compare", "-e", "rate", self.folder / "old",
                                         self.folder / "new").stdout)

    def test_real_time_gives_no_verdict_that_the_cpu_time_does_not_bear_out(self):
        for name, old, new, verdict in [
                ("spin", (460, 320), (1270, 320), "inconclusive"),
                ("spin", (1270, 320), (320, 320), "inconclusive"),
                ("spin", (640, 320), (640, 640), "inconclusive"),
                ("spin", (320, 320), (1270, 480), "slower"),
                ("sleep", (1000, 5), (2000, 5), "slower"),
                ("pool/real_time", (460, 320), (1270, 320), "slower")]:
            sides = [google(**{name: [real]}) for real, _ in (old, new)]
            for side, (_, cpu) in zip(sides, (old, new)):
                side["benchmarks"][0]["cpu_time"] = cpu
            entry = self.entry(*sides, status=int(verdict == "slower"))
            self.assertEqual(entry["verdict"], verdict, (old, new))
            self.assertEqual("CPU time" in (entry["note"] or ""), verdict == "inconclusive")

    def test_hyperfines_results(self):
        def result(seconds, cpu, code=0):
            return {"results": [{"command": "./a", "median": seconds, "user": cpu * 0.75,
                                 "system": cpu * 0.25, "exit_codes": [0, 0, code],
                                 "times": [seconds * 0.99, seconds, seconds * 1.01]}]}
        old = result(0.125, 0.125)
        entry = self.entry(old, result(0.25, 0.25), status=1)
        self.assertEqual((entry["name"], entry["old"], entry["new"]), ("./a", 125e6, 250e6))
        self.assertEqual(self.entry(old, result(0.5, 0.125), "-e", "cpu-time")["new"], 125e6)
        for new in [result(0.5, 0.125), result(0.01, 0.01, 1), result(0.01, 0.01, None)]:
            self.assertEqual(self.entry(old, new)["verdict"], "inconclusive")

    def test_a_program_that_failed_before_has_not_become_slower(self):
        self.assertEqual(self.entry({**stat(x=3), "signal": 11}, stat(x=10))["verdict"],
                         "inconclusive")


class Gates(BenchCase):
    def save(self, **folders):
        """Makes a folder for each keyword, from a map of file names to results."""
        for folder, files in folders.items():
            (self.folder / folder).mkdir()
            for name, result in files.items():
                (self.folder / folder / name).write_text(json.dumps(result))
        return [self.folder / folder for folder in folders]

    def test_folders_are_paired_by_file_name(self):
        def regions(loads, calls):
            return {**stat(), "regions": [{"name": "draw", "calls": calls, **stat(loads=loads)}]}
        sides = self.save(
            old={"a.json": stat(instructions=100), "gone.json": stat(), "r.JSON": regions(4, 1),
                 "z.json": stat(instructions=7), "notes.txt": 1, ".hidden.json": 1},
            new={"a.json": stat(instructions=150), "new.json": stat(), "r.JSON": regions(2, 3),
                 "z.json": stat(instructions=7)})
        report = self.report("compare", *sides, status=1)
        self.assertEqual([(entry["name"], entry["benchmark"], entry["ratio"])
                          for entry in report["comparisons"]],
                         [("a/instructions", "a", 1.5), ("r/draw/loads", "r/draw", 0.5),
                          ("z/instructions", "z", 1)])
        self.assertIn("from 1 to 3", report["comparisons"][1]["note"])
        self.assertEqual(report["missing"], [{"name": "gone", "missing_from": "new"},
                                             {"name": "new", "missing_from": "old"}])

    def test_a_bad_or_empty_folder_passes_no_gate(self):
        good, bad, empty = self.save(good={"a.json": stat(x=1), "b.json": stat(x=1)},
                                     bad={"a.json": stat(x=1), "b.json": {}}, empty={})
        self.assert_fails(["compare", good, bad], 2, "b.json' is not a result")
        self.assert_fails(["compare", good, empty], 2, "has no *.json file")
        self.assert_fails(["compare", good, good / "a.json"], 2, "two folders or two files")

    def test_strict_fails_on_what_was_not_shown_to_be_good(self):
        whole = {"a.json": stat(x=10), "b.json": stat(x=10)}
        old, grown, *others = self.save(
            old=whole, grown={**whole, "c.json": stat(x=1)}, shrunk={"a.json": stat(x=10)},
            uncounted={**whole, "b.json": stat(x=None)},
            crashed={**whole, "b.json": {**stat(x=3), "signal": 11}})
        self.report("compare", "--strict", old, grown)
        for new in others:
            self.assertNotIn("faster", verdicts(self.report("compare", old, new)).values())
            self.report("compare", "--strict", old, new, status=1)

    def test_markdown_leads_with_the_regressions_and_folds_the_rest(self):
        steady = {f"steady{i}": [5] for i in range(20)}
        sides = self.save(old={"f.json": google(**steady, better=[9], **{"a|<b>": [10]})},
                          new={"f.json": google(**steady, better=[3], **{"a|<b>": [25]})})
        summary = tare("compare", "--format", "markdown", *sides).stdout
        shown, folded = summary.split("<details>")
        self.assertTrue(shown.startswith("### tare: 1 slower, 1 faster, 20 same\n\n|"))
        rows = [re.split(r" *(?<!\\)\| *", line)[1:-1] for line in shown.splitlines()[4:6]]
        self.assertEqual([(row[0], row[4], row[-1]) for row in rows],
                         [(r"f/a\|\<b\>", "+150.00%", "**slower**"),
                          ("f/better", "-66.67%", "faster")])
        self.assertEqual(folded.count("steady"), 20)
        self.assertTrue(summary.endswith("</details>\n\n"))

    def test_markdown_stays_within_a_job_summarys_size(self):
        names = [f"{i}{'_' * 240}" for i in range(3000)]
        sides = self.save(old={"f.json": google(**dict.fromkeys(names, [100]))},
                          new={"f.json": google(**dict.fromkeys(names, [107]) | {"9": [1]})})
        summary = tare("compare", "--format", "markdown", *sides).stdout
        self.assertLess(len(summary.encode()), 1 << 20)
        self.assertIn("3000 inconclusive", summary)
        self.assertIn("This shows at most", summary)

    def test_a_whole_program_goes_by_its_command(self):
        (side,) = self.save(one={"a.json": {**stat(**{"loads:u": 1}), "command": ["gzip", "-k"]}})
        (entry,) = self.report("compare", "-e", "loads", *[side / "a.json"] * 2)["comparisons"]
        self.assertEqual((entry["name"], entry["benchmark"], entry["verdict"]),
                         ("loads", "gzip -k", "same"))

    def test_repeated_names_pair_up_whatever_comes_before_them(self):
        def regions(*names):
            return {"r.json": {**stat(), "regions": [{"name": name, **stat(x=1)} for name in names]}}
        report = self.report("compare", *self.save(old=regions("a", "a"), new=regions(*"baa")))
        self.assertEqual(list(verdicts(report)), ["r/a/x", "r/a/x #2"])


class Functions(BenchCase):
    def entry(self, *words, status=(0, 1)):
        return self.report("compare", *words, status=status)["comparisons"][0]

    def test_ten_times_the_work_is_slower(self):
        entry = self.entry("--budget", "100ms", body("chain"), body("chain_tenfold"), status=1)
        self.assertEqual((entry["name"], entry["verdict"]), ("chain vs chain_tenfold", "slower"))
        self.assertTrue(5 < entry["ratio"] < 20)

    def test_instructions_gate_on_a_single_pass_more(self):
        words = ["-e", "instructions", "--threshold", "0", body("chain")]
        entry = self.entry(*words, body("chain_plus_one"), status=1)
        self.assertEqual((entry["old"], entry["new"]), (3001, 3004))
        self.assertEqual(self.entry(*words, body("chain_copy"), status=0)["verdict"], "same")

    def test_a_function_against_a_saved_result(self):
        entry = self.entry("-e", "instructions", SAVED / "bench-1.json", body("chain"), status=0)
        self.assertEqual((entry["name"], entry["ratio"]), ("chain", 1))

    def test_what_a_function_calls_moves_with_it(self):
        def offsets(*words):
            result = tare("compare", *QUICK, "--budget", "100ms", "--show-output", *words,
                          body("outer"), body("chain"))
            return len(re.findall("^offset", result.stderr, re.M))
        self.assertGreaterEqual(offsets(), 4)
        self.assertEqual(offsets("--fixed-placement"), 1)

    def test_code_that_cannot_move_holds_the_floor(self):
        for name in ["calls_by_pointer", "throws_and_catches"]:
            entry = self.entry("--threshold", "100", body(name), body(name))
            self.assertEqual(entry["noise_floor"], 0.04)
            self.assertIn("other addresses", entry["note"])

    def build(self, folder, name, source, *flags):
        (self.folder / folder).mkdir(exist_ok=True)
        library = self.folder / folder / name
        run("c++", "-O2", "-shared", "-fPIC", "-o", library, "-xc++", "-", *flags, input=source)
        return library

    def assert_tenfold(self, old, new):
        entry = self.entry("--budget", "100ms", f"{old}:work", f"{new}:work", status=1)
        self.assertEqual(entry["name"], "work")
        self.assertTrue(5 < entry["ratio"] < 20, entry)
        return entry

    def test_each_build_runs_the_libraries_that_it_needs_itself(self):
        for core in ["core", "added"]:
            sides = []
            for folder, passes in [(f"old {core}", 1000), (f"new {core}", 10000)]:
                name = core if passes > 1000 else "core"
                self.build(folder, "libcore.so", f"void {name}() {{ {SPIN % passes} }}")
                sides.append(self.build(folder, "w.so", f"void {name}(); void work() {{ {name}(); }}",
                                        f"-L{self.folder / folder}", "-lcore", "-Wl,-rpath,$ORIGIN"))
            self.assert_tenfold(*sides)

    def test_each_build_has_its_own_inline_variables(self):
        source = "inline int passes = PASSES; void work() { " + SPIN % "passes" + " }"
        entry = self.assert_tenfold(self.build("old", "w.so", source, "-std=c++17", "-DPASSES=1000"),
                                    self.build("new", "w.so", source, "-std=c++17", "-DPASSES=10000"))
        self.assertLess(entry["noise_floor"], 0.04, "the code was not moved")

    def test_a_crash_is_reported(self):
        self.assert_fails(["compare", body("chain"), body("crashes")], 1, "SIGILL")
