"""Help, mistakes on the command line, colour, and `tare list`."""

import json
import os
import re

from support import ROOT, Case, by_name, on_stand_in, on_terminal, stat_json, tare


class Usage(Case):
    def test_help_goes_to_standard_output_with_examples(self):
        for words in ["--help", "-h", "help", "stat --help", "list -h", "help doctor"]:
            result = tare(*words.split())
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertIn("Examples:\n  tare ", result.stdout)

    def test_the_manual_has_every_flag(self):
        manual = (ROOT / "docs/command.md").read_text()
        for flag in re.findall(r"--[a-z][a-z0-9-]+", tare("stat", "--help").stdout):
            self.assertIn(flag, manual)

    def test_a_newcomers_guesses_lead_somewhere(self):
        self.write("here", b"#!/bin/sh\n")
        for words, status, remedy in [
                (["diff"], 2, "'compare'"), (["./a.out"], 2, "'stat --'"),
                (["stat", "A=1", "true"], 127, "'env'"), (["stat", "ls | wc"], 127, "'sh -c'"),
                (["stat", "here"], 127, "'./'")]:
            self.assert_fails(words, status, remedy, cwd=self.folder)
        self.assertEqual({tare(word).stdout for word in ["version", "-V"]},
                         {tare("--version").stdout})
        self.assertEqual(tare("help", "help").stdout, tare("help").stdout)

    def test_version_is_the_headers(self):
        version = re.search(r'TARE_VERSION "(.*)"', (ROOT / "include/tare.h").read_text())[1]
        self.assertEqual(tare("--version").stdout, f"tare {version}\n")

    def test_mistakes_exit_with_2(self):
        for words, message in [
            ("", "Usage:"),
            ("sta", "did you mean 'stat'?"),
            ("--verison", "did you mean '--version'?"),
            ("xylophone", "see 'tare --help'"),
            ("doctor --fromat json", "did you mean '--format'?"),
            ("doctor now", "one word too many"),
            ("list a b", "one word too many"),
            ("list --format csv", "give text or json"),
            ("list -o", "needs a value"),
            ("list -o /nonexistent/file", "cannot write"),
        ]:
            self.assert_fails(words.split(), 2, message)

    def test_mistakes_under_stat_exit_with_125_and_run_nothing(self):
        for words, message in [
            ("--regoins", "did you mean '--regions'?"),
            ("-Z", "see 'tare stat --help'"),
            ("--regions=yes", "takes no value"),
            ("-e", "needs a value"),
            ("--event=", "cannot be empty"),
            ("-e brnaches", "did you mean 'branches'?"),
            ("--backend hard", "auto, perf, soft, msr or clock"),
            ("--options pim", "did you mean 'pin'?"),
            ("-e time --options pin=8000", "CPU 8000"),
            ("--backend soft -e cycles", "needs a PMU"),
            ("--format xml", "text, json or csv"),
            ("-r 0", "whole number"),
            ("-r -1", "whole number"),
            ("-r 18446744073709551617", "whole number"),
            ("-I 1.5", "whole number"),
            ("--env =1", "NAME=VALUE"),
            ("--reproducible=v9", "x86-64-v1"),
            ("--sim-l1d banana", "sim-l1d"),
            ("--reproducible --backend perf", "only on the soft backend"),
            ("--cpu-level host --backend clock", "only on the soft backend"),
            ("--per-thread -e page-faults", "only on the soft backend"),
            ("--per-process -e time", "only on the soft backend"),
            ("-r 2 -I 10", "do not go together"),
            ("--regions --per-thread", "do not go together"),
            ("-x, --format json", "do not go together"),
            ("-o /nonexistent/file", "cannot write"),
            ("-o /", "cannot write"),
        ]:
            self.assert_fails(["stat", *words.split(), "--", "echo", "ran"], 125, message)
        self.assert_fails(["stat", "--"], 125, "no program")

    def test_a_files_ending_gives_the_format_unless_a_flag_does(self):
        for command, name, start in [
                ("list {}", "a.JSON", "{"), ("doctor --cpu k8 {}", "a.json", "{"),
                ("explain --cpu k8 {} 0xc0010000 0", "a.json", "{"), ("run {} true", "a.json", "{"),
                ("stat {} true", "a.json", "{"), ("stat {} true", "a.csv", "scope,"),
                ("stat --format text {} true", "a.json", "\nCounts"),
                ("stat -x; -e time {} true", "a.csv", r"\d+;ns;time"),
                ("list {}", "a.csv", "Counted")]:
            with self.subTest(command=command, name=name):
                tare(*command.format(f"-o {name}").split(), cwd=self.folder)
                self.assertRegex((self.folder / name).read_text(), "^" + start)
                (self.folder / name).unlink()

    def test_a_dash_is_standard_output(self):
        result = tare("stat", "-e", "time", "-o", "-", "true", cwd=self.folder)
        self.assertIn("Counts for", result.stdout)
        self.assertEqual((result.stderr, os.listdir(self.folder)), ("", []))

    def test_a_full_or_closed_output_is_an_error(self):
        for words, status in [("--help", 2), ("--version", 2), ("list", 2), ("doctor", 2),
                              ("stat --help", 125)]:
            with open("/dev/full", "wb") as full:
                self.assert_fails(words.split(), status, "cannot write", stdout=full)
            self.assert_fails(words.split(), status, "cannot write",
                              preexec_fn=lambda: os.close(1))

    def test_colour_is_only_for_a_terminal(self):
        for words in [["list", "calls"], ["stat", "-e", "time", "true"], ["nonsense"]]:
            self.assertIn("\033[", on_terminal(*words))
            self.assertNotIn("\033", on_terminal(*words, env={"NO_COLOR": "1"}))
            self.assertNotIn("\033", on_terminal(*words, env={"TERM": "dumb"}))
            piped = tare(*words)
            self.assertNotIn("\033", piped.stdout + piped.stderr)


