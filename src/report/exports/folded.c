/* Folded stacks, as flamegraph.pl, speedscope and inferno read them: "main;parse;next 1200". */
#include "report/formats.h"
#include "report/profile/calls.h"

#include <inttypes.h>

/* A semicolon would start another frame. */
static void add_frame_name(struct text *text, const char *name)
{
	text_add_visible(text, name);
	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] == ';')
			text->data[i] = ':';

	/* A number before the count would be read as the "before" of a differential graph. */
	char *last = text->length ? strrchr(text->data, ' ') : NULL;
	if (last && strspn(last + 1, "0123456789.") == strlen(last + 1))
		*last = '_';
}

static void put_stack(struct subject *subject, const struct map *stacks, const struct stack *stack)
{
	const struct function *function = function_at(&subject->profile, stack->function);

	if (stack->parent) {
		put_stack(subject, stacks, map_at(stacks, stack->parent));
		fputc(';', subject->sink->stream);
	}
	sink_put(subject->sink, add_frame_name, function->name);
	if (function->is_inlined)
		fputs("_[i]", subject->sink->stream);
}

int export_folded(struct subject *subject)
{
	struct profile *profile = &subject->profile;
	struct map stacks;

	calls_gather_stacks(profile, &stacks, false);
	if (!profile->has_call_paths)
		profile_note(
			profile,
			"There are no call paths, so each stack is one function; record with -g.");
	for (uint32_t i = 1; i <= stacks.count && !sink_check(subject->sink); i++) {
		const struct stack *stack = map_at(&stacks, i);

		if (!stack->self[profile->chosen_event])
			continue;
		put_stack(subject, &stacks, stack);
		fprintf(subject->sink->stream, " %" PRIu64 "\n",
			stack->self[profile->chosen_event]);
	}
	map_clear(&stacks);
	return 0;
}
