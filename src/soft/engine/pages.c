#include "pages.h"

#include "emit.h"
#include "translate.h"

#define LINE_BYTES 64u
#define SHIFT_LEFT 4u
#define SHIFT_RIGHT 5u
/* No address plus this is a page offset, so no landing matches. */
#define UNCHECKED_KEY (UINT64_C(1) << 62)

static struct page *find_page(const struct engine *engine, uint64_t address)
{
	uint32_t index = table_find(&engine->page_by_address, page_floor(address));

	return index ? &engine->pages.at[index] : NULL;
}

static uint8_t *snapshot_of(const struct engine *engine, const struct page *page)
{
	return engine->snapshots + (size_t)(page - engine->pages.at) * PAGE_BYTES;
}

static void snapshot_step(const struct engine *engine, struct page *page, const struct step *step)
{
	uint64_t first = (step->pc - page->address) / LINE_BYTES;
	uint64_t last = (step_end(step) - 1 - page->address) / LINE_BYTES;

	for (uint64_t line = first; line <= last; line++) {
		if (page->lines >> line & 1)
			continue;
		copy_bytes(snapshot_of(engine, page) + line * LINE_BYTES,
			   pointer_to(page->address + line * LINE_BYTES), LINE_BYTES);
		page->lines |= UINT64_C(1) << line;
	}
}

void pages_add_trace(struct engine *engine, struct trace *trace, const struct path *path)
{
	if (!trace->checks_itself && !engine->mode.is_intermittent)
		return;

	struct page *page = find_page(engine, trace->pc);
	if (!page) {
		page = &engine->pages.at[engine->pages.count];
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): room was reserved. */
		*page = (struct page){ .address = page_floor(trace->pc),
				       .landing_key = UNCHECKED_KEY };
		table_put(&engine->page_by_address, page->address, engine->pages.count++);
	}
	trace->page = (uint32_t)(page - engine->pages.at);
	if (trace->checks_itself) {
		trace->next_in_page = page->first_trace;
		page->first_trace = (uint32_t)(trace - engine->traces.at);
		return;
	}
	pages_check(engine, page);
	for (uint32_t i = 0; i < path->count + (path->end == PATH_BEFORE); i++)
		snapshot_step(engine, page, &path->steps[i]);
}

bool pages_check(struct engine *engine, struct page *page)
{
	const uint8_t *now = pointer_to(page->address);
	const uint8_t *then = snapshot_of(engine, page);
	uint64_t difference = 0;

	if (page->is_checked)
		return true;
	for (uint64_t lines = page->lines; lines; lines &= lines - 1) {
		uint32_t start = (uint32_t)__builtin_ctzll(lines) * LINE_BYTES;

#pragma GCC unroll 8
		for (uint32_t i = 0; i < LINE_BYTES; i += 8)
			difference |= load64(now + start + i) ^ load64(then + start + i);
	}
	if (difference)
		return false;
	page->is_checked = true;
	page->landing_key = -page->address;
	page->next_checked = engine->checked_pages;
	engine->checked_pages = (uint32_t)(page - engine->pages.at);
	return true;
}

bool pages_agree_with(struct engine *engine, const struct path *path)
{
	struct page *page = engine->mode.is_intermittent ? find_page(engine, path->pc) : NULL;

	return !page || !page->lines || (path->class == CODE_STABLE && pages_check(engine, page));
}

void pages_new_epoch(struct engine *engine)
{
	while (engine->checked_pages) {
		struct page *page = &engine->pages.at[engine->checked_pages];

		page->is_checked = false;
		page->landing_key = UNCHECKED_KEY;
		engine->checked_pages = page->next_checked;
	}
}

static bool invalidate_page(struct engine *engine, struct page *page)
{
	while (page->first_trace) {
		const struct trace *trace = &engine->traces.at[page->first_trace];

		/* The entry of a trace that has been replaced must go on leading to the new one. */
		if (engine_find_trace(engine, trace->pc) == trace)
			patch_jump(engine->code + trace->start,
				   engine_exit_stub(engine, &engine->exits.at[trace->first_exit]));
		page->first_trace = trace->next_in_page;
	}
	return page->lines != 0;
}

