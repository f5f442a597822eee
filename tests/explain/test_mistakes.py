"""Each mistake gets its one finding, and its corrected twin gets none."""

from explain.explaining import ExplainCase

PROFILER = "wrmsr 0x186 0x41412e\nwrmsr 0x187 0x4100c5\nwrmsr 0x38d 0x222\nwrmsr 0x38f {}"
SAMPLER = "wrmsr {} {}\nwrmsr 0x186 0x5100c0\nwrmsr 0x38f 1"
STORE = "mode 32\n{}\nwrmsr 0x600 0x8000\nwrmsr 0x1d9 0x3c0\nretire 100 branches"
HANDLER = ["wrmsr 0xc1 -1000", "wrmsr 0x390 1", "lvt 0xf0", "eoi"]
CR4 = "mov eax, cr4\nand eax, -5\nor eax, {}\nmov cr4, eax"

# The CPU, the code, its mistaken and its corrected part, and the finding.
MISTAKES = [
    # A profiler for a Core 2.
    ("core2", PROFILER, "0x700000011", "0x700000003",
     ("fault", 4, "0x38f", "bit 4", "binary", "0x700000003")),
    ("ice-lake", PROFILER, "0x700000011", "0x700000003",
     ("wrong", 4, "0x38f", "PMC1", "binary", "0x700000003")),
    ("skylake", PROFILER, "0x300000007", "0x700000003", ("wrong", 4, "0x38f", "swapped")),
    ("core2", PROFILER, "0x300000007", "0x700000003", ("fault", 4, "0x38f", "swapped")),
    ("skylake", PROFILER, "0", "0x70000000f", ("wrong", 4, "0x38f", "0x700000003")),
    ("ice-lake", "wrmsr 0x38d {}", "0x11100000000", "0x111", ("wrong", 1, "0x38d", "swapped")),
    # CR4.
    ("pentium4", CR4, "100", "100h", ("wrong", 4, None, "TSD, PAE and MCE", "0x100")),
    ("core2", "__writecr4(__readcr4() | {});", "0100", "0x100", ("wrong", 1, None, "octal")),
    ("core2", "cr4 {}\nring 3\nrdpmc 0", "0x20", "0x120", ("fault", 3, None, "PCE")),
    # Fixed and general counters.
    ("sandy-bridge", "rdpmc {}", "0x40000003", "0x40000002", ("fault", 1, None, "0x40000002")),
    ("sandy-bridge", "rdpmc {}", "0x309", "0x40000000", ("fault", 1, None, "use 0x40000000")),
    ("sandy-bridge", "wrmsr 0x38d 0x2\n{}\nrdpmc 0x40000000", "", "wrmsr 0x38f 0x100000000",
     ("wrong", 1, "0x38f", "bit 32", "0x100000000")),
    ("sandy-bridge", "wrmsr 0x186 {}\nwrmsr 0x38f 1\nrdpmc 0", "0x412e", "0x43412e",
     ("wrong", 1, "0x186", "EN", "USR", "0x43412e")),
    ("sandy-bridge", "wrmsr 0x186 {}", "0x40412e", "0x42412e", ("wrong", 1, "0x186", "ring")),
    ("sandy-bridge", "wrmsr 0x186 {}", "0x432e41", "0x43412e",
     ("wrong", 1, "0x186", "swapped", "0x43412e")),
    ("sandy-bridge", "wrmsr {} 0x43412e", "0x18a", "0x189", ("fault", 1, "0x18a", "0x189")),
    ("sandy-bridge", "wrmsr 0x187 0x43412e\nrdpmc {}", "0", "1", ("wrong", 2, "0xc1", "PMC1")),
    ("haswell", "wrmsr 0x38d {}\nwrmsr 0x38f 0x100000000", "8", "0xa", ("wrong", 1, "0x38d")),
    ("haswell", "wrmsr 0x38d 2\nwrmsr 0x38f 0x100000000\nwrmsr 0x186 0x4100c4\nwrmsr 0x38f {}",
     "1", "0x100000001", ("wrong", 4, "0x38f", "FIXED_CTR0", "0x100000001")),
    ("haswell", "wrmsr 0x38d {}\nwrmsr 0x38f 0x700000000", "222", "0x222",
     ("wrong", 1, "0x38d", "decimal", "0x222")),
    ("haswell", "wrmsr 0x38d {}\nwrmsr 0x38f 0x100000000\nrdpmc 0x40000000", "0", "2",
     ("wrong", 3, "0x309", "no ring")),
    ("haswell", "mov ecx, 186h\nmov eax, {}\nwrmsr", "300c0h", "4300c0h", ("wrong", 3, "0x186")),
    ("haswell", "wrmsr {} 0x4300c0", "186", "390", ("fault", 1, "0xba", "0x186")),
    ("haswell", "wrmsr 0x186 {}", "0x430300", "0x43003c", ("wrong", 1, "0x186", "perf")),
    ("haswell", "wrmsrl(0x38f, {} << 32);", "1", "1ULL", ("wrong", 1, "0x38f", "1ULL")),
    ("haswell", "mov ecx, 38fh\nmov rax, 700000003h\nmov edx, {}\nwrmsr", "0", "7",
     ("wrong", 4, "0x38f", "RAX")),
    ("haswell", "mov ecx, 38fh\nxor eax, eax\nmov edx, 7\nwrmsr\nmov ecx, 186h\n"
     "mov eax, 4300c0h\n{}\nwrmsr\nwrmsr 0x38f 1", "", "xor edx, edx",
     ("fault", 8, "0x186", "EDX", "0x4300c0")),
    # The Branch Trace Store.
    ("core2", STORE, "mem32 0x8000 0x9000 0x9000 0x9f78 0x9bb8 0 0 0 0",
     "mem64 0x8000 0x9000 0x9000 0xaef0 0xa770", ("wrong", 2, "0x600", "DTES64", "24-byte")),
    ("core2", STORE, "mem64 0x8000 0x9000 0x9000 0x9f84 0x9bb8",
     "mem64 0x8000 0x9000 0x9000 0x9f78 0x9bb8", ("wrong", 2, "0x600", "whole number")),
    ("core2", STORE, "mem32 0x8000 0x9000 0 0x9000 0 0x9f78\nmem32 0x8018 0x9bb8",
     "mem32 0x8000 0x9000 0 0x9000 0 0x9f78 0 0x9bb8 0", ("wrong", 2, "0x600", "never set")),
    ("core2", "wrmsr 0x600 {}", "0x12345678a0000000", "0xa0000000",
     ("fault", 1, "0x600", "canonical")),
    ("core2", "wrmsr 0x1d9 {}", "0x40", "0xc0", ("wrong", 1, "0x1d9", "TR without BTS", "0xc0")),
    ("core2", "wrmsr 0x1d9 {}", "0x180", "0x1c0", ("wrong", 1, "0x1d9", "0x1c0")),
    ("core2", "wrmsr 0x1d9 {}", "0x6c0", "0x2c0", ("wrong", 1, "0x1d9", "every ring")),
    ("pentium4", "wrmsr 0x1d9 {}", "0x3c0", "0x3c", ("fault", 1, "0x1d9", "write 0x3c")),
    ("alder-lake-p", "wrmsr {}", "0x1d9 1", "0x14ce 0x7f0007", ("wrong", 1, "0x1d9", "0x14ce")),
    # Interrupts on overflow.
    ("haswell", "wrmsr 0x38f {}\nwrmsr 0x38d 1", "0x80000000", "0x100000000",
     ("fault", 1, "0x38f", "bit 31", "0x100000000")),
    ("haswell", SAMPLER.format("{}", "0xfffffc18"), "0x4c1", "0xc1",
     ("wrong", 1, "0x4c1", "sign-extend", "0xfffffffffc18")),
    ("core2", "wrmsr 0x309 {}", "0xfffffc18", "0xfffffffc18",
     ("wrong", 1, "0x309", "0xfffffffc18")),
    ("haswell", "wrmsr 0x309 {}", "-1000", "0xfffffffffc18",
     ("fault", 1, "0x309", "0xfffffffffc18")),
    ("haswell", SAMPLER.format("{}", "0xffff00000000"), "0xc1", "0x4c1",
     ("wrong", 1, "0xc1", "ignores EDX")),
    ("haswell", SAMPLER.format("{}", "0xfffffc18"), "0x31", "0xc1", ("fault", 1, "0x31", "0xc1")),
    ("haswell", SAMPLER.format("{}", "0xfffffffffc18"), "0x431", "0x4c1",
     ("fault", 1, "0x431", "0x4c1")),
    ("haswell", "lvt 0x400\n" + SAMPLER.format("0xc1", "{}"), "1000", "-1000",
     ("wrong", 2, "0xc1", "negated")),
    ("haswell", "lvt {}\n" + SAMPLER.format("0xc1", "-1000"), "0x10400", "0x400",
     ("wrong", 1, None, "masked")),
    ("haswell", "lvt 0x400\nwrmsr 0x309 0xfffffffffc18\nwrmsr 0x38d {}\nwrmsr 0x38f 0x100000000",
     "2", "0xa", ("wrong", 3, "0x38d", "bit 3", "write 0xa")),
    ("haswell", "wrmsr 0x309 {}", "0xfffffc180000ffff", "0xfffffffffc18",
     ("fault", 1, "0x309", "swapped", "0xfffffffffc18")),
    ("haswell", "wrmsr 0x390 {}", "0", "1", ("wrong", 1, "0x390", "clears nothing")),
    ("haswell", "wrmsr {} 1", "0x38e", "0x390", ("fault", 1, "0x38e", "read-only", "0x390")),
    # Other vendors and families.
    ("zen3", "wrmsr {}", "0x186 0x41003c", "0xc0010200 0x410076",
     ("fault", 1, "0x186", "Intel", "0xc0010200", "0x410076")),
    ("skylake", "rdmsr {}", "0xc0010201", "0xc1", ("fault", 1, "0xc0010201", "AMD")),
    ("zen3", "wrmsr 0xc0010200 {}", "0x43412e", "0x430964", ("wrong", 1, "0xc0010200", "0x430964")),
    ("zen3", "wrmsr 0xc0010201 {}", "0xfffffc18", "-1000", ("wrong", 1, "0xc0010201")),
    ("zen4", "wrmsr 0xc0010202 0x4100c0\nwrmsr 0xc0000301 {}", "1", "2",
     ("wrong", 2, "0xc0000301", "0x3")),
    ("bulldozer", "wrmsr {} 0x410076", "0xc0010206", "0xc0010204", ("wrong", 1, "0xc0010206")),
    ("p6", "wrmsr 0x187 0x4100c0\nwrmsr 0x186 {}", "0", "0x400000", ("wrong", 1, "0x187", "0x186")),
    ("pentium", "wrmsr 0x11 {}", "0x16", "0x96", ("wrong", 1, "0x11", "ring")),
    ("pentium4", "wrmsr 0x3b8 0x4000604\nwrmsr 0x36c {}", "0x3b000", "0x39000",
     ("wrong", 2, "0x36c", "0x3cc")),
]

