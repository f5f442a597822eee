// The same work under Google Benchmark, at its default settings.
#include "kernels.h"

#include <benchmark/benchmark.h>

template <void (*function)()> static void call(benchmark::State &state)
{
	while (state.KeepRunning())
		function();
}

int main(int argc, char **argv)
{
	benchmark::RegisterBenchmark("empty", call<empty>);
	benchmark::RegisterBenchmark("key_setup", call<key_setup>);
	benchmark::RegisterBenchmark("one_second", call<one_second>);
	benchmark::RegisterBenchmark("mix", call<mix>);
	benchmark::RegisterBenchmark("mix_copy", call<mix_copy>);
	benchmark::RegisterBenchmark("mix_more", call<mix_more>);
	benchmark::Initialize(&argc, argv);
	benchmark::RunSpecifiedBenchmarks();
	return 0;
}
