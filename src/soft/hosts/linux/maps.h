/* What the kernel says is mapped in this process: by PROCMAP_QUERY, or else from the text. */
#ifndef SOFT_LINUX_MAPS_H
#define SOFT_LINUX_MAPS_H

#include "os/mappings.h"
#include "soft/soft.h"

struct maps {
	int64_t fd;
	uint64_t scanned_end; /* of the latest line that was read */
	int64_t length;
	int64_t position;
	char buffer[4096];
};

/* False with no /proc or no free descriptor. */
bool maps_open(struct maps *maps);
void maps_close(struct maps *maps);
/* The first mapping that ends above `address` and has all these flags. `name` may be NULL. */
bool maps_next(struct maps *maps, uint64_t address, uint32_t flags, struct vma *vma,
	       char name[SOFT_PATH_BYTES]);

static inline bool maps_find(struct maps *maps, uint64_t address, struct vma *vma,
			     char name[SOFT_PATH_BYTES])
{
	return maps_next(maps, address, 0, vma, name) && vma->start <= address;
}

#endif
