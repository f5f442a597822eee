/* A stream's life, and the notes in its journal. */
#include "stream.h"

#include "count/backends/soft/soft.h"

#include <stdio.h>

bool stream_break(struct stream *stream)
{
	if (!stream->is_broken && !stream->collector->is_out_of_memory)
		snprintf(
			stream->collector->result.fault, REASON_BYTES,
			"the program wrote over the memory that it is recorded in; look for a wild "
			"pointer");
	stream->is_broken = true;
	return false;
}

bool stream_run_out_of_memory(struct stream *stream)
{
	stream->collector->is_out_of_memory = true;
	return stream_break(stream);
}

struct stream *stream_create(struct collector *collector, uint32_t index)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return NULL;
	stream->collector = collector;
	stream->journal = journal_at(collector->pool, index);
	stream->owner = stream->journal->owner;
	stream->table = index + 1;
	stream->is_muted = true;
	if (collector->settings.mode == RECORDING_TRACE &&
	    !(stream->routes = malloc(BUFFERED_ROUTES * sizeof(*stream->routes))))
		stream_run_out_of_memory(stream);
	if (collector->settings.wants_call_paths &&
	    !(stream->visits.recent = calloc(RECENT_VISITS, sizeof(struct visit))))
		stream_run_out_of_memory(stream);
	passes_reset(stream);
	return stream;
}

void stream_settle(struct stream *stream)
{
	struct collector *collector = stream->collector;
	struct calls *calls = &stream->calls;
	const struct parked *parked = calls->parked;

	if (!stream->origin.thread)
		return;
	/* No cost is on it, but the path tells the reader that some may be on a wrong one. */
	if (calls->has_erred) {
		paths_number(stream, calls_unknown_node(calls));
		paths_flush(stream);
		calls->has_erred = false;
	}
	routes_flush(stream, false);
	passes_read_counters(stream);
	costs_settle(stream);
	stream->unsettled_bytes = 0;
	collector->has_folded |= calls->has_folded;
	collector->has_overflowed |= calls->has_overflowed;
	if (calls->has_failed || calls->children.has_failed || parked->has_failed ||
	    parked->by_area.has_failed || parked->by_holder.has_failed ||
	    stream->made_up.has_failed || stream->targets.has_failed ||
	    stream->visits.earlier.has_failed || stream->extras.has_failed)
		stream_run_out_of_memory(stream);
}

static void end_thread(struct stream *stream)
{
	struct recording_item item = { .kind = ITEM_THREAD_END, .thread_end = stream->end };

	if (!stream->origin.thread)
		return;
	routes_land(stream);
	stream_settle(stream);
	item.thread_end.origin = stream->origin;
	stream_write(stream, &item);
	stream->origin.thread = 0;
	stream->is_muted = true;
	memset(&stream->surplus, 0, sizeof(stream->surplus));
}

void stream_destroy(struct stream *stream)
{
	struct recording_item item = { .kind = ITEM_TABLE_END, .route.table = stream->table };

	end_thread(stream);
	if (stream->routes)
		stream_write(stream, &item);
	spaces_leave(stream);
	calls_free(&stream->calls);
	map_clear(&stream->made_up);
	free(stream->executable);
	free(stream->told.items);
	free(stream->passes);
	free(stream->counters.items);
	free(stream->steps);
	free(stream->visits.recent);
	free(stream->routes);
	free(stream);
}

/* Takes it out of the collector's list. False if the parent's journal has not got that far. */
static bool take_inheritance(struct collector *collector, uint32_t token, struct inheritance *found)
{
	for (size_t i = collector->inheritances.count; i-- > 0;) {
		struct inheritance *each = &collector->inheritances.items[i];

		if (each->token != token)
			continue;
		*found = *each;
		*each = collector->inheritances.items[--collector->inheritances.count];
		return true;
	}
	return false;
}

static bool leave_inheritance(struct stream *stream, uint32_t token)
{
	struct inheritance inheritance = { token, .origin = stream->origin };

	calls_snapshot(&stream->calls, &inheritance.calls);
	if (ARRAY_ADD(stream->collector->inheritances, inheritance))
		return true;
	calls_free_snapshot(&inheritance.calls);
	return stream_run_out_of_memory(stream);
}

