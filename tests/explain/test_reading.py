"""Many spellings of one write, and what must not be taken for a write or guessed."""

from explain.explaining import ExplainCase

# Each writes 0x700000003 to 0x38f, and nothing else.
SPELLINGS = r"""
$ sudo wrmsr -a 0x38f 0x700000003   # all CPUs
---
root@box:~# /usr/sbin/wrmsr -p 3 911 30064771075 && echo done
---
sudo modprobe msr; sudo chmod a+rw /dev/cpu/*/msr; sudo wrmsr -p0 0x38F 0X700000003 2>/dev/null
ls /dev/cpu/*/msr
---
CTRL=0x38f
for c in 0 1; do wrmsr --processor=$c "$CTRL" $(( (7 << 32) | 3 )); done
---
export MASK=$((7<<32))
taskset -c 1 wrmsr --all ${IA32_PERF_GLOBAL_CTRL} $((MASK+3)) | tee log
---
Here's what I do (it doesn't work, and wrmsr is the line that crashes):
    MOV ECX, 38Fh ; wrmsr 0x186 1
    MOV EAX, 11b  ; don't /* worry
    MOV EDX, 111B
Now eax holds the low half, or so I think.
    WRMSR
/* Thanks */
---
FIXED = 1 shl 0 or 1 shl 1 + 1 shl 2 ; mov ecx, 5
start: mov ecx, Ctrl
       mov edx, FIXED
       xor eax, eax
       bts eax, 1
       inc al
       db 0Fh, 30h
CTRL equ 038fh
---
%define CTRL 0x38f
%assign BOTH (1 << 1) | 1
.go:    mov ecx, CTRL
        mov rax, 7 << 32 | BOTH
        mov rdx, rax
        shr rdx, 32
        wrmsr
---
mov ecx, $38F
push dword 7
push 3
pop eax
pop edx
test ebx, ebx
jz @f
nop
@@: wrmsr
---
void start(void) {
    __asm {
        mov ecx, 0x38f // global
        mov eax, 3
        mov edx, 7
        wrmsr }
}
---
__asm mov ecx, 0x38f __asm mov eax, 3 __asm mov edx, 7 __asm wrmsr
---
    .set CTRL, 0x38f
    movl $CTRL, %ecx  # the address
    xorl %eax, %eax; orl $(1<<1)|1, %eax
    leal 4(%eax), %edx
    wrmsr
---
  401000:	b9 8f 03 00 00       	mov    $0x38f,%ecx
  401005:	b8 03 00 00 00       	mov    $0x3,%eax
  40100a:	ba 07 00 00 00       	mov    $0x7,%edx
  40100f:	0f 30                	wrmsr
---
wrmsrl(MSR_CORE_PERF_GLOBAL_CTRL, GENMASK_ULL(34, 32) | BIT(0) | BIT_ULL(1));
---
/* wrmsrl(0x38f, 1);
   wrmsrl(0x38f, 2); */
// wrmsrl(0x38f, 4);
# wrmsr 0x38f 5
#if 0
wrmsrl(0x38f, 6);
#else
printk("wrmsr(0x38f, 7)\n");
__writemsr(0x38F,
           0x700000003ui64);
#endif
---
#define CTRL 0x38f /* global */
#define MASK(fixed, general) \
    (((uint64_t)(fixed) << 32) | (general))
if (wrmsrl_safe(CTRL, MASK(7, 0b11)))
    return -EIO;
---
static inline void wrmsr(uint32_t msr, uint32_t lo, uint32_t hi)
{
    asm volatile("wrmsr" : : "c"(msr), "a"(lo), "d"(hi));
}
wrmsr(IA32_PERF_GLOBAL_CTRL, 3u, 7UL);
---
void WriteMSR(DWORD index, DWORD hi, DWORD lo);
WriteMSR(0x38f, 7, 3);
---
wrmsr_on_cpu(2, 0x38f, 3, 7);
---
write_msr(cpu, 0x38f, 0x7'0000'0003ULL);
---
enum { STATUS = 0x38e, CTRL };
static const unsigned long long masks[] = { 3, 7ull << 32 };
static u64 both(int last) { return masks[0] | masks[last]; }
static void put(unsigned reg, u64 v)
{
    __asm__ __volatile__("wrmsr" :: "c"(reg), "a"((u32)v), "d"(v >> 32) : "memory");
}
int main(void)
{
    for (int i = 0; i < 2; i++)
        if (i == 1)
            put(CTRL, both(i));
    return 0;
}
---
asm volatile("movl $0x38f, %%ecx\n\t"
             "movl $3, %%eax; movl %0, %%edx\n\t"
             "wrmsr" :: "i"(7));
---
u32 lo, hi;
rdmsr(0x38f, lo, hi);
lo &= ~0xc;
hi |= 7;
wrmsr(0x38f, lo, hi);
---
uint64_t value = 0x700000003;
pwrite(fd, &value, sizeof value, 0x38f);
---
WriteMSR($38F, $700000003);
---
sudo sh -c "wrmsr 0x38f 0x700000003"
---
ssh box 'wrmsr 0x38f 0x700000003'
---
mov ecx, 0x38f; mov eax, 3; mov edx, 7; wrmsr
---
x = 3 ; wrmsrl(0x38f, static_cast<std::uint64_t>(7) << 32 | x);
---
u64 mask = 3;
for (unsigned i = 0; i < 3; i++) mask |= 1ULL << (32 + i);
wrmsrl(0x38f, mask);
---
int halves[] = { -1 };
long wide = halves[0];
wrmsrl(0x38f, wide & 0x700000003);
""".split("---")

