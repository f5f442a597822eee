/* The system calls of a thread in a region. */
#include "actions.h"
#include "region.h"
#include "registry.h"
#include "soft/engine/emit.h"
#include "soft/engine/pages.h"
#include "soft/hosts/linux/mappings.h"
#include "soft/hosts/linux/user_memory.h"

/* mov rcx, address; mov byte [rcx], 1 */
static void emit_set_byte(struct engine *engine, uint64_t address)
{
	emit_move_constant(engine, SOFT_RCX, address);
	EMIT(engine, 0xc6, MODRM(0, 0, SOFT_RCX), 1);
}

/*
 *	syscall; mov rcx, rax; jrcxz child; set has_cloned and attention; jmp enter
 * child: mov rcx, next; jmp rcx
 */
static void emit_clone_stub(struct soft_region *region, uint8_t *stub, uint64_t next_pc)
{
	struct engine *engine = &region->engine;
	uint8_t *cursor = engine->cursor;

	engine->cursor = stub;
	EMIT(engine, 0x0f, 0x05, REX_W, 0x89, MODRM(3, SOFT_RAX, SOFT_RCX), 0xe3, 0);
	uint8_t *parent = engine->cursor;
	emit_set_byte(engine, (uint64_t)&region->has_cloned);
	emit_set_byte(engine, (uint64_t)&engine->attention);
	emit_jump_absolute(engine, (uint64_t)engine->enter);
	parent[-1] = (uint8_t)(engine->cursor - parent);
	emit_move_constant(engine, SOFT_RCX, next_pc);
	EMIT(engine, 0xff, MODRM(3, 4, SOFT_RCX));
	engine->cursor = cursor;
}

/* The child must start with all the program's registers, so the call is made from a stub. */
static uint8_t *clone_stub_for(struct soft_region *region, uint64_t next_pc)
{
	uint32_t i = 0;

	if (!region->clone_stubs) {
		int64_t page = KERNEL(__NR_mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (kernel_failed(page))
			return NULL;
		region->clone_stubs = pointer_to((uint64_t)page);
		__atomic_store_n(&region->registration->clone_stubs, (uint64_t)page,
				 __ATOMIC_RELEASE);
	}
	while (i < region->clone_stub_count && region->clone_sites[i] != next_pc)
		i++;
	if (i == ARRAY_COUNT(region->clone_sites))
		return NULL;

	uint8_t *stub = region->clone_stubs + (size_t)i * CLONE_STUB_BYTES;
	if (i == region->clone_stub_count) {
		region->clone_sites[region->clone_stub_count++] = next_pc;
		emit_clone_stub(region, stub, next_pc);
	}
	return stub;
}

void region_finish_clone(struct soft_region *region)
{
	struct engine *engine = &region->engine;

	region->has_cloned = false;
	engine_retire_instruction(engine, region->clone_shape);
	syscall_return(&engine->cpu, (int64_t)engine->cpu.gpr[SOFT_RAX]);
}

bool region_interrupt_clone(struct soft_region *region, struct sigcontext *context)
{
	uint64_t offset = context->rip - (uint64_t)region->clone_stubs;

	/* The call is yet to come. Its child must not inherit the mask that holds signals back. */
	if (offset % CLONE_STUB_BYTES == 0) {
		context_redispatch(&region->engine, context);
		return true;
	}
	if (context->rax)
		return true;
	context->rip = context->rcx = region->clone_sites[offset / CLONE_STUB_BYTES];
	return false;
}

static void forget_changed_code(struct soft_region *region, int64_t result)
{
	struct code_range changed[MAX_CHANGED_RANGES];
	uint32_t count = mappings_changed_by(&region->engine.cpu, result, changed);

	for (uint32_t i = 0; i < count; i++) {
		code_map_forget(&region->code_map, changed[i].start, changed[i].end);
		if (pages_invalidate(&region->engine, changed[i].start, changed[i].end))
			engine_flush(&region->engine);
	}
	if (region->engine.cpu.gpr[SOFT_RAX] == __NR_mmap && !kernel_failed(result) &&
	    mappings_gives_writable_view(&region->engine.cpu) &&
	    mappings_is_of_image(&region->engine.cpu)) {
		code_map_forget(&region->code_map, 0, UINT64_MAX);
		engine_flush(&region->engine);
	}
}

static int64_t change_action(struct engine *engine)
{
	uint64_t *gpr = engine->cpu.gpr;
	uint64_t given = gpr[SOFT_RSI];
	struct signal_action action;

	if (given && user_read(&action, given, sizeof(action))) {
		region_actions_wrap((int)gpr[SOFT_RDI], &action);
		gpr[SOFT_RSI] = (uint64_t)&action;
	}

	int64_t result = gate_syscall(engine);
	gpr[SOFT_RSI] = given;
	if (!result && gpr[SOFT_RDX])
		region_actions_unwrap(pointer_to(gpr[SOFT_RDX]));
	return result;
}

static int64_t call_kernel(struct soft_region *region)
{
	switch (region->engine.cpu.gpr[SOFT_RAX]) {
	case __NR_rt_sigaction:
		return change_action(&region->engine);
	case __NR_sigaltstack:
		return region_stack_run_syscall(&region->hidden_stack, &region->engine);
	default:
		return gate_syscall(&region->engine);
	}
}

uint64_t region_run_syscall(struct soft_region *region, const struct shape *shape)
{
	struct engine *engine = &region->engine;
	uint8_t *stub;

	switch (engine->cpu.gpr[SOFT_RAX]) {
	case __NR_clone:
	case __NR_clone3:
	case __NR_fork:
	case __NR_vfork:
		stub = clone_stub_for(region, engine->cpu.rip + shape->length);
		if (!stub)
			return region_give_up(region, SOFT_OUT_OF_MEMORY);
		region->clone_shape = shape;
		engine->exit_id = EXIT_ID_RESUME;
		return (uint64_t)stub;
	case __NR_rt_sigreturn:
	case __NR_exit:
		return region_give_up(region, SOFT_SYSTEM_CALL);
	case __NR_arch_prctl:
		if (engine->cpu.gpr[SOFT_RDI] == ARCH_SHSTK_ENABLE)
			return region_give_up(region, SOFT_SHADOW_STACK);
		break;
	default:
		break;
	}
	engine_retire_instruction(engine, shape);

	int64_t result = call_kernel(region);
	if (syscall_put_off(engine, shape, result))
		return 0;
	forget_changed_code(region, result);
	syscall_return(&engine->cpu, result);
	/* The call may have waited for a native thread that replaced a library. */
	pages_new_epoch(engine);
	return 0;
}
