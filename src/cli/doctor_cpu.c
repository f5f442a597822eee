/* The processor and its time-stamp counter, from CPUID. */
#include "doctor.h"

#include <cpuid.h>
#include <string.h>
#include <time.h>

#define LEAF_VENDOR 0u
#define LEAF_SIGNATURE 1u
#define LEAF_HYPERVISOR 0x40000000u
#define LEAF_BRAND 0x80000002u
#define LEAF_POWER 0x80000007u
#define SIGNATURE_ECX_HYPERVISOR (1u << 31)
#define POWER_EDX_INVARIANT_TSC (1u << 8)
#define RATE_WAIT_NS 10000000
#define PAIRING_TRIES 8

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* All zeros if the processor lacks it. */
static struct leaf read_leaf(uint32_t number)
{
	struct leaf leaf = { 0 };

	__get_cpuid(number, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

static json_t *string_in(const void *registers, size_t bytes)
{
	char letters[3 * sizeof(struct leaf) + 1] = { 0 };

	memcpy(letters, registers, bytes);
	for (size_t end = strlen(letters); end && letters[end - 1] == ' ';)
		letters[--end] = '\0';
	return document_string(letters + strspn(letters, " "));
}

static json_t *describe_hypervisor(void)
{
	uint32_t highest, name[3];

	if (!(read_leaf(LEAF_SIGNATURE).ecx & SIGNATURE_ECX_HYPERVISOR))
		return json_null();
	__cpuid(LEAF_HYPERVISOR, highest, name[0], name[1], name[2]);
	(void)highest;
	return string_in(name, sizeof(name));
}

json_t *doctor_describe_cpu(void)
{
	struct leaf first = read_leaf(LEAF_VENDOR);
	const uint32_t vendor[] = { first.ebx, first.edx, first.ecx };
	const struct leaf brand[] = { read_leaf(LEAF_BRAND), read_leaf(LEAF_BRAND + 1),
				      read_leaf(LEAF_BRAND + 2) };
	uint32_t signature = read_leaf(LEAF_SIGNATURE).eax;
	uint32_t family = signature >> 8 & 0xf;
	uint32_t model = signature >> 4 & 0xf;

	if (family >= 6)
		model |= (signature >> 16 & 0xf) << 4;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	return json_pack("{s:o, s:i, s:i, s:i, s:o, s:o}", "vendor",
			 string_in(vendor, sizeof(vendor)), "family", (int)family, "model",
			 (int)model, "stepping", (int)(signature & 0xf), "brand",
			 string_in(brand, sizeof(brand)), "hypervisor", describe_hypervisor());
}

/* Reads both clocks at one moment, keeping the try that was interrupted least. */
static void read_clocks(int64_t *time_ns, uint64_t *ticks)
{
	uint64_t narrowest = 0;

	for (int i = 0; i < PAIRING_TRIES; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		int64_t now_ns = os_time_ns();
		uint64_t width = __builtin_ia32_rdtsc() - before;

		if (i && width >= narrowest)
			continue;
		narrowest = width;
		*time_ns = now_ns;
		*ticks = before + width / 2;
	}
}

json_t *doctor_describe_tsc(void)
{
	int64_t start_ns = 0, end_ns = 0;
	uint64_t start_ticks = 0, end_ticks = 0;

	read_clocks(&start_ns, &start_ticks);
	nanosleep(&(struct timespec){ 0, RATE_WAIT_NS }, NULL);
	read_clocks(&end_ns, &end_ticks);

	double hertz = (double)(end_ticks - start_ticks) * 1e9 / (double)(end_ns - start_ns);
	return json_pack("{s:b, s:I}", "invariant",
			 (read_leaf(LEAF_POWER).edx & POWER_EDX_INVARIANT_TSC) != 0, "hz",
			 (json_int_t)hertz);
}
