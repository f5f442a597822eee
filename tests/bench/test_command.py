"""`tare bench`. Counts are checked exactly; times only where no noise could change the answer."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from bench.benching import BODIES, QUICK, BenchCase, body
from support import TARE, by_name, medians, on_stand_in, on_terminal, rows_of, run, tare, works

GOOGLE_COMPARE = Path("/usr/share/benchmark/compare.py")


class Functions(BenchCase):
    def test_one_row_has_time_cycles_counts_and_misses(self):
        report = self.report("bench", body("chain"), body("empty"))
        self.assertEqual((report["format"], report["version"]), ("tare-bench", 1))
        chain, empty = medians(report).values()
        self.assertEqual((chain["instructions"], chain["branches"]), (3001, 1000))
        self.assertEqual([event["quality"] for event in chain["events"]],
                         ["estimated", "exact", "exact", "simulated", "simulated"])
        self.assertAlmostEqual(chain["ipc"], 3001 / chain["cycles"])
        # Soft has no cycles, so what is made from them is an estimate too.
        self.assertRegex(tare("bench", *QUICK, body("chain")).stdout, r" 3,001 +~\d")
        spread = chain["statistics"]
        self.assertTrue(0 < spread["min"] <= chain["real_time"] <= spread["max"])
        self.assertEqual(sum(chain["histogram"]), spread["samples"])
        self.assertEqual((empty["instructions"], empty["status"]), (0, "optimised away"))

    def test_what_is_not_counted_is_null(self):
        row = self.median("-e", "none", body("chain"))
        self.assertEqual((row["instructions"], row["instructions_quality"]), (None, "invalid"))

    def test_events_that_do_not_fit_at_once_get_passes_of_their_own(self):
        events = ["branches", "branch-misses", "cache-references", "cache-misses", "r1", "r2"]
        result = tare("bench", "--format", "json", "--budget", "1ms", "-e", ",".join(events),
                      body("empty"), **on_stand_in("rdpmc-off"))
        found = by_name(medians(json.loads(result.stdout))["empty"]["events"])
        self.assertEqual({name: (event["quality"], event["backend"])
                          for name, event in found.items()},
                         dict.fromkeys(["cycles", "instructions", *events], ("measured", "perf")))

    def test_names_of_cxx_and_static_functions(self):
        for name in ["plain_cxx", "_Z9plain_cxxv", "plain_cxx()", "not_exported",
                     "outer_space::inner_space::nested"]:
            self.assertEqual(self.median(body(name))["run_name"], name)

    def test_paths_without_a_slash_or_with_a_colon(self):
        for name in ["here.so", "a:b.so"]:
            shutil.copy(BODIES, self.folder / name)
        report = self.report("bench", "here.so:chain", "a:b.so:chain", "libc.so.6:getpid",
                             cwd=self.folder)
        self.assertEqual(list(medians(report)), ["here.so:chain", "a:b.so:chain", "getpid"])

    def test_a_library_keeps_its_own_zlib_though_tare_uses_the_systems(self):
        system = run("cc", "-print-file-name=libz.so.1").stdout.strip()
        own = shutil.copy(system, self.folder)
        source = self.write("user.c", f"""
            #include <dlfcn.h>
            #include <stdlib.h>
            #include <string.h>
            #include <zlib.h>
            void f(void) {{
                Dl_info zlib;
                if (!dladdr(zlibVersion(), &zlib) || strcmp(zlib.dli_fname, "{own}")) abort();
            }}""")
        run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", self.folder / "user.so", "-lz",
            f"-Wl,-rpath,{self.folder}")
        self.assertEqual(self.median(f"{self.folder}/user.so:f")["run_name"], "f")

    def test_bodies_that_print_fork_sleep_throw_or_start_slowly(self):
        names = ["prints", "forks_and_waits", "forks_and_returns", "sleeps", "slow_at_first",
                 "clobbers_floats", "throws_and_catches"]
        rows = medians(self.report("bench", *map(body, names)))
        self.assertEqual(list(rows), names)
        self.assertGreater(rows["sleeps"]["real_time"], 1.9e6)
        self.assertLess(rows["slow_at_first"]["real_time"], 100e6)
        self.assertIn("from the body", tare("bench", "--budget", "1ms", "--show-output",
                                            body("prints")).stderr)

    def test_set_up_runs_before_every_call_and_is_not_counted(self):
        row = self.median("--setup", "set_up", "--bytes", "8", body("needs_set_up"))
        self.assertLess(row["instructions"], 20)
        self.assertIn("bytes_per_second", row)

    def test_failures_are_reported_and_the_rest_is_kept(self):
        told = {"crashes": "SIGILL", "crashes_later": "SIGABRT", "exits": "exited with status 0",
                "clobbers_rbx": "changes rbx"}
        report = self.report("bench", *map(body, told), body("chain"), status=1)
        self.assertEqual(list(medians(report)), ["chain"])
        for name, cause in told.items():
            self.assertIn(cause, by_name(report["failures"])[name]["error_message"])
        report = self.report("bench", "--timeout", "50ms", body("hangs"), status=1)
        self.assertIn("hung", report["failures"][0]["error_message"])

    def test_ctrl_c_keeps_what_was_measured(self):
        marker = self.folder / "marker"
        with subprocess.Popen([TARE, "bench", "--format", "json", "--budget", "100s",
                               "--warm-up", "0", body("announces_itself"), body("chain")],
                              env={**os.environ, "MARKER": marker}, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: signal.signal(signal.SIGINT,
                                                               signal.SIG_DFL)) as process:
            while not marker.exists() and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            (row,) = medians(json.load(process.stdout)).values()
        self.assertEqual((process.returncode, row["interrupted"]), (130, True))
        self.assertGreater(row["real_time"], 29e6)

    def test_every_method_gets_a_row_and_the_best_is_named(self):
        report = self.report("bench", "--method", "all", body("chain"))
        methods = [method for method in report["context"]["methods"] if method["available"]]
        self.assertEqual(list(medians(report)), [f"chain/method:{m['name']}" for m in methods])
        self.assertLessEqual({"cpuid", "lfence", "mfence", "os"}, set(by_name(methods)))
        costs = {m["name"]: m["overhead_ns"] + m["jitter_ns"] for m in methods
                 if m["stable"] and m["name"] != "cycles"} or {"os": 0}
        self.assertAlmostEqual(costs[report["context"]["best_method"]], min(costs.values()))
        self.assertRegex(tare("bench", "--method", "all").stdout, "fastest stable|No method")

    def test_an_estimate_does_not_spend_the_budget(self):
        report = self.report("bench", "--estimate", "--budget", "1000s", body("chain"))
        self.assertTrue(1000 <= report["estimated_seconds"] <= 1250)

    def test_bad_input(self):
        cut = self.write("cut.so", BODIES.read_bytes()[:5000])
        for words, message in [
                ([body("chain"), body("chian")], "did you mean 'chain'"),
                ([body("puts")], "no symbol"),
                ([body("a_variable")], "is data"), ([body("f(int)")], "takes arguments"),
                (["none.so:f"], "cannot load 'none.so'"), ([f"{cut}:chain"], "load"),
                (["ls"], "put -- before"), ([], "nothing to time"), (["--"], "no program"),
                (["--method", "x", "a:b"], "method cannot be"),
                (["--budget", "-1"], "budget cannot"),
                (["-e", "nothing", "a:b"], "unknown event"),
                (["--init", "nop", "a:b"], "for --asm"),
                (["--pin", "8000", body("chain")], "cannot pin"),
                (["-o", self.folder / "no/file", body("chain")], "cannot write")]:
            self.assert_fails(["bench", *words], 2, message)


class Snippets(BenchCase):
    def test_instructions_are_those_of_one_copy(self):
        counts = {"imul rax, rax": 1, "imulq %rax, %rax": 1, "add rax, rbx; nop\nnop # 5%x": 3,
                  "mov ecx, 10; again: dec ecx; jnz again": 21, "mov r14, [r14]": 1,
                  "mov [rdi + 8], rax; add rax, [rsi]": 2, "push rax": 1, "std": 1,
                  "xor esp, esp; xor ebx, ebx; xor ebp, ebp; mov r15, 1": 4,
                  "jmp 1f; data: .quad 0; 1: mov rax, [rip + data]": 2}
        if "avx" in Path("/proc/cpuinfo").read_text().split():
            counts["vaddps ymm0, ymm0, ymm1"] = 1
        rows = medians(self.report("bench", *(f"--asm={text}" for text in counts)))
        self.assertEqual([row["instructions"] for row in rows.values()], list(counts.values()))

    def test_init_runs_first_and_is_not_counted(self):
        row = self.median("--asm", "mov rax, [rax]", "--init", "mov %rdi, %rax; mov %rax, (%rax)",
                          "-e", "loads,stores")
        self.assertEqual((row["instructions"], row["loads"], row["stores"]), (1, 1, 0))

    def test_a_crash_or_a_hang_is_reported(self):
        for text, cause in [("mov rax, [rax]", "SIGSEGV"), ("div rbx", "SIGFPE"),
                            ("jmp .", "hung")]:
            limit = "50ms" if cause == "hung" else "60s"
            report = self.report("bench", "--timeout", limit, "--asm", text, status=1)
            self.assertIn(cause, report["failures"][0]["error_message"])

    def test_assembler_errors(self):
        for words, message in [(["nop\nfrob rax"], "line 2: no such instruction"),
                               (["add rax, rxb"], "'rxb' is neither"), ([""], "no instructions"),
                               (["nop", "--init", "frob"], "error in --init"),
                               (["a: mov rax, [a]"], "absolute address"),
                               ([".fill 2000000"], "too long"),
                               (["add rax, 1", "--syntax", "att"], "assembler error")]:
            self.assert_fails(["bench", "--asm", *words], 2, message)
        self.assert_fails(["bench", "--asm", "nop"], 2, "install binutils", env={"AS": "/no/as"})


class Programs(BenchCase):
    def test_a_program_is_timed_and_counted(self):
        row = self.median("--", "sh", "-c", "echo noise; sleep 0.02")
        self.assertEqual(row["run_name"], "sh -c echo noise; sleep 0.02")
        self.assertGreater(row["real_time"], 20e6)
        self.assertGreater(row["instructions"], 10000)

    def test_it_exits_as_a_failing_program_did(self):
        self.assertEqual(self.report("bench", "--", "sh", "-c", "exit 3", status=3)["benchmarks"],
                         [])
        self.report("bench", "--", "sh", "-c", "kill -KILL $$", status=137)
        self.median("--ignore-failure", "--", "false")
        self.assert_fails(["bench", "--", "no-such-program"], 127, "not found")


class Formats(BenchCase):
    def test_a_name_stays_text(self):
        name = '=a|b,"c"\033'
        shown = {kind: tare("bench", *QUICK, "--name", name, "--format", kind, body("chain")).stdout
                 for kind in ["text", "csv", "markdown"]}
        (row,) = rows_of(shown["csv"])
        self.assertEqual((row["name"], row["instructions"]), ("'" + name, "3001"))
        self.assertRegex(shown["text"], r'\n=a\|b,"c"\\x1b .* 3,001 .*█')
        self.assertIn('\n| =a\\|b,"c"\\\\x1b |', shown["markdown"])

    def test_a_bar_is_drawn_only_on_a_terminal(self):
        words = ["bench", "--budget", "300ms", "-e", "none", body("chain")]
        self.assertRegex(on_terminal(*words), r"\r\[[# ]{20}\] +\d+% .* left  chain")
        self.assertEqual(tare(*words).stderr, "")

    def test_googles_compare_reads_the_json(self):
        python = "/usr/bin/python3"
        if not GOOGLE_COMPARE.exists() or not works(python, "-c", "import scipy"):
            self.skipTest("it needs libbenchmark-tools and python3-scipy")
        paths = [self.folder / "old.json", self.folder / "new.json"]
        for path in paths:
            tare("bench", *QUICK, "-o", path, body("chain"), body("empty"), body("crashes"))
        result = run(python, "-B", GOOGLE_COMPARE, "--no-color", "benchmarks", *paths)
        self.assertRegex(result.stdout, r"chain_pvalue[^$]*chain_median +[-+]\d")


class Conventions(BenchCase):
    def test_a_program_without_its_dashes_is_named_as_the_mistake(self):
        self.assert_fails(["bench", "gzip", "-k", "file"], 2, "put -- before a program")

    def test_a_dash_is_standard_output(self):
        result = tare("bench", *QUICK, "--format", "json", "-o", "-", "--", "true", cwd=self.folder)
        self.assertEqual(list(medians(json.loads(result.stdout))), ["true"])
        self.assertEqual(list(self.folder.iterdir()), [])
