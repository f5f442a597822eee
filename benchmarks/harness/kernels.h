/* The functions that both tare and Google Benchmark time. */
#ifndef BENCHMARKS_KERNELS_H
#define BENCHMARKS_KERNELS_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)
void empty(void);
/* Blowfish's key schedule, twice over, on tables of arbitrary numbers. */
void key_setup(void);
/* A chain of multiplies that takes a second at 3 GHz. */
void one_second(void);
/* In mixing.S. The copy is at another offset, and the last does 2% more passes. */
void mix(void);
void mix_copy(void);
void mix_more(void);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
