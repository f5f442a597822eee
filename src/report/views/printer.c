/* The parts of text and of JSON that views share. */
#include "views.h"

#include "base/numbers.h"

#include <inttypes.h>

#define MAX_SHOWN_COLUMNS 4u /* of more, only the leading one is shown */

struct printer printer_new(struct subject *subject, struct text *text, struct json *json)
{
	struct table table = { .has_colour = output_has_colour(&subject->request->output),
			       .indent = 2 };

	return (struct printer){ subject, &subject->profile, subject->request, text, json, table };
}

uint32_t printer_rows(const struct printer *printer, uint32_t usual)
{
	return printer->request->top ? printer->request->top : printer->json ? UINT32_MAX : usual;
}

uint32_t leading_column(const struct profile *profile)
{
	for (uint32_t event = profile->chosen_event; event < profile->event_count; event++)
		if (is_column(profile, event))
			return event;
	return profile->chosen_event;
}

bool has_rough_totals(const struct profile *profile)
{
	uint32_t event = leading_column(profile);

	return total_quality(profile, event) != profile->events[event].quality;
}

void open_array(const struct printer *printer, const char *key)
{
	if (printer->json)
		json_open_array(printer->json, key);
}

void close_json(const struct printer *printer)
{
	if (printer->json)
		json_close(printer->json);
}

void write_columns(const struct printer *printer, const uint64_t *costs)
{
	for (uint32_t event = 0; event < printer->profile->event_count; event++)
		if (is_column(printer->profile, event))
			json_put_count(printer->json, NULL, (int64_t)costs[event]);
}

void write_costs(const struct printer *printer, const char *key, const uint64_t *costs)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_values", key);
	json_put_count(printer->json, key, chosen_cost(printer->profile, costs));
	if (!costs) {
		json_put_literal(printer->json, name, "null");
		return;
	}
	json_open_list(printer->json, name);
	write_columns(printer, costs);
	json_close(printer->json);
}

void write_source(struct json *json, const char *file, uint32_t line)
{
	json_put_string(json, "file", file);
	json_put_count(json, "line", line ? line : TARE_NO_VALUE);
}

void print_line(struct printer *printer, enum colour colour, const char *string)
{
	struct text sound = { 0 }, visible = { 0 };

	text_add_utf8(&sound, string);
	text_add_visible(&visible, text_string(&sound));
	text_paint(printer->text, printer->table.has_colour ? colour : COLOUR_NONE,
		   text_string(&visible));
	text_add(printer->text, "\n");
	free_checked(&sound);
	free_checked(&visible);
}

void print_heading(struct printer *printer, const char *format, ...)
{
	struct text heading = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&heading, format, arguments);
	va_end(arguments);
	text_add(printer->text, printer->text->length ? "\n" : "");
	print_line(printer, COLOUR_BOLD, text_string(&heading));
	free_checked(&heading);
}

void print_table(struct printer *printer)
{
	text_add(printer->text, printer->table.cells.count ? "\n" : "");
	table_finish(&printer->table, printer->text);
}

void cell_printf(struct printer *printer, enum cell_kind kind, const char *format, ...)
{
	struct text raw = { 0 }, sound = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&raw, format, arguments);
	va_end(arguments);
	text_add_utf8(&sound, text_string(&raw));
	table_printf(&printer->table, kind, "%s", text_string(&sound));
	if (kind == CELL_LOOSE)
		table_end_row(&printer->table);
	free_checked(&raw);
	free_checked(&sound);
}

void cell_titles(struct printer *printer, enum cell_kind kind, const char *titles)
{
	printer->table.colour = COLOUR_DIM;
	for (int length; *titles; titles += length + (titles[length] == ' ')) {
		length = (int)strcspn(titles, " ");
		cell_printf(printer, kind, "%.*s", length, titles);
	}
}

