#include "handover.h"

#include "soft/hosts/linux/program/board/reach.h"
#include "soft/hosts/linux/program/task.h"

#include <linux/fcntl.h>
#include <linux/personality.h>

#define RUNNING_LAUNCHER "/proc/thread-self/exe"
#define VARIABLE "TARE_LAUNCH="
/*
 * Of a fixed width, so that the program's stack is laid out the same in every run; another width
 * would move reproducible counts a little. Each byte holds seven bits, and so is never a NUL.
 */
#define ENCODED_BYTES 80u
#define ENCODED_BITS (7 * ENCODED_BYTES)
#define QUERY_PERSONALITY 0xffffffffu

_Static_assert(offsetof(struct handover, is_by_descriptor) + 1 == ENCODED_BITS / 8,
	       "the handover does not fill its variable");

/*
 * A variable is disguised by putting its position here, plus 1, in place of its first letter. From
 * the fourth on, they are what glibc removes if the real and the effective user differ.
 */
static const char *const steering_prefixes[] = {
	"LD_",		"GLIBC_TUNABLES=", "MALLOC_",		"GCONV_PATH=",
	"GETCONF_DIR=", "HOSTALIASES=",	   "LOCALDOMAIN=",	"LOCPATH=",
	"NIS_PATH=",	"NLSPATH=",	   "RESOLV_HOST_CONF=", "RES_OPTIONS=",
	"TMPDIR=",	"TZDIR=",
};

static char disguise_for(const char *variable)
{
	for (size_t i = 0; i < ARRAY_COUNT(steering_prefixes); i++)
		if (string_after(variable, steering_prefixes[i]))
			return (char)(i + 1);
	return 0;
}

static void undisguise(char *variable)
{
	size_t i = (size_t)(variable[0] - 1);

	if (i < ARRAY_COUNT(steering_prefixes) &&
	    string_after(variable + 1, steering_prefixes[i] + 1))
		variable[0] = steering_prefixes[i][0];
}

/* Gives how many there are, or -EFAULT. */
static int64_t count_strings(char *const strings[])
{
	for (int64_t count = 0; strings; count++) {
		if (!user_can_read((uint64_t)&strings[count], sizeof(*strings)))
			return -EFAULT;
		if (!strings[count])
			return count;
	}
	return 0;
}

/* Each script's interpreter and argument go in front, and its path replaces the old argv[0]. */
static char **build_arguments(char **out, const struct executable *executable, const char *path,
			      char *const argv[], int64_t count)
{
	for (uint32_t i = executable->script_count; i-- > 0;) {
		*out++ = (char *)executable->scripts[i].interpreter;
		if (executable->scripts[i].argument)
			*out++ = (char *)executable->scripts[i].argument;
	}
	if (executable->script_count)
		*out++ = (char *)path;
	for (int64_t i = executable->script_count ? 1 : 0; i < count; i++)
		*out++ = argv[i];
	*out++ = NULL;
	return out;
}

static uint32_t bit_of(const void *bytes, uint32_t bit, uint32_t bits_in_each)
{
	return ((const uint8_t *)bytes)[bit / bits_in_each] >> bit % bits_in_each & 1;
}

static void build_environment(char **out, const struct handover *handover, const char *path,
			      char *const envp[], int64_t count)
{
	char *text = (char *)(out + count + 2);

	for (int64_t i = 0; i < count; i++) {
		out[i] = envp[i];
		if (!disguise_for(envp[i]))
			continue;
		out[i] = text;
		text = string_append(text, envp[i]) + 1;
		out[i][0] = disguise_for(envp[i]);
	}
	out[count] = text;
	out[count + 1] = NULL;
	text = string_append(text, VARIABLE);
	for (uint32_t i = 0; i < ENCODED_BYTES; i++)
		text[i] = (char)0x80;
	for (uint32_t bit = 0; bit < ENCODED_BITS; bit++)
		((uint8_t *)text)[bit / 7] |= (uint8_t)(bit_of(handover, bit, 8) << bit % 7);
	string_append(text + ENCODED_BYTES, path);
}

