"""A pass is given only when every write that matters was checked, and an alarm only for a cause."""

from explain.explaining import ExplainCase
from support import tare

SOUND = "wrmsr 0x38f 0\n"
# Each hides a write, in the line that is given, from a reader that has replayed SOUND before it.
HIDDEN = [
    (2, "wrmsrl(0x186, config);"),
    (2, "wrmsrl(reg, 0x4300c0);"),
    (2, "pwrite(fd, &value, sizeof(value), number);"),
    (2, "program_counter(0x186, 0x4300c0);"),
    (2, "Msr::new(0x38f).write(0x11);"),
    (3, "struct order orders[] = {\n{ MSR_WRITE, 0x38f, 0x11, 0 },\n};"),
    (2, "[code]mov ecx, 38fh mov eax, 11h xor edx, edx wrmsr[/code]"),
    (3, "+ mov ecx, 38fh\n+ wrmsr"),
    (2, "fffff800`00001020 0f30 wrmsr"),
    (2, "for (i = 0; i < n; i++)\nwrmsrl(0xc1 + i, 0);"),
    (7, "mov ecx, 0c1h\nxor eax, eax\nagain:\nwrmsr\ninc ecx\njnz again"),
    (2, "wrmsr 0x703 0x400000"),
    (2, "wrmsr 0x186 0x4301b7\nwrmsr 0x38f 1"),
    (2, "lvt APIC_ENTRY"),
    (2, "for (i = 0; i < core_counters; i++) wrmsrl(0xc1 + i, 0);"),
    (2, "for (i = 0; i < n; i++) { wrmsrl(0xc1, 0); if (i == 3) wrmsrl(0x38f, 0x11); }"),
    (2, "set_register(0x1d9, 0xffffffff);"),
    (2, "os.pwrite(fd, struct.pack('Q', 0x11), 0x38f)"),
    (2, "f.seek(0x38f)\nf.write(struct.pack('Q', 0x11))"),
    (2, "dd if=value of=/dev/cpu/0/msr bs=8 seek=911 oflag=seek_bytes"),
    (2, 'system("wrmsr 0x38f 0x11");'),
    (2, 'subprocess.run(["wrmsr", "0x38f", "0x11"])'),
    (2, 'unsafe { asm!("wrmsr", in("ecx") 0x38f, in("eax") 0x11, in("edx") 0); }'),
]
HARMLESS = [
    "wrmsrl(0xc1, -period);",
    "rdpmc(index);",
    "for (i = 0; i < n; i++) { wrmsrl(0xc1, 0); work(); counts[i] = rdpmc(0); }",
    'pr_info("%x is %llx", 0x186, value);',
    'perror("wrmsr");',
    "f.seek(0xc1)\nf.read(8)",
    "wrmsr 0x1a4 0xf",
    "for (cpu = 0; cpu < cpus; cpu++) wrmsr_on_cpu(cpu, 0xc1, 0, 0);",
    "The crash is at the wrmsr\nSee wrmsr(1).",
    "enum { MSR_WRITE, MSR_READ };",
    "wrmsr 0x1a6 0x10001\nwrmsr 0x186 0x4301b7\nwrmsr 0x38f 1",
]
VALUE_FIRST = """
static void write_msr(unsigned what, unsigned where)
{
    asm volatile("wrmsr" :: "c"(where), "a"(what), "d"(0));
}
write_msr(%s);
"""


class Gaps(ExplainCase):
    def test_an_unchecked_write_is_no_pass(self):
        for line, code in HIDDEN:
            with self.subTest(code=code):
                report = self.explain("skylake", SOUND + code)
                self.assertEqual(report["verdict"], "incomplete")
                self.assertIn(line, [each["line"] for each in report["findings"] if each["unchecked"]])

    def test_the_headline_says_so(self):
        result = tare("explain", "--cpu", "skylake", input=SOUND + HIDDEN[0][1])
        self.assertEqual(result.returncode, 3)
        self.assertIn("\nNo verdict", result.stdout)
        self.assertNotIn("No mistake found", result.stdout)

    def test_what_does_not_matter_leaves_a_pass(self):
        for code in HARMLESS:
            with self.subTest(code=code):
                self.assertEqual(self.explain("skylake", SOUND + code)["verdict"], "sound")

    def test_another_units_register_alone_is_no_pass(self):
        self.assertEqual(self.explain("skylake", "wrmsr 0x1a4 0xf")["verdict"], "incomplete")

    def test_a_mistake_comes_before_a_gap(self):
        self.assert_finds("skylake", "wrmsrl(0x186, config);\nwrmsr 0x38e 1", "fault", 2, "0x38e")

    def test_complaints_of_msr_tools(self):
        self.assert_finds("skylake", "wrmsr: CPU 0 cannot set MSR 0x0000038f to 0x0000000000000011",
                          "fault", 1, "0x38f", "bit 4")
        self.assert_finds("core2", "rdmsr: CPU 0 cannot read MSR 0x000000c5", "fault", 1, "0xc5")
        self.assert_finds("skylake", SOUND + "wrmsr: pwrite: Operation not permitted", "note", 2,
                          None, "lockdown")

    def test_broadwells_upper_counters_in_user_mode(self):
        leaves = {0: (0xa, 0x756e6547, 0x6c65746e, 0x49656e69), 1: (0x406f1, 0, 0, 0x30),
                  0xa: (0x07300803, 0, 0, 0x603)}
        dump = self.write("dump", "CPU:\n" + "".join(
            "   0x%08x 0x00: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x\n" % (leaf, *words)
            for leaf, words in leaves.items()))
        self.assertEqual([self.explain(str(dump), f"wrmsr {write}")["verdict"] for write in
                          ["0x18a 0x4100c0", "0x18a 0x4300c0", "0x189 0x4100c0"]],
                         ["incomplete", "sound", "sound"])


class FalseAlarms(ExplainCase):
    def test_a_wrappers_body_outranks_its_name(self):
        for code in [VALUE_FIRST % "0x4100c4, 0x186", "wrmsr(0x186, core, 0x4100c4);",
                     "void write_msr(u64 value, u32 msr);\nwrite_msr(0x4100c4, 0x186);"]:
            (step,) = self.assert_clean("skylake", code)["steps"]
            self.assertEqual((step["msr"], step["value"]), ("0x186", "0x4100c4"))
        self.assert_finds("skylake", VALUE_FIRST % "0x186, 0x4100c4", "fault", 6, "0x4100c4")

    def test_rusts_integers(self):
        code = "fn start() { unsafe { wrmsr(0x38f, 1 << 32 | 7 & !4); wrmsr(0x309, 1 << 31); } }"
        self.assertEqual([step["value"] for step in self.assert_clean("skylake", code)["steps"]],
                         ["0x100000003", "0x80000000"])

    def test_the_remedy_for_an_erratum_is_no_fault(self):
        report = self.assert_clean("skylake", "wrmsr 0x10f 1\nwrmsr 0x189 0x4100c4")
        self.assertNotIn("erratum", str(report["findings"]))

    def test_a_fixed_counter_that_was_done_with_before_the_global_write(self):
        code = "wrmsr 0x38d 3\nrdmsr 0x309\nwrmsr 0x186 0x4300c4\nwrmsr 0x38f 1\n"
        self.assert_finds("skylake", code, "note", 1, "0x38d", "bit 32")
        self.assert_finds("skylake", code + "rdmsr 0x309", "wrong", 4, "0x38f", "bit 32")
