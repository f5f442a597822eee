/*
 * Addresses that tare holds and keeps nothing in: room for the heap, and the filling that fixes a
 * reproducible layout. They only steer what the kernel places by itself. A program that asks for
 * one by name gets it, as a JIT does that wants its code near the executable.
 */
#pragma once

#include "soft/hosts/linux/kernel.h"

#define MAX_VACANCIES 256u

/* In no order. None touches another. */
struct vacancies {
	uint32_t count;
	struct vacancy {
		uint64_t start;
		uint64_t end;
	} at[MAX_VACANCIES];
};

/* For pages that have been mapped with no access. With no room to list them, they are unmapped. */
void vacancies_add(struct vacancies *vacancies, uint64_t start, uint64_t end);
/* For pages that are about to be replaced or unmapped. */
void vacancies_remove(struct vacancies *vacancies, uint64_t start, uint64_t end);
/* Unmaps whatever it holds of these pages. */
void vacancies_free(struct vacancies *vacancies, uint64_t start, uint64_t end);
uint64_t vacancies_bytes_within(const struct vacancies *vacancies, uint64_t start, uint64_t end);