/* Builds `argv` and `envp`, for an executable found loadable. Gives 0 or a negative errno. */
static int prepare(struct handover_plan *plan, const char *path, char *const argv[],
		   char *const envp[])
{
	int64_t argument_count = count_strings(argv);
	int64_t variable_count = count_strings(envp);

	if (argument_count < 0 || variable_count < 0)
		return -EFAULT;
	plan->bytes = (size_t)(argument_count + variable_count + 2 * (int64_t)MAX_SCRIPTS + 4) *
			      sizeof(char *) +
		      sizeof(VARIABLE) + ENCODED_BYTES + string_length(path);
	for (int64_t i = 0; i < variable_count; i++) {
		if (!user_can_read_string((uint64_t)envp[i]))
			return -EFAULT;
		plan->bytes += disguise_for(envp[i]) ? string_length(envp[i]) + 1 : 0;
	}
	plan->argv = host_allocate(plan->bytes);
	if (!plan->argv)
		return -ENOMEM;
	plan->envp = build_arguments(plan->argv, &plan->executable, path, argv, argument_count);
	build_environment(plan->envp, &plan->handover, path, envp, variable_count);
	return 0;
}

void handover_free(struct handover_plan *plan)
{
	host_free((void *)plan->argv, plan->bytes);
	plan->argv = NULL;
}

const char *handover_receive(struct handover *handover, char **envp, size_t count)
{
	const char *text = count ? string_after(envp[count - 1], VARIABLE) : NULL;

	if (!text || string_length(text) <= ENCODED_BYTES)
		return NULL;
	zero_bytes(handover, sizeof(*handover));
	for (uint32_t bit = 0; bit < ENCODED_BITS; bit++)
		((uint8_t *)handover)[bit / 8] |= (uint8_t)(bit_of(text, bit, 7) << bit % 8);
	for (size_t i = 0; i < count; i++)
		undisguise(envp[i]);
	return text + ENCODED_BYTES;
}

/* Gives the obstacle, if there is no descriptor. */
static enum soft_verdict fetch(const struct exec_request *request, enum soft_ask ask, int *fd)
{
	bool is_filtered = request->task && task_record(request->task)->heritage.is_filtered;

	*fd = !request->task && ask == SOFT_ASK_BOARD
		      ? (int)KERNEL(__NR_dup, request->own_board_fd)
		      : reach_fetch(request->board, ask, is_filtered);
	if (*fd >= 0)
		return SOFT_LOADABLE;
	if (*fd == -EMFILE || *fd == -ENFILE)
		return SOFT_NO_DESCRIPTOR;
	return is_filtered ? SOFT_FILTERED : SOFT_ISOLATED;
}

/*
 * The launcher's dynamic linker has to open its libraries, and by then it is too late to turn back.
 * That takes a free descriptor, and in another root they may be missing.
 */
static enum soft_verdict try_libraries(const struct soft_board *board)
{
	const char *path = board->libraries;

	for (; *path; path += string_length(path) + 1) {
		int64_t fd = KERNEL(__NR_open, path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return fd == -EMFILE || fd == -ENFILE ? SOFT_NO_DESCRIPTOR
							      : SOFT_NO_LIBRARIES;
		kernel_close(fd);
	}
	return SOFT_LOADABLE;
}

/* Gives the obstacle, if any. Either descriptor is negative unless it is to be closed. */
static enum soft_verdict gather(const struct exec_request *request, int *board_fd,
				struct exec_target *launcher)
{
	const struct soft_board *board = request->board;
	enum soft_verdict verdict = board_can_be_mapped(board)
					    ? fetch(request, SOFT_ASK_BOARD, board_fd)
					    : SOFT_NO_SEGMENT;

	/* The command has just loaded its libraries, and the exec closes its own descriptor. */
	if (verdict || !request->task)
		return verdict;
	verdict = try_libraries(board);
	if (verdict || file_is(AT_FDCWD, RUNNING_LAUNCHER, &board->header->plan.launcher))
		return verdict;
	*launcher = (struct exec_target){ -1, "", AT_EMPTY_PATH };
	return fetch(request, SOFT_ASK_LAUNCHER, &launcher->folder);
}

/* Gives the error, and sets why the program cannot be counted. */
static int64_t execute_launcher(struct handover_plan *plan, const struct exec_request *request,
				enum soft_verdict *verdict)
{
	const char *path = request->task ? RUNNING_LAUNCHER : request->board->launcher;
	struct exec_target launcher = { AT_FDCWD, path, 0 };
	int board_fd = -1;