# In each, C runs GOOD once and BAD never.
CHOICES = r"""
#define FIXED 0
#if FIXED == 0
GOOD;
#else
BAD;
#endif
---
#define VERSION 2
#if VERSION >= 4 || (0)
BAD;
#elif defined(VERSION) && !defined VERSION
BAD;
#elif defined(FROM_A_HEADER) && 0
BAD;
#else
GOOD;
#endif
---
#define OLD
#undef OLD
#ifdef OLD
BAD;
#endif
#if defined(FROM_A_HEADER)
GOOD;
#endif
---
int no = 0;
no && BAD; !no || BAD; no || GOOD;
---
int no = 0, kept = 1;
no ? (kept = 0) : GOOD;
if (!kept) BAD;
---
int minus = -1; unsigned all = 0xffffffff;
if (minus == all) GOOD; else BAD;
---
enum { A, B, C };
void pick(int which) {
  switch (which) {
  case A:
    BAD;
    break;
  case B: { for (;;) break; do { break; } while (0); }
  case C: { GOOD; break; }
  default:
    BAD;
  }
}
pick(B);
---
switch (7) {
case 1: BAD; break;
default:
  GOOD;
  break;
case 2: BAD;
}
switch (3) { case 1: BAD; }
---
void start(int i) { if (i) return; GOOD; }
for (i = 0; i < 3; i++) start(i);
""".split("---")

# In each, the value written to 0x186 cannot be worked out.
UNKNOWN = [
    "wrmsrl(0x186, config | BIT(22));",
    "wrmsr 0x186 $EVENT",
    "wrmsr 0x186 41412e",
    "mov ecx, 186h\nmov eax, 4300c0h\nwrmsr",
    "mov ecx, 186h\nxor edx, edx\nmov eax, [event]\nwrmsr",
    "mov eax, 0c0h\ncall choose\nmov ecx, 186h\nxor edx, edx\nwrmsr",
    "mov ecx, 186h\nxor edx, edx\nmov eax, 0c0h\npopcnt eax, ebx\nwrmsr",
    "mov ecx, 186h\nxor edx, edx\nmov eax, 0c0h\njz skip\nor eax, 430000h\nskip:\nwrmsr",
    "mov ecx, 186h\nxor edx, edx\nmov eax, 0100\nwrmsr",
    "u64 v = 0xc0;\nif (user)\n  v |= 0x410000;\nwrmsrl(0x186, v);",
    "u64 v = 0xc0;\nchoose(&v);\nwrmsrl(0x186, v);",
    "sel.all = 0xc0;\nsel.bits.en = 1;\nwrmsrl(0x186, sel.all);",
    "u64 v = 1;\nswitch (n) { case 0: v = 0xc0; break; case 1: v = 1; }\nwrmsrl(0x186, v);",
    "wrmsrl(0x186, 1 / 0);",
    "wrmsrl(0x186, 0x1ffffffffffffffff);",
]


