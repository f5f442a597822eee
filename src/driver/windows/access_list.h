/* Who may open the device: the system and administrators. The two forms say the same. */
#pragma once

#include <stdint.h>

#define ACCESS_TEXT L"D:P(A;;GA;;;SY)(A;;GA;;;BA)"

/* clang-format off */
static const uint32_t access_descriptor[] = {
	0x90040001, 0, 0, 0, 20,	/* self-relative, with only a protected list, at byte 20 */
	0x00340002, 2,			/* the list: 52 bytes, two entries */
	0x00140000, 0x10000000, 0x101, 0x05000000, 18,		/* allow all to S-1-5-18 */
	0x00180000, 0x10000000, 0x201, 0x05000000, 32, 544,	/* and to S-1-5-32-544 */
};
/* clang-format on */