class List(Case):
    def listing(self, *words, **options):
        return json.loads(tare("list", "--format=json", *words, **options).stdout)

    def test_it_says_where_each_event_is_counted(self):
        for machine, instructions, cycles in [("", ["perf", "soft"], ["perf"]),
                                              ("no-pmu", ["soft"], [])]:
            listing = self.listing(**on_stand_in(machine))
            events = by_name(listing["events"])
            self.assertEqual((listing["format"], listing["version"]), ("tare-list", 1))
            self.assertEqual(events["instructions"]["backends"], instructions)
            self.assertEqual(events["cycles"]["backends"], cycles)
            self.assertEqual(events["loads"]["backends"], ["soft"])
            self.assertEqual(events["time"]["backends"], ["clock"])
        self.assertIn("no PMU", events["cycles"]["reason"])

    def test_what_it_calls_countable_is(self):
        for event in self.listing()["events"]:
            if event["kind"] != "model" and event["backends"]:
                stat_json("-e", event["name"], "--backend", event["backends"][0], "true")

    def test_a_word_filters(self):
        self.assertIn("page-faults", tare("list", "FAULT").stdout)
        self.assertNotIn("instructions", by_name(self.listing("FAULT")["events"]))
        self.assertEqual(set(by_name(self.listing("preset")["presets"])),
                         {"@basic", "@branch", "@cache"})
        self.assertIn("did you mean 'branches'?", tare("list", "brnches").stdout)

    def test_it_has_libpfm4s_names(self):
        listing = self.listing("longest_lat", env={"LIBPFM_FORCE_PMU": "skl"})
        self.assertIn("LONGEST_LAT_CACHE:MISS", by_name(listing["events"]))

    def test_it_writes_to_a_file(self):
        self.assertEqual(tare("list", "-o", self.folder / "events").stdout, "")
        self.assertEqual((self.folder / "events").read_text(), tare("list").stdout)
