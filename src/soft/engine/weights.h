/*
 * Weights: how much a stretch of code adds to each exact event.
 *
 * They are packed, a byte for each event, so that they can be summed as integers. There are as many
 * words as the events need, and the top byte of each is left free for its number.
 */
#pragma once

#include "shape.h"

#define WEIGHTS_IN_WORD 7u
#define WEIGHT_WORDS ((SOFT_EXACT_EVENTS + WEIGHTS_IN_WORD - 1) / WEIGHTS_IN_WORD)

struct weights {
	uint64_t words[WEIGHT_WORDS];
};

static inline void weights_put(struct weights *weights, uint32_t event, uint32_t amount)
{
	weights->words[event / WEIGHTS_IN_WORD] += (uint64_t)amount
						   << 8 * (event % WEIGHTS_IN_WORD);
}

static inline uint8_t weight_of(struct weights weights, uint32_t event)
{
	return (uint8_t)(weights.words[event / WEIGHTS_IN_WORD] >> 8 * (event % WEIGHTS_IN_WORD));
}

static inline void weights_add(struct weights *sum, struct weights more)
{
	for (uint32_t word = 0; word < WEIGHT_WORDS; word++)
		sum->words[word] += more.words[word];
}

/*
 * What each event means. For a repeated string instruction this leaves out the accesses, which
 * depend on RCX. It may be given an outline, so it can use only what those keep of a shape.
 */
static inline struct weights weights_of_instruction(const struct shape *shape, bool taken)
{
	struct weights weights = { { 0 } };

	weights_put(&weights, SOFT_INSTRUCTIONS, 1);
	if (shape->kind == SHAPE_REP)
		return weights;
	weights_put(&weights, SOFT_LOADS, shape->loads);
	weights_put(&weights, SOFT_STORES, shape->stores);
	if (shape->kind < SHAPE_JCC || shape->kind > SHAPE_RETURN)
		return weights;

	bool is_conditional = shape->kind == SHAPE_JCC || shape->kind == SHAPE_LOOP;
	weights_put(&weights, SOFT_BRANCHES, 1);
	weights_put(&weights, SOFT_CONDITIONAL_BRANCHES, is_conditional);
	weights_put(&weights, SOFT_TAKEN_BRANCHES, taken || !is_conditional);
	weights_put(&weights, SOFT_CALLS,
		    shape->kind == SHAPE_CALL || shape->kind == SHAPE_CALL_INDIRECT);
	return weights;
}
