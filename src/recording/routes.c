#include "routes.h"

#include "base/error.h"

static size_t route_bytes(uint32_t count)
{
	return sizeof(struct route) + count * sizeof(struct recording_branch);
}

static void drop_route(struct routes *routes, struct route *route)
{
	if (!route)
		return;
	routes->bytes -= route_bytes(route->count);
	free(route);
}

int routes_define(struct routes *routes, const struct recording_route *route)
{
	if (route->table > RECORDING_MAX_THREADS || route->id >= RECORDING_MAX_ROUTES ||
	    route->count > RECORDING_MAX_ROUTE_BRANCHES || routes->bytes > ROUTES_MAX_BYTES)
		return fail(TARE_ETOOMANY,
			    "the trace has more code than a recording can hold; trace a smaller "
			    "part of the program");
	if (!array_reach(&routes->tables, &routes->capacity, route->table, sizeof(*routes->tables)))
		return fail_out_of_memory();

	struct route_table *table = &routes->tables[route->table];
	size_t former_capacity = table->capacity;
	if (!array_reach(&table->routes, &table->capacity, route->id, sizeof(void *)))
		return fail_out_of_memory();
	routes->bytes += (table->capacity - former_capacity) * sizeof(void *);

	struct route *copy = malloc(route_bytes(route->count));
	if (!copy)
		return fail_out_of_memory();
	*copy = (struct route){ .entry = route->entry, .count = route->count };
	for (uint32_t i = 0; i < route->count; i++) {
		copy->is_open = route->branches[i].flags & BRANCH_TO_NEXT_ROUTE;
		copy->branches[i] = route->branches[i];
		copy->branches[i].flags &= BRANCH_MISPREDICTED | BRANCH_PREDICTED;
	}
	drop_route(routes, table->routes[route->id]);
	table->routes[route->id] = copy;
	routes->bytes += route_bytes(route->count);
	return 0;
}

void routes_forget(struct routes *routes, uint32_t number)
{
	struct route_table table = routes_table(routes, number);

	if (!table.routes)
		return;
	for (size_t id = 0; id < table.capacity; id++)
		drop_route(routes, table.routes[id]);
	free(table.routes);
	routes->bytes -= table.capacity * sizeof(void *);
	routes->tables[number] = (struct route_table){ 0 };
}

void routes_free(struct routes *routes)
{
	for (uint32_t table = 0; table < routes->capacity; table++)
		routes_forget(routes, table);
	free(routes->tables);
}