bool pages_invalidate(struct engine *engine, uint64_t start, uint64_t end)
{
	bool had_snapshot = false;
	/* An instruction may begin in the page before. */
	uint64_t first = page_floor(start) - (start >= PAGE_BYTES ? PAGE_BYTES : 0);
	uint64_t page_count = (end - first + PAGE_BYTES - 1) / PAGE_BYTES;
	bool by_address = page_count < engine->pages.count;

	OBSERVE(engine, forget_range, start, end);
	for (uint64_t i = 0; i < (by_address ? page_count : engine->pages.count - 1); i++) {
		struct page *page = by_address ? find_page(engine, first + i * PAGE_BYTES)
					       : &engine->pages.at[i + 1];

		if (page && page->address >= first && page->address < end)
			had_snapshot |=
				invalidate_page(engine, page) && page->address >= page_floor(start);
	}
	return had_snapshot;
}

static void emit_leave_check(struct engine *engine)
{
	emit_flags_from_rax(engine);
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
	emit_restore(engine, SOFT_RDX);
}

/* shl rcx, bytes * 8 or shr rcx, bytes * 8 */
static void emit_shift(struct engine *engine, uint32_t operation, uint32_t bytes)
{
	EMIT(engine, REX_W, 0xc1);
	emit_byte(engine, MODRM(3u, operation, SOFT_RCX));
	emit_byte(engine, bytes * 8);
}

/*
 * mov rcx, expected; xor rcx, [rdx + offset]; jne failure. The bytes of the word that lie before
 * or after the trace may be data, so they are shifted out.
 */
static void emit_comparison(struct engine *engine, uint64_t expected, uint32_t offset,
			    uint32_t bytes_before, uint32_t bytes_after, const uint8_t *failure)
{
	emit_move_constant(engine, SOFT_RCX, expected);
	emit_byte(engine, REX_W);
	emit_with_address(engine, 0x33, SOFT_RCX, SOFT_RDX, (int32_t)offset);
	if (bytes_after)
		emit_shift(engine, SHIFT_LEFT, bytes_after);
	if (bytes_before)
		emit_shift(engine, SHIFT_RIGHT, bytes_after + bytes_before);
	emit_branch(engine, CONDITION_NOT_EQUAL, failure);
}

void pages_emit_self_check(struct engine *engine, struct trace *trace, const struct path *path)
{
	uint8_t expected[(MAX_STEPS + 2) * sizeof(path->steps[0].bytes)];
	/* Whole aligned words are read, since the program may have alignment checks on. */
	uint32_t start = path->pc % 8;
	uint32_t end = start;
	const uint8_t *failure = engine->cursor;

	/* The way out comes first, so that the comparisons can refer to it. */
	trace->check_failed = engine_offset(engine);
	emit_leave_check(engine);
	emit_jump(engine,
		  engine_exit_stub(engine, translate_add_first_exit(engine, trace, EXIT_STALE)));
	trace->start = engine_offset(engine);
	zero_bytes(expected, 8);
	for (uint32_t i = 0; i < path->count + (path->end == PATH_BEFORE); i++) {
		__builtin_memcpy(expected + end, path->steps[i].bytes, 8);
		__builtin_memcpy(expected + end + 8, path->steps[i].bytes + 8, 8);
		end += path->steps[i].shape->length;
	}
	emit_spill(engine, SOFT_RAX);
	emit_spill(engine, SOFT_RCX);
	emit_spill(engine, SOFT_RDX);
	emit_flags_to_rax(engine);
	emit_move_constant(engine, SOFT_RDX, path->pc - start);
	for (uint32_t offset = 0; offset < end; offset += 8)
		emit_comparison(engine, load64(expected + offset), offset, offset ? 0 : start,
				offset + 8 > end ? offset + 8 - end : 0, failure);
	emit_leave_check(engine);
}
