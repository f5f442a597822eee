"""Boots examples/kernel in QEMU, in both widths."""

import functools
import re
import unittest

from kernel import qemu
from support import BUILT, ROOT, need, output_of

EXAMPLE = ROOT / "examples/kernel"
WORK = BUILT / "kernel/bare_metal"
SUCCEEDED, FAILED = 33, 35
PASSES = 1000
# One instruction fetches the argument, and each pass has two. The last jump is not taken.
INSTRUCTIONS, TAKEN = 1 + 2 * PASSES, PASSES - 1
# The core keeps the first 512 bytes of the kernel's page for the CPU's bookkeeping.
RECORD_AREA_BYTES = 4096 - 512
# From the manuals: the bytes in a BTS record, and the depth of the LBRs. None if there are none.
PROFILES = {
    (32, "core2"): (24, 4),
    (64, "core2"): (24, 4),
    (32, "core-duo"): (12, 8),
    (64, "skylake"): (24, 32),
    (64, "alder-lake-p"): (24, 32),
    (32, "zen4"): (None, 16),
    (64, "zen4"): (None, 16),
}


def setUpModule():
    need(qemu.QEMU[0])
    qemu.make(EXAMPLE, f"OUT={WORK}")


@functools.cache
def boot(bits, command_line, cpu="Penryn"):
    return qemu.boot(WORK / f"kernel{bits}.elf", command_line, "-cpu", cpu,
                     "-device", "isa-debug-exit,iobase=0xf4,iosize=4")


def address_of(bits, symbol):
    table = output_of("nm", WORK / f"kernel{bits}.elf")
    return int(re.search(rf"^(\w+) T {symbol}$", table, re.M)[1], 16)


class BareMetal(unittest.TestCase):
    def line(self, bits, profile, title):
        result = boot(bits, f"cpu={profile} dump")
        self.assertEqual(result.returncode, SUCCEEDED, result.stdout)
        return re.search(rf"^{title}: (.*)", result.stdout, re.M)[1]

    def numbers(self, bits, profile, title):
        return [int(word) for word in re.findall(r"-?\d+", self.line(bits, profile, title))]

    def each(self, check, wanted=lambda record_bytes: True):
        for (bits, profile), (record_bytes, _) in PROFILES.items():
            if wanted(record_bytes):
                with self.subTest(bits=bits, profile=profile):
                    check(bits, profile)

    def test_an_empty_region_reads_0_and_the_loop_1000_branches(self):
        def check(*kernel):
            self.assertEqual(self.numbers(*kernel, "count nothing"), [0, 0])
            self.assertEqual(self.numbers(*kernel, "count 1000 passes"), [INSTRUCTIONS, PASSES])
        self.each(check)

    def test_a_period_of_1000_interrupts_100_times_in_100000_instructions(self):
        def check(*kernel):
            for delivery in ["vector", "NMI"]:
                self.assertEqual(self.line(*kernel, f"sample by {delivery}"),
                                 "100 interrupts, 100 in the loop, 0 dropped, "
                                 "for 100000 instructions")
        self.each(check)

    def test_an_interrupt_driven_trace_loses_nothing(self):
        def check(*kernel):
            _, size, in_loop, interrupts, overruns = self.numbers(*kernel, "trace all")
            self.assertEqual((size, in_loop, overruns), (PROFILES[kernel][0], TAKEN, 0))
            self.assertGreaterEqual(interrupts, TAKEN * size // RECORD_AREA_BYTES)
        self.each(check, bool)

    def test_a_circular_trace_keeps_the_latest_records_in_the_cpus_layout(self):
        def check(bits, profile):
            size = PROFILES[bits, profile][0]
            address, dump = re.search(r"^trace memory at (\w+): (.*)",
                                      boot(bits, f"cpu={profile} dump").stdout, re.M).groups()
            memory = b"".join(int(word, 16).to_bytes(4, "little") for word in dump.split())

            def field(offset, index):
                start = offset + index * size // 3
                return int.from_bytes(memory[start:start + size // 3], "little")

            base, maximum = (field(0, index) - int(address, 16) for index in (0, 2))
            records = [(field(at, 0), field(at, 1)) for at in range(base, maximum, size)]
            in_loop = records.count((address_of(bits, "loop_branch"), address_of(bits, "loop_top")))
            self.assertEqual(len(records), RECORD_AREA_BYTES // size)
            # The rest are the loop's return, and the core's branches on the way to the pause.
            self.assertGreater(in_loop, len(records) // 2)
            self.assertEqual([source for source, _ in records].count(address_of(bits, "loop_end")), 1)
            self.assertEqual(self.numbers(bits, profile, "trace the latest"),
                             [len(records), size, in_loop, 0, 1])
        self.each(check, bool)

    def test_last_branch_records_hold_the_loop(self):
        self.each(lambda *kernel: self.assertEqual(self.numbers(*kernel, "last branches"),
                                                   [PROFILES[kernel][1]] * 2))

    def test_amd_has_no_branch_trace_store(self):
        self.assertIn("left out: there is no Branch Trace", self.line(64, "zen4", "trace all"))

    def test_a_pentium_counts_but_cannot_interrupt(self):
        self.assertEqual(self.numbers(32, "pentium", "count 1000 passes"), [INSTRUCTIONS, PASSES])
        self.assertIn("left out", self.line(32, "pentium", "sample by vector"))

    def test_it_says_why_it_uses_the_model(self):
        for bits, cpu, reason in [(32, "Penryn", "CPUID lists no counters"),
                                  (64, "EPYC", "drop what is written")]:
            result = boot(bits, "", cpu)
            self.assertEqual(result.returncode, SUCCEEDED, result.stdout)
            self.assertRegex(result.stdout, f"no PMU: .*{reason}.*\nsource: the model of core2")

    def test_it_recovers_from_a_faulting_msr(self):
        for bits in (32, 64):
            self.assertIn("faults, and the kernel recovers", boot(bits, "cpu=core2 dump").stdout)

    def test_a_profile_that_cannot_be_is_refused(self):
        for profile, message in [("z80", "no profile 'z80'; give one of .*skylake"),
                                 ("core-duo", "no 64-bit mode")]:
            result = boot(64, f"cpu={profile}")
            self.assertEqual(result.returncode, FAILED)
            self.assertRegex(result.stdout, message)

    def test_make_run_boots_it(self):
        output = qemu.make(EXAMPLE, f"OUT={WORK}", "run", "BITS=32", "CPU=k8")
        self.assertRegex(output, r"(?s)32-bit.*the model of k8.* 1000 branches.*done")
