// The same work under Google Benchmark, at its default settings.
#include "kernels.h"

#include <benchmark/benchmark.h>

template <void (*function)()> static void call(benchmark::State &state)
{
	while (state.KeepRunning())
		function();
}

BENCHMARK(call<empty>)->Name("empty");
BENCHMARK(call<key_setup>)->Name("key_setup");
BENCHMARK(call<one_second>)->Name("one_second");
BENCHMARK(call<mix>)->Name("mix");
BENCHMARK(call<mix_copy>)->Name("mix_copy");
BENCHMARK(call<mix_more>)->Name("mix_more");
BENCHMARK_MAIN();