static bool start_thread(struct stream *stream, const struct journal_thread *thread,
			 const struct inheritance *inherited)
{
	end_thread(stream);
	if (!stream->space && !spaces_join(stream, inherited ? &inherited->origin : NULL))
		return false;
	if (!calls_start(&stream->calls, stream->collector->result.thread_count + 1,
			 &stream->space->parked))
		return stream_run_out_of_memory(stream);
	if (inherited)
		calls_restore(&stream->calls, &inherited->calls);

	uint32_t number = write_thread(stream->collector->writer, stream->space->number,
				       thread->thread_id, thread->name);
	/* A writer that has failed gives no numbers. */
	stream->origin.thread = number ? number : UINT32_MAX;
	stream->end = (struct recording_thread_end){ 0 };
	stream->is_muted = thread->flags & JOURNAL_ONLY_REGIONS;
	samples_start(stream);
	stream->collector->result.thread_count++;
	return true;
}

static bool take_thread(struct stream *stream, const struct journal_thread *thread)
{
	struct collector *collector = stream->collector;
	struct inheritance inherited = { 0 };
	bool is_heir = thread->token && take_inheritance(collector, thread->token, &inherited);

	/* A broken journal may never get as far as the fork. */
	stream->is_stalled = thread->token && !is_heir && !collector->result.fault[0] &&
			     !collector->is_out_of_memory;
	if (stream->is_stalled)
		return false;

	bool has_started = start_thread(stream, thread, is_heir ? &inherited : NULL);
	calls_free_snapshot(&inherited.calls);
	return has_started;
}

static bool take_partial(struct stream *stream, const struct journal_partial *partial)
{
	size_t index = (size_t)partial->exit + MADE_UP_PASSES;

	if (index >= stream->pass_count || partial->steps > stream->passes[index].steps)
		return stream_break(stream);
	decode_pass(stream, passes_cut_short(stream, &stream->passes[index], partial->steps), 0, 0);
	return true;
}

static void take_signal(struct stream *stream, uint32_t kind, const struct journal_signal *signal)
{
	if (kind == JOURNAL_FATAL_SIGNAL) {
		stream->end.signal = (uint32_t)signal->number;
		stream->end.address = signal->pc;
		return;
	}
	routes_add_signal(stream, signal->pc, signal->next_pc);
	if (!stream->collector->settings.wants_call_paths)
		return;
	if (kind == JOURNAL_SIGNAL)
		calls_enter_handler(&stream->calls, signal);
	else
		calls_leave_handler(&stream->calls, signal);
}

/* The stack that it goes to may have been left by another thread, so the order matters. */
static bool take_switch(struct stream *stream, const struct journal_switch *move)
{
	uint64_t *latest = &stream->space->latest_ticket;

	stream->is_stalled = move->ticket && move->ticket - 1 > *latest;
	if (stream->is_stalled) {
		stream->awaited_ticket = move->ticket;
		return false;
	}
	*latest += move->ticket > *latest;
	if (!stream->is_muted)
		calls_switch(&stream->calls, move);
	return true;
}

static bool take_look(struct stream *stream, const struct journal_look *head, size_t bytes)
{
	struct look *look = &stream->calls.look;
	size_t count = (bytes - sizeof(*head)) / sizeof(uint64_t);

	if (!ARRAY_RESERVE(look->words, count + 1))
		return stream_run_out_of_memory(stream);
	look->stack = calls_await_landing(&stream->calls) ? head->stack : 0;
	look->follows_call = head->follows_call;
	look->words.count = count;
	memcpy(look->words.items, head + 1, count * sizeof(uint64_t));
	return true;
}

static void take_obstacle(const struct stream *stream, uint32_t obstacle)
{
	char *fault = stream->collector->result.fault;

	if (!stream->is_muted && !fault[0] && obstacle < SOFT_OBSTACLES)
		flaw_describe(obstacle ? flaw_of_obstacle(obstacle) : FLAW_JUMPED_OUT, 0, fault);
}

