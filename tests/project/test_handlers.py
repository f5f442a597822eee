"""Signal handlers in a region work as natively, however the library comes into the program."""

import re
from pathlib import Path

from project.products import HERE
from support import INCLUDE, SHARED, STATIC, TARE, Case, need, output_of, run

EXPECTED = [
    "asynchronous: 2 destroyed, cancelled",
    "deferred: 2 destroyed, cancelled",
    "throw: 2 destroyed, invalid, backtrace as natively",
    "afterwards: 1000 exact",
]

CRASH = """
#include <tare.h>
__attribute__((noinline)) void store(volatile int *place) { *place = 1; }
int main(void) { TARE_REGION("crash"); store((int *)8); }
"""

SKIPS = """
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <tare.h>
static volatile int alarms;
static void count(int number) { alarms++; }
static void skip(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}
int main(void)
{
	int64_t value = 20000;
	uint32_t quality;
	tare *set;

	tare_open(&set, "branches", "backend=soft");
	sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = skip, .sa_flags = SA_SIGINFO }, 0);
	tare_begin(set);
	__asm__ volatile("ud2");
	tare_end();
	tare_read(set, TARE_LAST, 0, &value, &quality);
	puts(tare_quality_name(quality));
	signal(SIGALRM, count);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 3000 }, { 0, 3000 } }, 0);
	do {
		tare_begin(set);
		__asm__ volatile("mov $20000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx");
		tare_end();
		tare_read(set, TARE_LAST, 0, &value, &quality);
	} while (alarms < 50 && value == 20000);
	printf("%ld %s\\n", value, tare_quality_name(quality));
}
"""

# Compiled Java checks for null, and divides by zero, by taking the fault.
JAVA = """
public class Faults {
    int value = 1;
    static native String count();
    static int read(Faults object, int divisor) {
        try { return object.value / divisor; }
        catch (NullPointerException error) { return 100; }
        catch (ArithmeticException error) { return 1000; }
    }
    static int work() {
        int sum = 0;
        for (int i = 0; i < 30; i++)
            sum += read(i % 3 == 0 ? null : new Faults(), i % 3 - 1);
        return sum;
    }
    public static void main(String[] arguments) {
        System.load(arguments[0]);
        for (int i = 0; i < 100000; i++)
            read(new Faults(), 1);
        System.out.println(count());
    }
}
"""

JNI = """
#include <jni.h>
#include <stdio.h>
#include <tare.h>
JNIEXPORT jstring JNICALL Java_Faults_count(JNIEnv *java, jclass class)
{
	jmethodID work = (*java)->GetStaticMethodID(java, class, "work", "()I");
	char text[64];
	int64_t value;
	uint32_t quality;
	tare *set;

	tare_open(&set, "instructions", "backend=soft");
	tare_begin(set);
	int sum = (*java)->CallStaticIntMethod(java, class, work);
	tare_end();
	tare_read(set, TARE_LAST, 0, &value, &quality);
	sprintf(text, "%d %s", sum, tare_quality_name(quality));
	return (*java)->NewStringUTF(java, text);
}
"""


class Handlers(Case):
    def build(self, *flags):
        program = self.folder / "handlers"
        run("g++", "-O2", "-fnon-call-exceptions", "-pthread", *INCLUDE, HERE / "handlers.cpp",
            *flags, "-o", program)
        return program

    def build_c(self, source, *flags):
        (self.folder / "source.c").write_text(source)
        run("gcc", "-O1", *INCLUDE, "source.c", *flags, *SHARED, "-o", "built", cwd=self.folder)
        return self.folder / "built"

    def test_shared_library_alone_and_in_a_counted_program(self):
        program = self.build(*SHARED)
        self.assertEqual(output_of(program).splitlines(), EXPECTED)
        counted = output_of(TARE, "stat", "--backend=soft", "-e", "instructions", "--", program)
        self.assertEqual(counted.splitlines(), EXPECTED)

    def test_static_library_far_from_libc(self):
        self.assertEqual(output_of(self.build("-no-pie", *STATIC)).splitlines(), EXPECTED)

    def test_plugin_that_is_then_unloaded(self):
        host = self.folder / "host"
        run("gcc", HERE / "handlers_host.c", "-ldl", "-o", host)
        for library in (SHARED, STATIC):
            with self.subTest(library=library):
                plugin = self.build("-shared", "-fPIC", "-DHANDLERS_AS_PLUGIN", *library)
                self.assertEqual(output_of(host, plugin).splitlines(),
                                 [*EXPECTED, "2 signals, unloaded"])

    def test_address_sanitizer_reports_the_programs_stack(self):
        program = self.build_c(CRASH, "-g", "-fsanitize=address")
        result = run(program, status=None, env={"TARE_OPTIONS": "backend=soft"})
        self.assertRegex(result.stderr, r"#0 \S+ in store .*\n +#1 \S+ in main ")

    def test_handlers_return_under_valgrind(self):
        valgrind = need("valgrind")
        program = self.build_c(SKIPS)
        self.assertEqual(output_of(program), "exact\n20000 exact\n")
        self.assertEqual(output_of(valgrind, "--tool=none", "--log-file=/dev/null", program),
                         "invalid\n20000 exact\n")

    def test_core_has_the_programs_stack(self):
        gdb = need("gdb")
        program = self.build_c(CRASH)
        run("sh", "-c", 'ulimit -c unlimited; exec "$0"', program, status=None, cwd=self.folder,
            env={"TARE_OPTIONS": "backend=soft"})
        cores = list(self.folder.glob("core*"))
        if not cores:
            self.skipTest("this system writes no core file in the program's folder")
        stack = output_of(gdb, "-batch", "-nx", "-ex", "backtrace", program, cores[0])
        self.assertEqual(re.findall(r"^#\d .* in (\w+)", stack, re.M)[-2:], ["store", "main"])

    def test_java_takes_its_faults_inside_a_region(self):
        home = Path(need("javac")).resolve().parent.parent
        (self.folder / "Faults.java").write_text(JAVA)
        run(home / "bin/javac", "Faults.java", cwd=self.folder)
        library = self.build_c(JNI, "-shared", "-fPIC", f"-I{home}/include",
                               f"-I{home}/include/linux")
        output = output_of(home / "bin/java", "-Xbatch", "-cp", ".", "Faults", library,
                           cwd=self.folder)
        self.assertEqual(output, f"{10 * (100 + 1000 + 1)} exact\n")
