#include "report.h"

#define BAR_WIDTH 20

static int drawn_width;

void progress_bar_draw(const tare_bench_progress *progress)
{
	int columns = (int)system_terminal_columns();
	double done = clamp(progress->elapsed_s / (progress->elapsed_s + progress->left_s), 0, 1);
	struct text line = { 0 };
	char left[NUMBER_BYTES];

	if (!columns)
		return;
	text_printf(&line, "[%-*.*s] %3d%%  %s left  ", BAR_WIDTH, (int)(done * BAR_WIDTH),
		    "####################", (int)(done * 100),
		    is_number(progress->left_s) ? numbers_fixed(left, progress->left_s, 1, " s")
						: "?");
	/* Only ASCII is sure to take one column a byte, and the line must not wrap. */
	for (const char *letter = progress->name; *letter; letter++)
		text_printf(&line, "%c", *letter >= ' ' && *letter <= '~' ? *letter : '?');
	drawn_width = columns - 1;
	if (!line.has_failed)
		fprintf(stderr, "\r%-*.*s", drawn_width, drawn_width, line.data);
	fflush(stderr);
	text_free(&line);
}

void progress_bar_clear(void)
{
	if (drawn_width)
		fprintf(stderr, "\r%*s\r", drawn_width, "");
	fflush(stderr);
	drawn_width = 0;
}
