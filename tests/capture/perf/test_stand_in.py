"""The paths that need a PMU, against the scripted kernel of ring_stand_in.c."""

from capture.recorder import HELPERS, RecordCase
from recording.recording_file import (ESTIMATED, INVALID, LOST_BRANCHES, LOST_SAMPLES, MEASURED,
                                      THROTTLED)

START = ["exec 0 1 50 50", "mmap 0 2 50 50 0x1000 0x1000 0 /first"]
KERNEL = 0xFFFFFFFF81000000


def sample(time, address, cpu=0, task=(50, 50), event=0, target=0, period=1, chain=(), stack=()):
    words = [cpu, time, *task, event, address, target, period, len(chain), *chain,
             *(word for entry in stack for word in entry)]
    return "sample " + " ".join(map(str, words))


def lbr_flags(is_mispredicted, cycles, kind, speculation=0):
    """The bit-fields of struct perf_branch_entry."""
    return (1 if is_mispredicted else 2) | cycles << 4 | kind << 20 | speculation << 24


def branches(time, first, count, cpu=0, tid=50):
    """Branch n is from 0x1000 + n to 0x1800 + n."""
    return f"branches {cpu} {time} 50 {tid} {0x1000 + first} {0x1800 + first} {count}"


def traces(recording):
    """The numbers of each thread's branches, by the kernel's id."""
    return {recording.threads[thread].tid: [each.source - 0x1000 for each in taken]
            for thread, taken in recording.branches.items()}


