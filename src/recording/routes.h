/* The tables of routes that the writer and the reader both keep, and the walking of them. */
#pragma once

#include "base/array.h"
#include "recording.h"

#define ROUTES_MAX_BYTES (UINT64_C(1) << 31)
/* The writer's own table, which has a route for each distinct branch in an ITEM_BRANCHES. */
#define SINGLE_BRANCH_TABLE 0u

struct route {
	uint64_t entry;
	uint32_t count;
	bool is_open; /* its last branch goes to the next route */
	/* For the writer: whether its filter of that generation wants none of the addresses. */
	bool is_unwanted;
	uint32_t generation;
	struct recording_branch branches[];
};

struct route_table {
	struct route **routes;
	size_t capacity;
};

/* All zeros is empty. */
struct routes {
	struct route_table *tables;
	size_t capacity;
	uint64_t bytes;
};

/* A thread's branch whose target is not known yet. */
struct open_branch {
	bool is_open;
	struct recording_branch branch;
};

/* Gives 0, or TARE_ETOOMANY or TARE_ENOMEM with the error set. */
int routes_define(struct routes *routes, const struct recording_route *route);
void routes_forget(struct routes *routes, uint32_t table);
void routes_free(struct routes *routes);

static inline struct route_table routes_table(const struct routes *routes, uint32_t table)
{
	return table < routes->capacity ? routes->tables[table] : (struct route_table){ 0 };
}

/* NULL if it is not defined. */
static inline struct route *route_at(struct route_table table, uint64_t id)
{
	return id < table.capacity ? table.routes[id] : NULL;
}

#define ROUTE_WALK_ROOM (RECORDING_MAX_ROUTE_BRANCHES + 1)

/* Stores the branches that a step completes, and gives their end. */
static inline struct recording_branch *
route_walk(const struct route *route, struct open_branch *open, struct recording_branch *out)
{
	if (open->is_open) {
		*out = open->branch;
		out++->to = route->entry;
	}
	for (uint32_t i = 0; i < route->count; i++)
		*out++ = route->branches[i];
	open->is_open = route->is_open;
	if (route->is_open)
		open->branch = *--out;
	return out;
}
