#include "flaw.h"

#include "base/wording.h"

#include <inttypes.h>
#include <stdio.h>

#define END_IN_TIME "end the region before an exit, an exec or a longjmp, and join its thread"
#define USE_PERF "keep it out of the region, or use the " HARDWARE_NAME " backend"

static const struct {
	const char *cause;
	const char *remedy;
} texts[FLAWS] = {
	[FLAW_MULTIPLEXED] = { "the counters were shared with another user, so the count is scaled",
			       "ask for fewer events, or stop the other profiler" },
	[FLAW_CHANGED_CORE] = { "the thread moved between kinds of core",
				"use the option 'pin' to keep it on one" },
	[FLAW_UNCALIBRATED] = { "the counters were busy, so tare's own share is only roughly known",
				"ask for fewer events, or stop the other profiler" },
	[FLAW_APPROXIMATE] = { "this CPU lacks the event, so the nearest one stands in for it",
			       "see 'tare doctor -e EVENT' for which" },
	[FLAW_NEVER_MOVED] = { "the counter had never moved, so this VM's hypervisor may be "
			       "filtering the event to 0",
			       "first count code that is sure to cause it, or run on bare metal" },
	[FLAW_LOST_RECORDS] = { "some samples or branches were lost",
				"take fewer samples, with -F or -c, or trace on the " TRACER_NAME
				" backend" },
	[FLAW_THROTTLED] = { "the kernel paused sampling, and did not count meanwhile",
			     "take fewer samples, with -F or -c" },
	[FLAW_UNFINISHED] = { "a call had not ended when its thread or process did, and is left "
			      "out",
			      END_IN_TIME },
	[FLAW_OUTLIVED] = { "a process that uses libtare outlived the program, and its later calls "
			    "are left out",
			    "have the program wait for its children" },
	[FLAW_MISSED] = { "calls are left out that came in a signal handler which had interrupted "
			  "tare, or after a jump out of one",
			  "block the signal around markers and tare's functions" },
	[FLAW_NO_CALLS] = { "no call has finished",
			    "read after tare_end, in a scope that has one" },
	[FLAW_TRANSLATED] = { "the code ran under the " TRACER_NAME
			      " backend, which would distort this event",
			      "measure it in a separate run or region, without " TRACER_NAME
			      " counts" },
	[FLAW_TOO_DEEP] = { "regions were nested more than 256 deep",
			    "look for a missing tare_end, or mark recursion only at its top" },
	[FLAW_FORKED] = { "the region began before a fork, and this is the child",
			  "read it in the parent, or begin a new region in the child" },
	[FLAW_NO_COUNTERS] = { "this thread's counters could not be opened",
			       "raise the limits on open files and memory, and see 'tare doctor'" },
	[FLAW_NOT_SCHEDULED] = { "the counters were taken by another user for some or all of the "
				 "time",
				 "ask for fewer events, or stop the other profiler" },
	[FLAW_UNCOUNTED_CORE] = { "the thread ran on a kind of core that lacks this event",
				  "use the option 'pin=CPU' to keep it on one that has it" },
	[FLAW_READ_FAILED] = { "the counters could not be read",
			       "do not close the file descriptors that tare opened" },
	[FLAW_REFUSED_NAME] = { "a region's name was missing, over 255 bytes, or the 16385th",
				"use fewer and shorter names" },
	[FLAW_OUT_OF_MEMORY] = { "tare ran out of memory or temporary disk space",
				 "free some, or raise the limit" },
	[FLAW_JUMPED_OUT] = { "the thread left the region by " WAYS_OUT ", and ran uncounted",
			      USE_PERF },
	[FLAW_UNKNOWN_INSTRUCTION] = { "the soft backend does not know an instruction", USE_PERF },
	[FLAW_UNREADABLE_CODE] = { "the program jumped to memory that cannot be read or run",
				   USE_PERF },
	[FLAW_FAR_BRANCH] = { "the " TRACER_NAME " backend cannot follow a far or 16-bit branch",
			      USE_PERF },
	[FLAW_TRAP_FLAG] = { "the program set the trap flag to step itself", USE_PERF },
	[FLAW_BREAKPOINT] = { "the program reached a breakpoint or another software interrupt",
			      USE_PERF },
	[FLAW_RSEQ] = { "the program uses a restartable sequence (rseq), which cannot be "
			"translated",
			USE_PERF },
	[FLAW_SHADOW_STACK] = { "the thread has a shadow stack",
				"run with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK" },
	[FLAW_SYSTEM_CALL] = { "the " TRACER_NAME " backend cannot follow a system call",
			       USE_PERF },
	[FLAW_OTHER_GEOMETRY] = { "an enclosing region simulates other caches",
				  "give nested sets the same geometry" },
	[FLAW_LEFT_CPU] = { "the thread left the CPU whose counters it reads",
			    "leave its affinity alone while the set is open" },
	[FLAW_COUNTER_TAKEN] = { "someone else reprogrammed the counters",
				 "stop the other profiler, or on Linux use the perf backend" },
	[FLAW_MAY_HAVE_WRAPPED] = { "the region was long enough for a counter to wrap unseen",
				    "split it, or on Linux use 'tare stat' or the perf backend" },
	[FLAW_REDIRECTED] = { "a handler moved the thread to other code, so what ran next is "
			      "unknown",
			      USE_PERF },
	[FLAW_STUCK] = { "the counter stood still, as when a hypervisor filters the event or takes "
			 "the PMU",
			 "use the " TRACER_NAME " backend, or have the host allow the event" },
	[FLAW_NEVER_ENDED] = { "no call had ended when its thread or process did", END_IN_TIME },
	[FLAW_ABANDONED] = { "a call was left without passing its end, as by longjmp",
			     "end the region before the jump, or begin it outside the setjmp" },
	[FLAW_SUSPENDED] = { "a coroutine or a fibre was suspended or changed thread inside the "
			     "region, or regions overlapped",
			     "end the region before each co_await or switch" },
	[FLAW_MISPAIRED] = { "a tare_end that closed this region may have been meant for an outer "
			     "one, which never ended",
			     "use TARE_REGION where a longjmp or an exception can skip a "
			     "tare_end" },
	[FLAW_CUT_OFF] = { "a process could not count its calls or hand them to tare, as after "
			   "sudo, su or a setuid program",
			   "run 'tare stat --regions' on that process itself" },
	[FLAW_EMULATED_FAULT] = { "an instruction faulted under Valgrind, where its handler cannot "
				  "be followed",
				  "run the program without Valgrind" },
};

void flaw_describe(uint32_t flaw, uint64_t address, char reason[REASON_BYTES])
{
	if (!flaw)
		reason[0] = '\0';
	else if (flaw >= FLAWS || !texts[flaw].cause)
		snprintf(reason, REASON_BYTES, "a newer libtare gave reason %u; upgrade tare",
			 flaw);
	else if (address && flaw >= FLAW_UNKNOWN_INSTRUCTION && flaw <= FLAW_SYSTEM_CALL)
		snprintf(reason, REASON_BYTES, "%s (at 0x%" PRIx64 "); %s", texts[flaw].cause,
			 address, texts[flaw].remedy);
	else
		snprintf(reason, REASON_BYTES, "%s; %s", texts[flaw].cause, texts[flaw].remedy);
}

const char *tare_quality_name(uint32_t quality)
{
	static const char *const names[] = { "exact", "measured", "simulated", "estimated",
					     "invalid" };

	return quality <= TARE_INVALID ? names[quality] : NULL;
}