class StandIn(RecordCase):
    def on(self, machine):
        return {"program": HELPERS / "tare_on_rings",
                "env": {"STAND_IN": machine, "RING_SCRIPT": str(self.folder / "script")}}

    def play(self, machine, lines, verb, *words, then="", status=0):
        script = self.folder / "script"
        script.write_text("".join(line + "\n" for line in START + lines))
        return self.record(verb, *words, "sh", "-c",
                           f"while [ -e '{script}' ]; do sleep 0.01; done; {then}", status=status,
                           **self.on(machine))

    def test_cycles_are_the_default_and_keep_their_periods(self):
        for machine in ["", "old-kernel", "hybrid", "lent-pmu", "no-exclusion"]:
            recording = self.play(machine, [sample(5, 0x1010, period=700),
                                            sample(6, 0x1020, cpu=1, period=900)], "record")
            self.assertEqual(recording.stdout, "type 0 config 0 frequency 4000\n")
            self.assertEqual([(each.address, each.period) for each in recording.samples],
                             [(0x1010, 700), (0x1020, 900)])
            total = recording.end.totals[0]
            self.assertEqual((recording.run.events[0].name, total.value, total.quality),
                             ("cycles", 1600, MEASURED))

    def test_several_events_share_the_rings(self):
        lines = [sample(5, 0x1010, event=1, period=1000), sample(6, 0x1020, cpu=1, period=1000),
                 sample(7, 0x1030, cpu=1, event=1, period=1000)]
        recording = self.play("", lines, "record", "-e", "cache-misses,r412e", "-c", 1000)
        self.assertEqual(recording.stdout,
                         f"type 0 config 3 period 1000\ntype 4 config {0x412e} period 1000\n")
        self.assertEqual([(each.event, each.period) for each in recording.samples],
                         [(1, 1000), (0, 1000), (1, 1000)])
        self.assertEqual([total.value for total in recording.end.totals], [1000, 2000])

    def test_chains_and_branch_stacks(self):
        stack = [(0x1100, 0x1008, lbr_flags(True, 17, 1)), (KERNEL, 0x1100, lbr_flags(False, 1, 0)),
                 (0x1200, 0x10f0, lbr_flags(False, 65535, 5))]
        lines = [sample(5, 0x1010, chain=[0x1010, 0x1205, 0x1305], stack=stack),
                 sample(6, KERNEL, chain=[0x1020, 0x1305])]
        user, kernel = self.play("lbr", lines, "record", "-g").samples
        self.assertEqual((user.flags, user.chain), (0, [0x1205, 0x1305]))
        self.assertEqual((kernel.flags, kernel.chain), (1, [0x1020, 0x1305]))
        self.assertEqual([(each.source, each.target, each.kind, each.flags, each.cycles)
                          for each in user.branches],
                         [(0x1100, 0x1008, 1, 1, 17), (0x1200, 0x10f0, 5, 2, 65535)])
        self.assertEqual(self.play("", lines, "record", "-g").samples[0].branches, [])
        self.assert_refuses(["record", "-b", "true"], "no branch stack (LBR)", **self.on(""))

    def test_wrong_path_branches_are_left_out(self):
        """The four states are: not known, wrong path, right and not speculative, right."""
        stack = [(0x1100 + state, 0x1008, lbr_flags(False, 0, 1, state)) for state in range(4)]
        (found,) = self.play("lbr", [sample(5, 0x1010, stack=stack)], "record").samples
        self.assertEqual([each.source for each in found.branches], [0x1100, 0x1102, 0x1103])

    def test_samples_are_as_precise_as_each_core_allows(self):
        for machine, words, levels in [("pebs", [], ["3", "3"]), ("pebs hybrid", [], ["3", "2"]),
                                       ("pebs", ["-e", "cycles,branches"], ["2"] * 4),
                                       ("pebs", ["-g"], []), ("", [], [])]:
            lines = self.play(machine, [], "record", *words).stdout.splitlines()
            self.assertEqual([line.split()[-1] for line in lines if "precise" in line], levels)

    def test_records_are_merged_by_time_even_a_round_late(self):
        lines = ["wait", "wait", sample(10, 0x1010, cpu=1), sample(30, 0x1010, cpu=1), "wait",
                 "fork 0 15 51 51 50 50", "mmap 0 20 50 50 0x1000 0x800 0 /second",
                 sample(40, 0x1010, task=(51, 51)), sample(41, 0x1900), "exec 1 50 51 51",
                 sample(60, 0x1010, task=(51, 51))]
        recording = self.play("", lines, "record")
        mappings = [recording.mapping_at(each, each.address) for each in recording.samples]
        self.assertEqual([each and each.path for each in mappings],
                         ["/first", "/second", "/first", "/first", None])

    def test_rings_wrap_and_every_loss_is_counted(self):
        """The ring holds about 340 of these. The last overflow has no record after it."""
        lines = []
        for burst in [300, 300, 1000, 300, 1000]:
            lines += ["wait"] + [sample(len(lines) + i + 5, 0x1000 + len(lines) + i)
                                 for i in range(burst)]
        recording = self.play("", ["throttle 0 3 50 50"] + lines, "record")
        addresses = [each.address for each in recording.samples]
        self.assertEqual(addresses, sorted(set(addresses)))
        self.assertGreater(len(addresses), 1500)
        self.assertEqual(len(addresses) + recording.lost(LOST_SAMPLES), 2900)
        self.assertEqual(recording.lost(THROTTLED), 1)
        self.assertIn(f"{2900 - len(addresses):,} lost, throttled 1 time,", recording.stderr)

    def assert_estimated(self, recording, reason):
        total = recording.end.totals[0]
        self.assertEqual(total.quality, ESTIMATED)
        self.assertIn(reason, total.reason)
        self.assertIn(f"is estimated: {total.reason}", recording.stderr)

    def test_no_total_is_measured_after_a_loss_or_a_pause(self):
        flood = [sample(5 + i, 0x1010) for i in range(1000)]
        for machine, end in [("", ["wait", sample(2000, 0x1010)]), ("", []), ("old-kernel", [])]:
            self.assert_estimated(self.play(machine, flood + end, "record"), "lost")
        self.assert_estimated(self.play("", ["throttle 0 3 50 50", flood[0]], "record"), "paused")

    def test_a_0_in_a_guest_is_not_measured(self):
        self.assert_estimated(self.play("guest", [], "record", "-e", "r1"), "hypervisor")
        self.assertEqual(self.play("guest", [], "record").end.totals[0].quality, INVALID)

    def test_shared_counter_gives_an_estimate(self):
        recording = self.play("multiplexed", [sample(5, 0x1010, period=1000)], "record")
        total = recording.end.totals[0]
        self.assertEqual((total.value, total.quality), (4000, ESTIMATED))
        self.assertIn("cover 25% of the run", recording.notes[0].text)

    def trace(self, machine, lines, *words, **options):
        return self.play("bts " + machine, lines, "trace", "--backend", "perf", *words, **options)

    def test_trace_store_gives_each_threads_branches_in_order(self):
        lines = ["fork 0 3 50 52 50 50", branches(30, 2, 3), "drain 0 30 50 50",
                 branches(20, 0, 2, cpu=1), f"branches 1 20 50 50 {KERNEL} 0x1000 1",
                 "switch 1 25 50 50 50 52", branches(26, 100, 2, cpu=1, tid=52),
                 "drain 1 27 50 52"]
        for machine in ["", "before-6.12 uncloned", "old-kernel uncloned"]:
            recording = self.trace(machine, lines)
            self.assertEqual(recording.stdout, "type 0 config 4 period 1\n")
            self.assertEqual(traces(recording), {50: [0, 1, 2, 3, 4], 52: [100, 101]})
            self.assertEqual({each.target - each.source for each in recording.branches[1]}, {0x800})
            total = recording.end.totals[0]
            self.assertEqual((recording.run.backend, total.value, total.quality),
                             ("perf", 7, MEASURED))

    def test_a_batch_of_two_threads_goes_to_neither(self):
        lines = ["fork 0 3 50 52 50 50", branches(10, 0, 2), "drain 0 11 50 50", branches(12, 2, 3),
                 "switch 0 20 50 50 50 52", branches(21, 100, 4, tid=52), "drain 0 22 50 52",
                 branches(23, 104, 1, tid=52), "drain 0 24 50 52"]
        recording = self.trace("before-6.12", lines)
        self.assertEqual(traces(recording), {50: [0, 1], 52: [104]})
        self.assertEqual([loss.thread for loss in recording.losses], [1, 2])
        self.assertEqual(recording.end.totals[0].value, 10)
        self.assert_estimated(recording, "lost")

    def test_branches_from_before_an_exec_are_not_the_new_programs(self):
        recording = self.trace("", [branches(10, 0, 3), "exec 0 11 50 50", branches(12, 100, 2),
                                    "drain 0 13 50 50", branches(14, 102, 1), "drain 0 15 50 50"])
        self.assertEqual(traces(recording), {50: [102]})
        self.assert_estimated(recording, "lost")

    def test_one_loss_of_the_trace_store_is_a_whole_batch(self):
        """The ring holds two of the five batches."""
        for end in [[], ["wait", branches(90, 0, 1), "drain 0 91 50 50"]]:
            recording = self.trace("", [branches(10, 0, 5 * 2560), *end])
            self.assertEqual(len(recording.branches[1]), 2 * 2560 + bool(end))
            self.assertEqual([(loss.kind, loss.count) for loss in recording.losses],
                             [(LOST_BRANCHES, 0)])
            self.assertEqual(recording.end.totals[0].value, 5 * 2560 + bool(end))
            self.assert_estimated(recording, "up to 7,680 branches")
            self.assertIn(", some lost,", recording.stderr)

    def test_trace_store_serves_the_flight_recorder(self):
        lines = [branches(10, 0, 100), "drain 0 499 50 50", "exit 0 500 50 50 1 1"]
        recording = self.trace("", lines, "--last", 2, then="kill -KILL $$", status=-9)
        self.assertEqual([each.source for each in recording.branches[1]], [0x1062, 0x1063])
        self.assertRegex(recording.stderr, r"first\+0x62 -> first\+0x862\n"
                                           r" +first\+0x63 -> first\+0x863\n.*SIGKILL")

    def test_the_trace_store_is_used_only_by_name(self):
        for words in [["trace"], ["record", "-e", "branches", "-c", 1]]:
            self.assertEqual(self.record(*words, "true", **self.on("bts")).run.backend, "soft")

    def test_soft_takes_over_where_the_hardware_cannot(self):
        for machine, words in [("guest filters-all", ["record"]), ("no-interrupt", ["record"]),
                               ("no-interrupt", ["record", "-e", "instructions"])]:
            self.assertEqual(self.record(*words, "true", **self.on(machine)).run.backend, "soft")

    def test_refusals_give_the_cause(self):
        self.assert_refuses(["trace", "--backend", "perf", "true"], "no branch trace store",
                            **self.on(""))
        self.assert_refuses(["record", "-e", "cycles", "true"], "but not sample it",
                            **self.on("no-interrupt"))
        self.assert_refuses(["record", "true"], "ulimit -l", **self.on("no-memory"))
