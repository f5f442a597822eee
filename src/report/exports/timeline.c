/* Regions and frames in the Trace Event format, for Perfetto and chrome://tracing. */
#include "report/formats.h"
#include "report/profile/pairing.h"

#include <inttypes.h>

#define NS_PER_MICROSECOND 1000
/* Linux's ids are below this. Frames go on a track of their own, at the thread's id plus this. */
#define MAX_TASK_ID (1 << 22)

struct writer {
	struct pairing pairing;
	struct subject *subject;
	struct map processes; /* that have been written, by file and process id */
	struct map tracks;    /* by thread, and whether it is for frames */
	size_t file;
	uint64_t event_count;
};

static FILE *start_event(struct writer *writer, const char *name, uint32_t thread, bool is_frames)
{
	const struct walk *walk = &writer->pairing.walk;
	struct sink *sink = writer->subject->sink;
	int64_t process = walk_space(walk, walk_thread(walk, thread)->space)->space.process_id;
	int64_t track = walk_thread(walk, thread)->thread_id;

	if (is_frames)
		track = MAX_TASK_ID + (writer->pairing.is_time ? process : track);
	/* Ranks on two hosts may have one process id. */
	if (writer->subject->input_count > 1)
		process = map_add(&writer->processes, writer->file, (uint64_t)process);
	fputs(writer->event_count++ ? ",\n{\"name\":"
				    : "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"name\":",
	      sink->stream);
	sink_put(sink, text_add_json, name);
	fprintf(sink->stream, ",\"pid\":%" PRId64 ",\"tid\":%" PRId64, process, track);
	return sink->stream;
}

/* The format has only microseconds. One event is written as one of those, and labelled so. */
static void put_position(const struct writer *writer, const char *key, int64_t position)
{
	if (writer->pairing.is_time)
		fprintf(writer->subject->sink->stream, ",\"%s\":%" PRId64 ".%03d", key,
			position / NS_PER_MICROSECOND, (int)(position % NS_PER_MICROSECOND));
	else
		fprintf(writer->subject->sink->stream, ",\"%s\":%" PRId64, key, position);
}

static FILE *start_slice(struct writer *writer, const char *name, uint32_t thread, bool is_frame,
			 struct interval interval)
{
	FILE *stream = start_event(writer, name, thread, is_frame);

	map_add(&writer->tracks, thread, is_frame);
	fprintf(stream, ",\"ph\":\"X\",\"cat\":\"%s\"", is_frame ? "frame" : "region");
	put_position(writer, "ts", interval.start);
	put_position(writer, "dur", interval.end - interval.start);
	return stream;
}

static void put_call(void *context, const struct region_call *call)
{
	struct writer *writer = context;
	FILE *stream = start_slice(writer, pairing_region_name(&writer->pairing, call->region),
				   call->thread, false, call->interval);

	fputs(call->is_unfinished ? ",\"args\":{\"unfinished\":true}}" : "}", stream);
}

static void put_frame(void *context, const struct frame *frame)
{
	fprintf(start_slice(context, "frame", frame->thread, true, frame->interval),
		",\"args\":{\"number\":%" PRIu64 "}}", frame->number);
}

static void put_label(struct writer *writer, const char *what, const uint64_t *track,
		      const char *label)
{
	fputs(",\"ph\":\"M\",\"args\":{\"name\":",
	      start_event(writer, what, (uint32_t)track[0], track[1]));
	sink_put(writer->subject->sink, text_add_json, label ? label : "");
	fputs("}}", writer->subject->sink->stream);
}

static void put_labels(struct writer *writer, const uint64_t *track)
{
	const struct walk *walk = &writer->pairing.walk;
	const struct walk_thread *thread = walk_thread(walk, (uint32_t)track[0]);
	const struct walk_space *space = walk_space(walk, thread->space);
	struct text label = { 0 };

	while (!space->space.executable[0] && space->space.parent)
		space = walk_space(walk, space->space.parent);
	text_add(&label, basename(space->space.executable));
	if (walk->run->rank != RECORDING_NO_RANK)
		text_printf(&label, ", rank %" PRId64, walk->run->rank);
	if (!writer->pairing.is_time)
		text_printf(&label, " (not time: each microsecond is one of %s)",
			    writer->pairing.axis);
	put_label(writer, "process_name", track, label.data);
	put_label(writer, "thread_name", track, track[1] ? "frames" : thread->name);
	free_checked(&label);
}

int export_timeline(struct subject *subject)
{
	struct writer writer = { .subject = subject };
	int error = 0;

	for (; !error && writer.file < subject->input_count; writer.file++) {
		const struct input *input = &subject->inputs[writer.file];

		writer.pairing = (struct pairing){ &writer, put_call, put_frame, .quality = 0 };
		error = pairing_run(&writer.pairing, &subject->profile, input);
		for (uint32_t i = 1; !error && i <= writer.tracks.count; i++)
			put_labels(&writer, map_at(&writer.tracks, i));
		if (writer.tracks.count && !writer.pairing.is_time)
			profile_note(&subject->profile,
				     "The axis is %s, counted by each thread; viewers show each "
				     "one as a microsecond.",
				     writer.pairing.axis);
		if (writer.tracks.count && writer.pairing.quality > TARE_MEASURED)
			profile_note(&subject->profile, "In '%s', the lengths are %s.", input->name,
				     tare_quality_name(writer.pairing.quality));
		map_clear(&writer.tracks);
		pairing_free(&writer.pairing);
	}
	map_clear(&writer.processes);
	if (error || !writer.event_count)
		return error ? error : pairing_fail_no_marks(subject->inputs);
	fputs("\n]}\n", subject->sink->stream);
	return 0;
}
