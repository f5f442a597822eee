"""The header and the DLL suit gcc, clang and Microsoft's dialect."""

import re

from support import Case, need, output_of, run, wine
from support.known_counts import EXPECTED, FLAGS, SOURCE, VARIABLES
from windows import header

TARGETS = {64: "x86_64", 32: "i686"}
# With no C library, since Microsoft's is not here.
FOR_MICROSOFT = """
#include <tare.h>
#include <tare_driver.h>
#include <tare_profile.h>

TARE_BENCH(sum)
{
    int64_t n = state->n;
#ifdef TARE_REGION
    TARE_REGION("sum");
#endif
    TARE_KEEP(n);
    TARE_ESCAPE(state);
    tare_begin(0);
    tare_end();
    tare_frame();
}
TARE_BENCH_SETUP(sum) {}
TARE_BENCH_SIZES(sum, 1, 8, 2);
TARE_BENCH_MAIN();
typedef char packing_is_ignored[sizeof(tare_bench_progress) == 32 ? 1 : -1];
"""
MICROSOFTS_SCOPES = r"""
#include <tare.h>

extern "C" int __cdecl printf(const char *, ...);
static void *landing[5];

static __declspec(noinline) void empty() { TARE_REGION("empty"); }
static __declspec(noinline) void jump() { TARE_REGION("jumped"); __builtin_longjmp(landing, 1); }
static __declspec(noinline) void land() { if (!__builtin_setjmp(landing)) jump(); }
static __declspec(noinline) void around()
{
    TARE_REGION("around");
    land();
    __asm__ volatile("mov $1000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx", "cc");
}

static int read(const char *name, uint32_t event)
{
    tare *region;
    int64_t value;

    tare_default(&region);
    tare_region(&region, region, name);
    return tare_read(region, TARE_ALL, event, &value, 0) ? -1 : (int)value;
}

int __cdecl main()
{
    empty();
    around();
    printf("%d %d %d", read("empty", 0), read("jumped", 1), read("around", 1));
}
"""


class Compilers:
    bits = 0

    def setUp(self):
        wine.require(self.bits)
        super().setUp()
        self.unit, self.program = self.folder / "a.obj", self.folder / "a.exe"
        self.gcc, self.library = wine.COMPILERS[self.bits], wine.folder(self.bits) / "tare.lib"

    def test_known_counts(self):
        clang = ["clang", f"--target={TARGETS[self.bits]}-w64-mingw32"]
        builds = [[self.gcc, "-O0"], [self.gcc, "-O2"], [self.gcc, "-O2", "-masm=intel"]]
        for words in [*builds, [*clang, "-O0"], [*clang, "-O2"]]:
            with self.subTest(words=words):
                run(*words, *FLAGS, "-c", SOURCE, "-o", self.unit)
                run(self.gcc, self.unit, self.library, "-o", self.program)
                output = wine.run(self.bits, self.program, env=VARIABLES).stdout
                self.assertEqual(output.splitlines(), EXPECTED)

    def test_scopes_know_their_calls(self):
        compiler = need(self.gcc.replace("gcc", "g++"))
        run(compiler, "-std=c++20", "-O2", "-static", f"-I{header.INCLUDE}",
            SOURCE.with_name("abandoned_calls.cpp"), self.library, "-o", self.program)
        self.assertEqual(wine.run(self.bits, self.program, env=VARIABLES).stdout, "right")

    def test_microsofts_scopes_know_their_calls(self):
        need("clang")
        source = self.unit.with_suffix(".cpp")
        source.write_text(MICROSOFTS_SCOPES)
        run("clang", "--driver-mode=cl", f"--target={TARGETS[self.bits]}-pc-windows-msvc", "/O2",
            "/Zl", "/GS-", "/clang:-ffreestanding", "/U__clang__", "/c", f"/I{header.INCLUDE}",
            f"/Fo{self.unit}", "--", source)
        run(self.gcc, self.unit, self.library, "-o", self.program)
        output = wine.run(self.bits, self.program, env=VARIABLES).stdout
        # The loop; the calls of land and jump, the test of setjmp's result, the jump, the return.
        empty, jumped, around = map(int, output.split())
        self.assertEqual((empty, jumped), (0, -1))
        self.assertIn(around, range(1004, 1010))

    def test_microsofts_dialect_with_other_defaults(self):
        need("clang")
        source = self.unit.with_suffix(".c")
        source.write_text(FOR_MICROSOFT)
        cl = ["clang", "--driver-mode=cl", f"--target={TARGETS[self.bits]}-pc-windows-msvc"]
        cl += ["/W3", "/WX", "/Gz", "/O2", "/Zl", "/GS-", "/clang:-ffreestanding", "/c"]
        # On x86, clang takes no notice of a pack pragma that is wider than a pointer.
        cl += ["/Zp1"] if self.bits == 64 else []
        for flags in (["/TC"], ["/TC", "/U__clang__"], ["/TP", "/U__clang__"]):
            with self.subTest(flags=flags):
                run(*cl, *flags, f"/I{header.INCLUDE}", f"/Fo{self.unit}", "--", source)
                needed = re.findall(r"U _?(\S*tare\S*)", output_of("nm", self.unit))
                self.assertIn("tare_bench_register", needed)
                self.assertEqual([name for name in needed if not name.isidentifier()], [])

    def test_products_need_only_system_dlls_and_names_are_plain(self):
        for product in ("tare.exe", "tare.dll"):
            listing = output_of("objdump", "-p", wine.folder(self.bits) / product)
            needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)", listing)}
            self.assertLessEqual(needed, {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "ntdll.dll"})
        exported = set(re.findall(r"^\t\[ *\d+\] (?:.* )?(tare\S+)$", listing, re.M))
        self.assertLessEqual(set(header.FUNCTIONS), exported)
        self.assertEqual([name for name in exported if not name.isidentifier()], [])


class X64(Compilers, Case):
    bits = 64


class X86(Compilers, Case):
    bits = 32
