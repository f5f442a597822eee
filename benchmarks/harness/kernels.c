#include "kernels.h"

#include <stdint.h>

#define ROUNDS 16
#define BOX_WORDS 256
#define STATE_WORDS (ROUNDS + 2 + 4 * BOX_WORDS)

/* The round keys, and then the four boxes. */
static uint32_t state[STATE_WORDS];

void empty(void)
{
}

static uint32_t substitute(uint32_t word)
{
	const uint32_t *boxes = state + ROUNDS + 2;

	return ((boxes[word >> 24] + boxes[BOX_WORDS + (word >> 16 & 0xff)]) ^
		boxes[2 * BOX_WORDS + (word >> 8 & 0xff)]) +
	       boxes[3 * BOX_WORDS + (word & 0xff)];
}

static void expand_key(uint32_t key)
{
	uint32_t left = 0, right = 0;

	for (int i = 0; i < STATE_WORDS; i++)
		state[i] = key = key * 1664525 + 1013904223;
	for (int i = 0; i < STATE_WORDS; i += 2) {
		for (int round = 0; round < ROUNDS; round += 2) {
			left ^= state[round];
			right ^= substitute(left) ^ state[round + 1];
			left ^= substitute(right);
		}

		uint32_t former_left = left;
		state[i] = left = right ^ state[ROUNDS + 1];
		state[i + 1] = right = former_left ^ state[ROUNDS];
	}
}

void key_setup(void)
{
	expand_key(1);
	expand_key(2);
}

void one_second(void)
{
	uint32_t product = 3;

	for (uint32_t i = 0; i < 250000000; i++)
		__asm__ volatile(".rept 4\nimul %0, %0\n.endr" : "+r"(product));
}
