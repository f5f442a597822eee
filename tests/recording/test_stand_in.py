"""The paths that need a PMU, against the scripted kernel of ring_stand_in.c."""

from recorder import HELPERS, Case, main
from recording_file import ESTIMATED, LOST_BRANCHES, LOST_SAMPLES, MEASURED, THROTTLED

START = ["exec 0 1 50 50", "mmap 0 2 50 50 0x1000 0x1000 0 /first"]
KERNEL = 0xFFFFFFFF81000000


def sample(time, address, cpu=0, task=(50, 50), event=0, target=0, period=1, chain=(), stack=()):
    words = [cpu, time, *task, event, address, target, period, len(chain), *chain,
             *(word for entry in stack for word in entry)]
    return "sample " + " ".join(map(str, words))


def lbr_flags(is_mispredicted, cycles, kind):
    """The bit-fields of struct perf_branch_entry."""
    return (1 if is_mispredicted else 2) | cycles << 4 | kind << 20


class StandIn(Case):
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
        for machine in ["", "old-kernel", "hybrid"]:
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
        self.assert_fails(["record", "-b", "true"], "no branch stack (LBR)", **self.on(""))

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

    def test_shared_counter_gives_an_estimate(self):
        recording = self.play("multiplexed", [sample(5, 0x1010, period=1000)], "record")
        total = recording.end.totals[0]
        self.assertEqual((total.value, total.quality), (4000, ESTIMATED))
        self.assertIn("cover 25% of the run", recording.notes[0].text)

    def branches(self, count, start=10, **options):
        return [sample(start + i, 0x1000 + i, target=0x1800 + i, **options) for i in range(count)]

    def test_trace_store_gives_each_threads_branches_in_order(self):
        lines = ["fork 0 3 50 52 50 50", *self.branches(3, 30), *self.branches(2, 20, cpu=1),
                 sample(25, KERNEL, cpu=1, target=0x1000),
                 *self.branches(2, 26, cpu=1, task=(50, 52))]
        recording = self.play("bts", lines, "trace")
        self.assertEqual(recording.stdout, "type 0 config 4 period 1\n")
        self.assertEqual({recording.threads[thread].tid:
                          [(each.source - 0x1000, each.target - 0x1800) for each in taken]
                          for thread, taken in recording.branches.items()},
                         {50: [(0, 0), (1, 1), (0, 0), (1, 1), (2, 2)], 52: [(0, 0), (1, 1)]})
        self.assertEqual((recording.run.backend, recording.end.totals[0].value), ("perf", 7))

    def test_trace_store_marks_its_gaps(self):
        lines = [*self.branches(1000), "wait", *self.branches(1, 2000)]
        recording = self.play("bts", lines, "trace")
        (loss,) = recording.losses
        self.assertEqual((loss.thread, loss.kind), (1, LOST_BRANCHES))
        self.assertEqual(len(recording.branches[1]) + loss.count, 1001)

    def test_trace_store_serves_the_flight_recorder(self):
        recording = self.play("bts", [*self.branches(100), "exit 0 500 50 50 1 1"], "trace",
                              "--last", 2, then="kill -KILL $$", status=-9)
        self.assertEqual([each.source for each in recording.branches[1]], [0x1062, 0x1063])
        self.assertRegex(recording.stderr, r"first\+0x62 -> first\+0x862\n"
                                           r" +first\+0x63 -> first\+0x863\n.*SIGKILL")

    def test_soft_takes_over_where_the_hardware_cannot(self):
        for machine, words in [("", ["trace"]), ("no-interrupt", ["record"]),
                               ("no-interrupt", ["record", "-e", "instructions"])]:
            self.assertEqual(self.record(*words, "true", **self.on(machine)).run.backend, "soft")

    def test_refusals_give_the_cause(self):
        self.assert_fails(["trace", "--backend", "perf", "true"], "no branch trace store",
                          **self.on(""))
        self.assert_fails(["record", "-e", "cycles", "true"], "but not sample it",
                          **self.on("no-interrupt"))
        self.assert_fails(["record", "true"], "ulimit -l", **self.on("no-memory"))


if __name__ == "__main__":
    main()
