/*
 * Learns of each handler that the program installs, at no cost to a region.
 *
 * libc makes all its rt_sigaction calls, its internal ones too, from one "mov eax, 13; syscall".
 * That mov is replaced by a jump to entry_sigaction. An engine runs it as the mov that it was.
 */
#include "actions.h"
#include "entries.h"
#include "region.h"

#include <linux/fcntl.h>

/* The call is in a helper of sigaction's, which compilers and linkers put next to it. */
#define SEARCHED_BYTES 1024u
#define PATCH_BYTES 5u
#define CALL_BYTES 7u
#define PATCH_BITS ((UINT64_C(1) << 8 * PATCH_BYTES) - 1)
#define OPCODE_JUMP 0xe9u
#define MOV_EAX_RT_SIGACTION (0xb8u | __NR_rt_sigaction << 8)
#define SYSCALL_OPCODE 0x050fu
#define PLACE_STEP (INT64_C(1) << 20)

/* libc may lie too far from this library for a jump of five bytes, so that leads here. */
struct __attribute__((packed)) bridge {
	uint8_t load_rcx[3]; /* lea rcx, [rip + to_next] */
	int32_t to_next;
	uint8_t jump[6]; /* jmp [target] */
	uint8_t padding[3];
	uint64_t target;
};

#define BRIDGE_START 0x0d8d48u

uint64_t region_hook_site;
static bool is_own;

static bool has_bridge(uint64_t address)
{
	uint64_t bridge = address + PATCH_BYTES + (uint64_t)load32(pointer_to(address + 1));

	return *(const uint8_t *)pointer_to(address) == OPCODE_JUMP && bridge % PAGE_BYTES == 0 &&
	       host_can_read(bridge) && (load32(pointer_to(bridge)) & 0xffffff) == BRIDGE_START;
}

static uint64_t find_site(uint64_t near)
{
	uint64_t start = near - SEARCHED_BYTES;
	uint64_t end = near + SEARCHED_BYTES;

	if (!host_can_read(near))
		return 0;
	start = host_can_read(start) ? start : page_floor(near);
	end = host_can_read(end) ? end : page_ceiling(near + 1) - sizeof(uint64_t);
	for (uint64_t at = start; at < end; at++) {
		uint64_t code = load64(pointer_to(at));

		if ((uint16_t)(code >> 8 * PATCH_BYTES) == SYSCALL_OPCODE &&
		    ((code & PATCH_BITS) == MOV_EAX_RT_SIGACTION || has_bridge(at)))
			return at;
	}
	return 0;
}

/* In one store, since other threads may be running it. */
static bool write_code(uint64_t address, uint64_t code)
{
	uint64_t page = page_floor(address);
	uint64_t bytes = address + sizeof(code) - page;

	if (!KERNEL(__NR_mprotect, page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC)) {
		__asm__ volatile("mov %1, (%0)" : : "r"(address), "r"(code) : "memory");
		KERNEL(__NR_mprotect, page, bytes, PROT_READ | PROT_EXEC);
		return true;
	}

	/* SELinux can allow the code cache and still refuse that. */
	int64_t fd = KERNEL(__NR_open, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
	bool is_written =
		fd >= 0 && KERNEL(__NR_pwrite64, fd, &code, sizeof(code), address) == sizeof(code);
	kernel_close(fd);
	return is_written;
}

static bool patch_site(uint64_t instruction)
{
	return write_code(region_hook_site,
			  (load64(pointer_to(region_hook_site)) & ~PATCH_BITS) | instruction);
}

/* Gives 0 unless the page is within reach. The kernel takes `hint` only if it is free. */
static uint64_t map_within_reach(uint64_t hint)
{
	int64_t page = KERNEL(__NR_mmap, hint, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (kernel_failed(page))
		return 0;
	if (fits_int32(page - (int64_t)region_hook_site - PLACE_STEP) &&
	    fits_int32(page - (int64_t)region_hook_site + PLACE_STEP))
		return (uint64_t)page;
	host_free(pointer_to((uint64_t)page), PAGE_BYTES);
	return 0;
}

/* Below comes first, since a heap or a stack may want to grow into what is above. */
static uint64_t map_bridge(void)
{
	uint64_t page = map_within_reach(0);

	for (int64_t step = -PLACE_STEP; !page && step <= PLACE_STEP; step += 2 * PLACE_STEP)
		for (int64_t offset = step; !page && fits_int32(offset); offset += step)
			page = map_within_reach(page_floor(region_hook_site) + (uint64_t)offset);
	return page;
}

static bool place_hook(void)
{
	uint64_t page = map_bridge();

	if (!page)
		return false;
	*(struct bridge *)pointer_to(page) = (struct bridge){
		.load_rcx = { 0x48, 0x8d, 0x0d },
		.to_next = (int32_t)(region_hook_site + CALL_BYTES - page -
				     offsetof(struct bridge, jump)),
		.jump = { 0xff, 0x25, sizeof(((struct bridge *)0)->padding), 0, 0, 0 },
		.target = (uint64_t)entry_sigaction,
	};
	KERNEL(__NR_mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC);
	if (patch_site(OPCODE_JUMP | (uint64_t)(uint32_t)(page - region_hook_site - PATCH_BYTES)
					     << 8))
		return true;
	host_free(pointer_to(page), PAGE_BYTES);
	return false;
}

void soft_region_follow_signals(uint64_t sigaction_address, soft_signal_holder *holder,
				bool has_rdfsbase)
{
	region_signals_set_holder(holder, has_rdfsbase);
	region_hook_site = find_site(sigaction_address);
	/* Another copy of this library was first. Each would wrap the other's entries for ever. */
	if (region_hook_site && has_bridge(region_hook_site))
		return;
	is_own = true;
	if (region_hook_site && !place_hook())
		region_hook_site = 0;
	/* With no hook sigaction shows the entries, and a default action must not look like one. */
	region_actions_choose(region_hook_site ? WRAP_CRASHES_TOO : WRAP_HANDLERS);
}

void soft_region_leave_signals(void)
{
	if (!is_own)
		return;
	region_actions_choose(WRAP_NOTHING);
	if (region_hook_site)
		patch_site(MOV_EAX_RT_SIGACTION);
}
