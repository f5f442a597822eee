#include "clock.h"
#include "file_steps.h"
#include "process.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int check(const struct os_file *file, int cause)
{
	return cause ? os_file_fail(file, cause) : 0;
}

static int create_temporary(struct os_file *file)
{
	static uint32_t serial;
	const char *target = file->target.data;

	if (file->is_gradual) {
		text_printf(&file->temporary, "%s" OS_PARTIAL_ENDING, target);
		if (!file->temporary.has_failed && !file_create_temporary(file))
			return 0;
		text_free(&file->temporary);
	}
	text_printf(&file->temporary, "%.*s%stare-%" PRIu32 "-%" PRIx64 "%" PRIx32 "%s",
		    (int)(file_name_of(target) - target), target, file->is_gradual ? "" : ".",
		    os_process_id(), (uint64_t)os_time_ns(),
		    __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED),
		    file->is_gradual ? OS_PARTIAL_ENDING : "");

	int error = file->temporary.has_failed ? fail_out_of_memory()
					       : check(file, file_create_temporary(file));
	if (error)
		text_free(&file->temporary);
	return error;
}

int os_file_open(struct os_file *file, const char *path, bool is_gradual)
{
	*file = (struct os_file){ OS_NO_HANDLE, .is_gradual = is_gradual, .path = strdup(path) };

	int cause = file->path ? file_locate(file) : 0;
	if (!file->path || file->target.has_failed)
		return fail_out_of_memory();
	if (cause || !file->target.length)
		return check(file, cause ? cause : file_open_stream(file));
	return create_temporary(file);
}

int os_file_write(struct os_file *file, const void *data, size_t bytes)
{
	return check(file, file_write(file, data, bytes));
}

int os_file_sync(struct os_file *file)
{
	return file->temporary.length ? check(file, file_sync(file)) : 0;
}

static int close_handle(struct os_file *file)
{
	int cause = file->handle == OS_NO_HANDLE || file->is_borrowed ? 0 : file_close(file);

	file->handle = OS_NO_HANDLE;
	return cause;
}

/* A network file system may tell only now that it is full. */
int os_file_close(struct os_file *file)
{
	return check(file, close_handle(file));
}

int os_file_publish(struct os_file *file)
{
	int cause = file->temporary.length ? file_move_over_target(file) : 0;

	if (cause && !file->is_gradual)
		return os_file_fail(file, cause);
	if (cause) {
		os_file_fail(file, cause);
		error_set("%s. What was written is left in '%s'", tare_last_error(),
			  file->temporary.data);
	}
	text_free(&file->temporary);
	return cause ? TARE_EIO : 0;
}

void os_file_free(struct os_file *file)
{
	close_handle(file);
	if (file->temporary.length)
		file_remove(file->temporary.data);
	text_free(&file->temporary);
	text_free(&file->target);
	free(file->path);
}

int os_replace_file(const char *path, const void *data, size_t bytes)
{
	struct os_file file;
	int error = os_file_open(&file, path, false);

	error = error ? error : os_file_write(&file, data, bytes);
	error = error ? error : os_file_sync(&file);
	error = error ? error : os_file_close(&file);
	error = error ? error : os_file_publish(&file);
	os_file_free(&file);
	return error;
}