void last_titles(struct printer *printer, const char *on_right, const char *on_left)
{
	cell_titles(printer, CELL_RIGHT, on_right);
	cell_titles(printer, CELL_LEFT, on_left);
	table_end_row(&printer->table);
}

void cell_blanks(struct printer *printer, size_t count)
{
	while (count--)
		cell_printf(printer, CELL_RIGHT, "%s", "");
}

void cell_count(struct printer *printer, int64_t value)
{
	char number[NUMBER_BYTES];

	cell_printf(printer, CELL_RIGHT, "%s",
		    value == TARE_NO_VALUE ? "-" : text_number(number, value));
}

void cell_count_if(struct printer *printer, bool is_shown, int64_t value)
{
	if (is_shown)
		cell_count(printer, value);
	else
		cell_blanks(printer, 1);
}

void cell_share(struct printer *printer, int64_t cost)
{
	uint64_t sum = printer->profile->events[leading_column(printer->profile)].charged;
	double percent = sum ? 100 * (double)cost / (double)sum : 0;
	enum colour colour = printer->table.colour;

	if (!colour)
		printer->table.colour = percent >= 10  ? COLOUR_RED
					: percent >= 1 ? COLOUR_YELLOW
						       : COLOUR_DIM;
	if (percent > 0)
		cell_printf(printer, CELL_RIGHT, "%.2f%%", percent);
	else
		cell_blanks(printer, 1);
	printer->table.colour = colour;
}

void cell_taken(struct printer *printer, bool is_conditional, int64_t executed, uint64_t taken)
{
	if (!is_conditional || executed <= 0) {
		cell_count_if(printer, is_conditional, TARE_NO_VALUE);
		return;
	}

	double percent = 100 * (double)taken / (double)executed;
	/* Only always and never are shown as such. */
	if (taken && taken < (uint64_t)executed)
		percent = clamp(percent, 0.1, 99.9);
	cell_printf(printer, CELL_RIGHT, "%.1f%%", percent);
}

void cells_of_spread(struct printer *printer, int64_t min, double mean, int64_t max, size_t max_at)
{
	const struct result *rank = &printer->subject->ranks.items[min == max ? 0 : max_at];

	cell_count(printer, min);
	if (min == TARE_NO_VALUE || mean <= -0x1p62 || mean >= 0x1p62)
		cell_count(printer, TARE_NO_VALUE);
	else if (mean > -100 && mean < 100)
		cell_printf(printer, CELL_RIGHT, "%.1f", mean);
	else
		cell_count(printer, (int64_t)(mean + (mean < 0 ? -0.5 : 0.5)));
	cell_count(printer, max);
	if (min == max)
		cell_blanks(printer, 1);
	else if (rank->rank != TARE_NO_VALUE)
		cell_printf(printer, CELL_LEFT, "rank %" PRId64, rank->rank);
	else
		cell_printf(printer, CELL_LEFT, "%s", basename(rank->file));
}

static bool has_room_for(const struct profile *profile, uint32_t event)
{
	uint32_t column_count = 0;

	for (uint32_t i = 0; i < profile->event_count; i++)
		column_count += is_column(profile, i);
	return is_column(profile, event) &&
	       (column_count <= MAX_SHOWN_COLUMNS || event == leading_column(profile));
}

void cells_of_costs(struct printer *printer, const uint64_t *costs)
{
	cell_share(printer, costs ? (int64_t)costs[leading_column(printer->profile)] : 0);
	for (uint32_t event = 0; event < printer->profile->event_count; event++)
		if (has_room_for(printer->profile, event))
			cell_count_if(printer, costs, costs ? (int64_t)costs[event] : 0);
}

void titles_of_costs(struct printer *printer)
{
	cell_titles(printer, CELL_RIGHT, "share");
	for (uint32_t event = 0; event < printer->profile->event_count; event++)
		if (has_room_for(printer->profile, event))
			cell_printf(printer, CELL_RIGHT, "%s",
				    printer->profile->events[event].name);
}