static bool add_counter(struct stream *stream, uint32_t exit)
{
	if (stream->counters.count == JOURNAL_MAX_COUNTERS)
		return stream_break(stream);
	return ARRAY_ADD(stream->counters, (struct counter){ .pass = exit + MADE_UP_PASSES }) ||
	       stream_run_out_of_memory(stream);
}

static bool take_thread_note(struct stream *stream, uint32_t kind, const void *data, size_t bytes)
{
	const struct journal_instruction *instruction = data;

	switch (kind) {
	case JOURNAL_NAME:
		write_thread_name(stream->collector->writer, stream->origin.thread, data);
		return true;
	case JOURNAL_SPAWN:
		return leave_inheritance(stream, *(const uint32_t *)data);
	case JOURNAL_MAPPING:
		return spaces_take_mapping(stream, data);
	case JOURNAL_PARTIAL:
		return take_partial(stream, data);
	case JOURNAL_INSTRUCTION:
		decode_pass(stream, passes_of_instruction(stream, instruction),
			    instruction->next_pc, instruction->stack);
		return true;
	case JOURNAL_SIGNAL:
	case JOURNAL_SIGNAL_RETURN:
	case JOURNAL_FATAL_SIGNAL:
		take_signal(stream, kind, data);
		return true;
	case JOURNAL_SWITCH:
		return take_switch(stream, data);
	case JOURNAL_LOOK:
		return take_look(stream, data, bytes);
	case JOURNAL_ENTER:
	case JOURNAL_LEAVE:
		routes_land(stream);
		calls_close_all(&stream->calls);
		stream->is_muted = kind == JOURNAL_LEAVE;
		return true;
	case JOURNAL_OBSTACLE:
		take_obstacle(stream, *(const uint32_t *)data);
		return true;
	default:
		return stream_break(stream);
	}
}

bool stream_take_note(struct stream *stream, uint32_t kind, const void *data, size_t bytes)
{
	static const uint8_t least_bytes[] = {
		[JOURNAL_THREAD] = sizeof(struct journal_thread),
		[JOURNAL_SPAWN] = sizeof(uint32_t),
		[JOURNAL_MAPPING] = offsetof(struct journal_mapping, path),
		[JOURNAL_PAIR] = sizeof(struct journal_pair),
		[JOURNAL_COUNTER] = sizeof(uint32_t),
		[JOURNAL_VALUES] = sizeof(uint64_t),
		[JOURNAL_PARTIAL] = sizeof(struct journal_partial),
		[JOURNAL_INSTRUCTION] = sizeof(struct journal_instruction),
		[JOURNAL_SIGNAL] = sizeof(struct journal_signal),
		[JOURNAL_SIGNAL_RETURN] = sizeof(struct journal_signal),
		[JOURNAL_FATAL_SIGNAL] = sizeof(struct journal_signal),
		[JOURNAL_OBSTACLE] = sizeof(uint32_t),
		[JOURNAL_SWITCH] = sizeof(struct journal_switch),
		[JOURNAL_LOOK] = sizeof(struct journal_look),
	};
	const uint64_t *words = data;

	if (kind >= sizeof(least_bytes) || bytes < least_bytes[kind])
		return stream_break(stream);
	switch (kind) {
	case JOURNAL_EXECUTABLE:
		free(stream->executable);
		return (stream->executable = strdup(data)) || stream_run_out_of_memory(stream);
	case JOURNAL_THREAD:
		return take_thread(stream, data);
	case JOURNAL_TRACE:
		return passes_define(stream, data, bytes);
	case JOURNAL_FLUSH:
		routes_land(stream);
		stream_settle(stream);
		stream->told.count = 0;
		stream->epoch++;
		return passes_reset(stream);
	case JOURNAL_THREAD_END:
		/* The parent of a vfork child says so too, in case the child could not. */
		end_thread(stream);
		stream->epoch++;
		return true;
	case JOURNAL_PAIR:
		return passes_define_pair(stream, data);
	case JOURNAL_COUNTER:
		return add_counter(stream, *(const uint32_t *)data);
	case JOURNAL_VALUES:
		return passes_take_values(stream, words[0], words + 1, bytes / sizeof(*words) - 1);
	default:
		return stream->origin.thread ? take_thread_note(stream, kind, data, bytes)
					     : stream_break(stream);
	}
}
