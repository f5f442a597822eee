/* A function's instructions, with their costs. */
#include "code.h"

#define MAX_QUIET_BYTES 160u /* of code that never ran, before it is left out */

/* Fills in the rest of `shown`. Gives its length, or 0 if its code is not at hand. */
static uint32_t add_instruction(instruction_list *list, const struct profile *profile,
				const struct function *function, struct shown_instruction shown)
{
	struct symbols *symbols = module_at(profile, function->module)->symbols;
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	struct instruction instruction = { 0 };
	bool is_read = instruction_read(symbols, shown.address, &instruction, shown.text);
	const struct symbol *target =
		instruction.target ? symbols_function_at(symbols, instruction.target) : NULL;

	if (!is_read)
		shown.text[0] = '\0';
	if (target && (target != function->symbol || target->start == instruction.target))
		shown.target = target->name;
	if (symbols_frames_at(symbols, shown.address, frames) && frames->file && frames->line) {
		shown.file = frames->file;
		shown.line = frames->line;
	}
	memory_note(ARRAY_ADD(*list, shown));
	return is_read ? instruction.bytes : 0;
}

/* Instructions that cost nothing. False if some are left out. */
static bool add_quiet_code(instruction_list *list, const struct profile *profile,
			   const struct function *function, uint64_t start, uint64_t end)
{
	/* Samples and traces also leave code that did run without a cost. */
	uint64_t most = profile->mode == RECORDING_EXACT ? MAX_QUIET_BYTES : 4 * MAX_QUIET_BYTES;

	if (start >= end)
		return true;
	if (!function->symbol || end - start > most)
		return false;
	for (uint32_t bytes = 1; start < end && bytes; start += bytes)
		bytes = add_instruction(list, profile, function,
					(struct shown_instruction){ .address = start });
	return true;
}

instruction_list instructions_of_function(const struct profile *profile, uint32_t number)
{
	const struct function *function = function_at(profile, number);
	bool has_code = module_at(profile, function->module)->kind == MODULE_FILE;
	uint64_t next = function->symbol && has_code ? function->symbol->start : UINT64_MAX;
	instruction_list list = { 0 };

	for (uint32_t i = 0; i < function->site_count; i++) {
		const struct site *site = function_site(profile, function, i);

		/* Such a site may be a byte inside a call, from a sample's return address. */
		if (counts_are_zero(site->self, profile->event_count) && !site_executions(site))
			continue;

		struct shown_instruction shown = { .address = site->address, .site = site };
		shown.follows_gap = !add_quiet_code(&list, profile, function, next, site->address);

		uint32_t bytes = add_instruction(&list, profile, function, shown);
		next = bytes ? site->address + bytes : UINT64_MAX;
	}
	if (function->symbol)
		add_quiet_code(&list, profile, function, next, function->symbol->end);
	return list;
}

void instructions_write(const struct printer *printer, const instruction_list *instructions)
{
	struct json *json = printer->json;

	json_open_array(json, "instructions");
	foreach (shown, *instructions) {
		json_open_row(json, NULL);
		json_put_hex(json, "address", true, shown->address);
		json_put_string(json, "text", shown->text[0] ? shown->text : NULL);
		if (shown->target)
			json_put_string(json, "target", shown->target);
		if (shown->file)
			write_source(json, shown->file, shown->line);
		if (shown->site)
			write_costs(printer, "self", shown->site->self);
		if (shown->site && shown->site->kind == BRANCH_CONDITIONAL)
			branch_write_outcomes(printer, shown->site);
		if (shown->follows_gap)
			json_put_truth(json, "follows_gap", true);
		json_close(json);
	}
	json_close(json);
}
