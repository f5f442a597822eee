/* kernels.S */
#ifndef TESTS_KERNELS_H
#define TESTS_KERNELS_H

#include <tare_profile.h>

void spin(uint32_t passes);
void count_up(volatile uint64_t *counter, uint32_t passes);
void fill(void *memory, uint64_t bytes);
void sweep(const void *memory, uint32_t lines);
void call_in_region(tare *region, uint64_t function, const volatile void *first, uint64_t second);
void across_pages(tare *set);

extern const char count_up_dec[], count_up_branch[], fill_rep[];

#endif
