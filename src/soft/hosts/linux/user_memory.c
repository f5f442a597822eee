#include "user_memory.h"

bool user_can_read(uint64_t address, size_t bytes)
{
	if (address + bytes < address)
		return false;
	for (uint64_t page = page_floor(address); page < address + bytes; page += PAGE_BYTES)
		if (!host_can_read(page))
			return false;
	return true;
}

bool user_can_write(uint64_t address, size_t bytes)
{
	if (address + bytes < address)
		return false;
	/* From the top down, as a stack grows. All that rt_sigpending does is store 8 bytes. */
	for (uint64_t at = address + bytes - 8; at > address; at -= PAGE_BYTES)
		if (KERNEL(__NR_rt_sigpending, at, 8))
			return false;
	return !KERNEL(__NR_rt_sigpending, address, 8);
}

bool user_can_read_string(uint64_t address)
{
	for (uint64_t at = address;; at++) {
		if ((at == address || at % PAGE_BYTES == 0) && !host_can_read(page_floor(at)))
			return false;
		if (!*(const char *)pointer_to(at))
			return true;
	}
}

bool user_read(void *to, uint64_t address, size_t bytes)
{
	if (!user_can_read(address, bytes))
		return false;
	copy_bytes(to, pointer_to(address), bytes);
	return true;
}

bool user_write(uint64_t address, const void *from, size_t bytes)
{
	if (!user_can_write(address, bytes))
		return false;
	copy_bytes(pointer_to(address), from, bytes);
	return true;
}