CORRECT = [
    # Stop, set up, start, stop, read, tear down.
    ("skylake", "wrmsr 0x38f 0\nwrmsr 0x186 0x0100c0\nwrmsr 0xc1 0\nwrmsr 0x186 0x4100c0\n"
     "wrmsr 0x38d 0x333\nwrmsr 0x38f 0x70000000f\nwrmsr 0x38f 0\nrdpmc 0\nrdpmc 0x40000001\n"
     "wrmsr 0x186 0x0100c0\nwrmsr 0x186 0\nwrmsr 0x38d 0"),
    ("skylake", "wrmsrl(0x186, 0x4100c0);\nwork();\nwrmsrl(0x38f, 0);\nn = __rdpmc(0);"),
    ("skylake", "rdmsrl(0x38f, old);\nwrmsrl(0x38d, 2);\nwrmsrl(0x38f, BIT(32));\n"
     "wrmsrl(0x38f, old);"),
    ("skylake", "wrmsr 0x38d 0x222"),
    ("skylake", "mov ecx, 38eh\nrdmsr\nmov ecx, 390h\nwrmsr"),
    ("skylake", "wrmsr 0x1a4 0xf\nwrmsr 0x1a6 0x3fbfc00001\nwrmsr 0x186 0x4301b7\nrdmsr 0x10"),
    ("skylake", "wrmsr 0x186 0x1c3010e\nwrmsr 0x187 0x53e124"),
    ("skylake", "wrmsr 0x1d9 0x1c0\nwrmsr 0x1d9 0x180\nwrmsr 0x1d9 0x1c0\nwrmsr 0x1d9 0"),
    ("skylake", "wrmsr 0x834 0x400\nwrmsr 0x80b 0"),
    ("skylake", "wrmsrl(0x186, 0x4300c0);\nif (is_amd) wrmsrl(0xc0010200, 0x4300c0);"),
    ("skylake", "wrmsr(0x38f, 0, 0);\nwrmsr(0x186, 0x4300c0, 0);\nwrmsr(0x38f, mask, 0);"),
    ("core2", "mov ecx, 38fh\nmov eax, 3\nmov edx, 7\nwrmsr\nmov ecx, 0c1h\nxor eax, eax\nwrmsr"),
    ("zen3", "wrmsr 0xc0010202 0xf004000ff\nwrmsr 0xc0010200 0x43ff03"),
    ("pentium4", CR4.format("0100") + "\nmov eax, cr4\nand eax, 0FFFFFEFF\nmov cr4, eax\nrdpmc 0"),
]


