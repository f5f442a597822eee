/* Two everyday loops that cost more than they need to. docs/hotspots.md finds out why. */
#include <stdint.h>
#include <stdio.h>

#define SIZE 1024
#define ROUNDS 4

static uint32_t image[SIZE][SIZE];
static uint32_t column_sums[SIZE];
static uint32_t bright[SIZE * SIZE];

__attribute__((noinline)) static void fill(void)
{
	uint32_t state = 1;

	for (int y = 0; y < SIZE; y++) {
		for (int x = 0; x < SIZE; x++) {
			state = state * 1664525 + 1013904223;
			image[y][x] = state >> 24;
		}
	}
}

#ifndef FIXED

__attribute__((noinline)) static void sum_columns(void)
{
	for (int x = 0; x < SIZE; x++)
		for (int y = 0; y < SIZE; y++)
			column_sums[x] += image[y][x];
}

__attribute__((noinline)) static size_t pick_bright(void)
{
	size_t count = 0;

	for (int y = 0; y < SIZE; y++)
		for (int x = 0; x < SIZE; x++)
			if (image[y][x] >= 128)
				bright[count++] = image[y][x];
	return count;
}

#else

__attribute__((noinline)) static void sum_columns(void)
{
	for (int y = 0; y < SIZE; y++)
		for (int x = 0; x < SIZE; x++)
			column_sums[x] += image[y][x];
}

__attribute__((noinline)) static size_t pick_bright(void)
{
	size_t count = 0;

	for (int y = 0; y < SIZE; y++) {
		for (int x = 0; x < SIZE; x++) {
			bright[count] = image[y][x];
			count += image[y][x] >= 128;
		}
	}
	return count;
}

#endif

int main(void)
{
	size_t count = 0;

	fill();
	for (int round = 0; round < ROUNDS; round++) {
		sum_columns();
		count = pick_bright();
	}
	printf("%u %zu %u\n", column_sums[7], count, bright[count / 2]);
	return 0;
}