def writes(report):
    return [(step["msr"], step["value"]) for step in report["steps"] if step["action"] == "wrmsr"]


class Reading(ExplainCase):
    def test_every_spelling_is_the_same_write(self):
        for code in SPELLINGS:
            with self.subTest(code=code):
                self.assertEqual(writes(self.assert_clean("skylake", code)),
                                 [("0x38f", "0x700000003")])

    def test_code_that_c_does_not_run_is_not_replayed(self):
        for code in CHOICES:
            with self.subTest(code=code):
                code = code.replace("GOOD", "wrmsrl(0x38f, 3)").replace("BAD", "wrmsrl(0x38e, 1)")
                self.assertEqual(writes(self.explain("skylake", code)), [("0x38f", "0x3")])

    def test_every_case_of_an_undecided_switch_is_replayed(self):
        code = "switch (n) { case 0: wrmsrl(0xc1, 0); break; case 1: wrmsrl(0xc2, 0); break; }"
        self.assertEqual(writes(self.explain("skylake", code)), [("0xc1", "0x0"), ("0xc2", "0x0")])

    def test_a_value_that_cannot_be_worked_out_is_reported(self):
        for code in UNKNOWN:
            with self.subTest(code=code):
                code = "rdmsr 0x38f\n" + code
                self.assertEqual(writes(self.explain("skylake", code)), [("0x186", None)])
                self.assert_finds("skylake", code, "note", code.count("\n") + 1, "0x186",
                                  "cannot work out")

    def test_registers_carry_over_and_loops_unroll(self):
        expected = [("0x186", "0x4300c0"), ("0x187", "0x4300c4")]
        for code in ["mov ecx, 186h\nmov eax, 4300c0h\ncdq\nwrmsr\ninc ecx\nadd al, 4\nwrmsr",
                     "for (i = 0; i < 2; ++i) wrmsrl(MSR_P6_EVNTSEL0 + i, 0x4300c0 + 4 * i);"]:
            self.assertEqual(writes(self.assert_clean("core2", code)), expected)

    def test_a_terminals_colours_are_ignored(self):
        code = "\x1b[1;32muser@box\x1b[0m$ \x1b[Kwrmsr 0x38f \x1b[31m3\x1b[m"
        self.assertEqual(writes(self.assert_clean("core2", code)), [("0x38f", "0x3")])

    def test_three_arguments_say_their_order(self):
        self.assert_finds("core2", "wrmsr(0x38f, 3, 7);", "note", 1, "0x38f", "low, high")

    def test_encodings_and_line_endings_change_nothing(self):
        code = "; caf\u00e9\n\nmov\u00a0ecx, 38fh\nmov eax, 11h\nmov edx, 7\nwrmsr\n"
        expected = self.explain("core2", code)
        self.assertEqual([each["line"] for each in expected["mistakes"]], [6])
        for ending in ["\r\n", "\r"]:
            for encoding in ["utf-8", "utf-16-le", "utf-16-be"]:
                with self.subTest(ending=ending, encoding=encoding):
                    saved = ("\ufeff" + code.replace("\n", ending)).encode(encoding)
                    self.assertEqual(self.explain("core2", saved), expected)