def sampling(handler):
    return "\n".join(["lvt 0xf0", SAMPLER.format("0xc1", "-1000"), "retire 1000", *handler,
                      "retire 1000 instructions"])


class Mistakes(ExplainCase):
    def test_each_has_its_finding_and_its_twin_is_clean(self):
        for cpu, code, mistake, correction, finding in MISTAKES:
            with self.subTest(cpu=cpu, code=code.format(mistake)):
                self.assert_finds(cpu, code.format(mistake), *finding)
                self.assert_clean(cpu, code.format(correction))

    def test_correct_code_has_none(self):
        for cpu, code in CORRECT:
            with self.subTest(cpu=cpu, code=code):
                self.assert_clean(cpu, code)

    def test_each_duty_that_a_handler_leaves_out_shows(self):
        self.assert_clean("haswell", sampling(HANDLER))
        expected = [("0xc1", "only once"), ("0x390", "status"), (None, "unmask"), (None, "EOI")]
        for duty, finding in zip(HANDLER, expected):
            with self.subTest(duty=duty):
                code = sampling([each for each in HANDLER if each != duty])
                self.assert_finds("haswell", code, "wrong", 9, *finding)

    def test_notes_give_errata_and_what_is_not_shown(self):
        for cpu, code, finding in [
                ("haswell", SAMPLER.format("0xc1", "-1000"), (2, "0x186", "unmask", "0x390")),
                ("haswell", SAMPLER.format("0xc1", "-1001"), (1, "0xc1", "0xfffffffffc18")),
                ("haswell", SAMPLER.format("0xc1", "-10"), (1, "0xc1", "32")),
                ("haswell", "wrmsr 0x186 0x4181d0", (1, "0x186", "HSD29")),
                ("haswell", SAMPLER.format("0xc1", "-1000"), (3, "0x38f", "others")),
                ("haswell", "wrmsr 0x186 0x43412e\nrdpmc 0", (1, "0x186", "0x38f")),
                ("haswell", "rdpmc 0x40000000", (1, "0x309", "0x38d", "0x38f")),
                ("nehalem", "wrmsr 0x186 0x4100c5", (1, "0x186", "0x417f89")),
                ("zen3", "wrmsr 0xc0010200 0x4100c4", (1, "0xc0010200", "taken", "0xc2")),
                ("core2", "wrmsr 0x1d9 0x3c0", (1, "0x1d9", "24", "interrupt gate"))]:
            with self.subTest(code=code):
                self.assert_finds(cpu, code, "note", *finding)

    def test_the_kernels_message_is_explained(self):
        line = ("[   12.345678] unchecked MSR access error: {} at rIP: 0xffffffff8106e2c4 "
                "(native_write_msr+0x4/0x20)")
        write = line.format("WRMSR to 0x38f (tried to write 0x000000070000000f)")
        self.assert_finds("core2", write, "fault", 1, "0x38f", "0x700000003")
        self.assert_finds("skylake", write, "note", 1, "0x38f", "hypervisor")
        self.assert_finds("zen3", line.format("RDMSR from 0x38e"), "fault", 1, "0x38e")
