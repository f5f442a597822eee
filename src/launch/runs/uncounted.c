#include "soft.h"

#include "count/backends/perf/perf.h"
#include "count/backends/soft/soft.h"

#include <stdio.h>

struct explanation {
	const char *cause;
	const char *remedy;
	bool stops_perf_too;
};

static const struct explanation by_verdict[SOFT_NO_LAUNCHER + 1] = {
	[SOFT_32_BIT] = { "is a 32-bit program", "build it for x86-64", false },
	[SOFT_PRIVILEGED] = { "is setuid or setgid, or has capabilities",
			      "count a plain copy of it, as a user who has those rights", true },
	[SOFT_UNREADABLE] = { "may be executed but not read", "make it readable", true },
	[SOFT_TRACED] = { "was started under a debugger", "start it without one", false },
	[SOFT_NO_DESCRIPTOR] = { "was started with too few free descriptors",
				 "raise the hard limit of 'ulimit -n'", false },
	[SOFT_NO_LIBRARIES] = { "was started in another root or a sandbox, without tare's "
				"libraries",
				"make those that 'ldd' lists for tare readable there", false },
	[SOFT_NO_PROC] = { "was executed by a descriptor where there is no /proc", "mount it there",
			   false },
	[SOFT_NO_SEGMENT] = { "was started as another user or in another IPC namespace, under a "
			      "low limit on file size",
			      "raise 'ulimit -f'", false },
	[SOFT_FILTERED] = { "was started behind a seccomp filter that has a listener, or on Linux "
			    "before 5.14",
			    "turn the filter off", false },
	[SOFT_ISOLATED] = { "was started in a network namespace or a sandbox from which tare could "
			    "not be reached",
			    "run tare in there", false },
	[SOFT_NO_LAUNCHER] = { "was started where tare's own file could not be executed",
			       "let its user and its sandbox execute that file", false },
};

static const struct explanation unknown_format = {
	"is in a format that the soft backend cannot load", "name its interpreter before it", false
};
static const struct explanation far_branch = { "made a far branch, as into 32-bit code",
					       "build all of it for x86-64", false };
static const struct explanation old_system_call = {
	"made a 32-bit system call that tare cannot follow", "use 'syscall' in place of 'int 0x80'",
	false
};

static const struct explanation *explanation_of(const struct soft_task *task)
{
	if (task->verdict)
		return task->verdict <= SOFT_NO_LAUNCHER && by_verdict[task->verdict].cause
			       ? &by_verdict[task->verdict]
			       : &unknown_format;
	if (task->obstacle == SOFT_FAR_BRANCH)
		return &far_branch;
	return task->obstacle == SOFT_SYSTEM_CALL ? &old_system_call : NULL;
}

/* Without a PMU, the perf backend would only send the user back here. */
static const char *other_way(const struct soft_task *task, const struct soft_settings *settings)
{
	if (settings->device_bytes)
		return ", since nothing else can give it a virtual PMU";
	if (perf_diagnose() == PERF_WORKS)
		return settings->keeps_journals ? ", or sample it with 'tare record --backend perf'"
						: ", or count it with 'tare stat --backend perf'";
	if (settings->keeps_journals)
		return ". Nothing else records it without a PMU, but 'tare record -e time' samples "
		       "it";
	if (task->verdict == SOFT_32_BIT)
		return ". Without a PMU, only 'tare stat -e time' works, or 'tare stat --regions' "
		       "with the 32-bit libtare";
	return ". Nothing else counts it without a PMU";
}

void uncounted_explain(char reason[REASON_BYTES], const struct soft_task *task,
		       const struct soft_settings *settings)
{
	const struct explanation *explanation = explanation_of(task);

	if (explanation)
		snprintf(reason, REASON_BYTES, "'%s' %s, and ran uncounted; %s%s", task->name,
			 explanation->cause, explanation->remedy,
			 explanation->stops_perf_too ? "" : other_way(task, settings));
	else
		flaw_describe(flaw_of_obstacle(task->obstacle % SOFT_OBSTACLES), 0, reason);
}
