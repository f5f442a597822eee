/* The engine's side of device.h. All but device_begin_thread need `space.device`. */
#ifndef SOFT_DEVICE_LINK_H
#define SOFT_DEVICE_LINK_H

#include "device.h"

struct exit;
struct shape;
struct task;

struct device_link {
	struct soft_thread thread;
	/* The instruction that is being run by itself, and the mispredictions before it. */
	uint64_t stepped_pc;
	uint8_t stepped_kind;
	uint64_t branch_misses;
};

void device_begin_thread(struct task *task, uint32_t maker, enum soft_origin origin);
/* False if the real processor is to run it. */
bool device_run_instruction(struct task *task, const struct shape *shape);
int64_t device_run_syscall(struct task *task);
/* Before and after each lookup of code, and after each run of it. */
void device_obey(struct task *task);
void device_note_step(struct task *task);
void device_observe(struct task *task, const struct exit *exit);

#endif
