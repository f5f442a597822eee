"""Whether time and memory stay linear in the work, the distinct blocks and the threads."""

from program_runner import Runner
from program_workloads import PYTHON

WORK = "print(sum(len(str(i * i)) for i in range({count})))"

BLOCKS = """
	.intel_syntax noprefix
	.globl _start
_start:	mov ebp, 20
pass:	.rept {count}
	imul eax, eax, 69069
	add eax, ebp
	js 1f
1:
	.endr
	dec ebp
	jnz pass
	mov eax, 231
	xor edi, edi
	syscall
"""

THREADS = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
static pthread_barrier_t all;
static void *work(void *unused)
{
	char text[64];
	pthread_barrier_wait(&all);
	for (int i = 0; i < 50000; i++)
		snprintf(text, sizeof(text), "%d %g", i, i / 7.0);
	pthread_barrier_wait(&all);
	return unused;
}
int main(int argc, char **argv)
{
	pthread_t threads[64];
	int count = atoi(argv[1]);
	pthread_barrier_init(&all, NULL, count);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}
"""


def report_scaling(runner: Runner, mode: str, runs: int) -> None:
    def work(count: int) -> list[str]:
        return [PYTHON, "-I", "-c", WORK.format(count=count)]

    def blocks(count: int) -> list[str]:
        source = BLOCKS.format(count=count)
        return [runner.compile(f"blocks-{count}.s", source, "-nostdlib", "-static")]

    def threads(count: int) -> list[str]:
        return [runner.compile("threads.c", THREADS, "-pthread"), str(count)]

    print(f"\nScaling, mode {mode}")
    print(f"{'':<20}{'native s':>10}{'tare s':>10}{'extra MB':>10}   growth")
    for unit, make, sizes in (
        ("passes", work, (500_000, 5_000_000)),
        ("blocks", blocks, (20_000, 200_000)),
        ("threads", threads, (6, 64)),
    ):
        first: tuple[float, float] | None = None
        for size in sizes:
            command = make(size)
            seconds = runner.time(command, [mode], runs)
            extra_mb = runner.peak_mb(command, mode) - runner.peak_mb(command, "native")
            row = f"{size:>10,} {unit:<9}{seconds['native']:>10.3f}{seconds[mode]:>10.3f}"
            row += f"{extra_mb:>10.1f}"
            if first:
                row += f"   size x{size / sizes[0]:.1f}, time x{seconds[mode] / first[0]:.1f}"
                row += f", memory {extra_mb - first[1]:+.1f} MB"
            first = seconds[mode], extra_mb
            print(row, flush=True)