	*verdict = gather(request, &board_fd, &launcher);
	plan->handover.board_fd = board_fd;
	plan->handover.program_fd = plan->executable.fd;
	copy_bytes(plan->handover.limits, plan->limits.of, sizeof(plan->limits.of));
	plan->handover.kept_limits = plan->limits.is_kept;

	int64_t result =
		*verdict ? -ENOEXEC : prepare(plan, request->path, request->argv, request->envp);
	if (!result)
		result = task_execve(request->task, &launcher, plan->argv, plan->envp);
	if (!*verdict)
		*verdict = SOFT_NO_LAUNCHER;
	handover_free(plan);
	kernel_close(launcher.folder);
	kernel_close(board_fd);
	kernel_close(plan->executable.fd);
	return result;
}

static int64_t execute_uncounted(struct handover_plan *plan, const struct exec_request *request,
				 enum soft_verdict verdict)
{
	uint32_t index = board_add_record(request->board, string_last_part(request->path),
					  plan->handover.former_record);

	board_record(request->board, index)->verdict = (uint8_t)verdict;
	/* The kernel will probably refuse the other kinds, and the engine must then go on. */
	limits_restore(&plan->limits, verdict >= SOFT_32_BIT);

	int64_t result = task_execve(request->task, &request->target, request->argv, request->envp);
	board_cancel(request->board, index);
	return result;
}

int64_t handover_execute(struct handover_plan *plan, const struct exec_request *request,
			 enum soft_verdict *verdict)
{
	limits_lift(&plan->limits);
	if (request->lacks_proc)
		return execute_uncounted(plan, request, *verdict = SOFT_NO_PROC);
	*verdict = executable_examine(&plan->executable, request->real_path);

	bool is_script_lost = request->is_path_lost && plan->executable.script_count;
	bool is_traced = request->task && request->task->process->is_traced;
	if (*verdict == SOFT_LOADABLE && (is_traced || is_script_lost)) {
		kernel_close(plan->executable.fd);
		*verdict = SOFT_TRACED;
	}
	if (is_script_lost)
		return -ENOENT;
	if (*verdict == SOFT_CANNOT_EXECUTE)
		return plan->executable.error;
	/* The command's own damaged file is refused, and not left to the kernel. */
	if (!request->task && (*verdict == SOFT_TRUNCATED || *verdict == SOFT_MALFORMED))
		return -ENOEXEC;
	if (*verdict == SOFT_LOADABLE) {
		int64_t result = execute_launcher(plan, request, verdict);

		/* What is not an errno says that a signal has put the call off. */
		if (result == -EFAULT || result <= SYSCALL_NOT_STARTED)
			return result;
	}
	return execute_uncounted(plan, request, *verdict);
}

int soft_execute(struct soft_board *board, int board_fd, const char *path, char *const argv[],
		 char *const envp[], struct soft_failure *failure)
{
	static struct handover_plan plan;
	const struct exec_request request = { .board = board,
					      .own_board_fd = board_fd,
					      .target = { AT_FDCWD, path, 0 },
					      .path = path,
					      .real_path = path,
					      .argv = argv,
					      .envp = envp };

	if (board->header->plan.settings.is_reproducible &&
	    KERNEL(__NR_personality,
		   KERNEL(__NR_personality, QUERY_PERSONALITY) | ADDR_NO_RANDOMIZE) < 0)
		board_see(board, SOFT_SAW_ADDRESS_RANDOMISATION);
	plan.handover.former_record = NO_RECORD;

	int error = (int)handover_execute(&plan, &request, &failure->verdict);
	limits_restore(&plan.limits, false);
	string_append(failure->interpreter, plan.executable.interpreter);
	return error;
}
