/*
 * Copies a function, with all that it reaches by direct branches, to other offsets in a cache line
 * and in a page. Everything in a copy moves by the same distance, so those branches need no change.
 * RIP-relative operands are pointed back at the original, which stays; so data, jump tables and
 * function pointers are as they were, and an indirect branch merely leaves the copy.
 */
#include "base/units.h"
#include "bench/subjects/worker.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#define LINE_BYTES 64u
#define MAX_INSTRUCTIONS 100000u
#define MAX_SPAN_BYTES (16u << 20)
#define RESERVED_SLOTS 3u
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9
#define OPCODE_NOP 0x90

enum mark {
	UNSEEN,
	FIRST_BYTE,
	LATER_BYTE
};

struct instruction {
	uintptr_t address;
	uintptr_t bound_target; /* where its slot in the GOT leads, if that is in the library */
	uint8_t length;
	uint8_t displacement_at; /* 0 unless it has a RIP-relative operand */
	bool is_call;
};

struct range {
	uintptr_t start, end;
};

struct survey {
	uintptr_t entry;
	struct range code;		     /* the segment that has the entry */
	struct range fixed_data, lazy_slots; /* what cannot change once the library is bound */
	struct range span;		     /* of the instructions */
	ZydisDecoder decoder;
	uint8_t *marks; /* one for each byte of `code` */
	struct instruction instructions[MAX_INSTRUCTIONS];
	uintptr_t pending[MAX_INSTRUCTIONS + 1];
	uint32_t count, pending_count;
	bool is_complete;
};

static bool is_in(struct range range, uintptr_t address)
{
	return address >= range.start && address < range.end;
}

static struct range find_lazy_slots(const ElfW(Dyn) * entry)
{
	uintptr_t start = 0, count = RESERVED_SLOTS;

	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_PLTGOT)
			start = entry->d_un.d_ptr;
		else if (entry->d_tag == DT_PLTRELSZ)
			count += entry->d_un.d_val / sizeof(ElfW(Rela));
	}
	return (struct range){ start, start + count * sizeof(uintptr_t) };
}

/* Not by dl_iterate_phdr, which sees only its caller's namespace. */
static bool read_segments(struct survey *survey)
{
	const struct link_map *map;
	Dl_info library;

	if (!dladdr1((void *)survey->entry, &library, (void **)&map, RTLD_DL_LINKMAP))
		return false;

	const ElfW(Ehdr) *header = library.dli_fbase;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_BYTES)
		return false;
	for (uint32_t i = 0; i < header->e_phnum; i++) {
		const ElfW(Phdr) *segment =
			(const ElfW(Phdr) *)((const char *)header + header->e_phoff) + i;
		uintptr_t start = map->l_addr + segment->p_vaddr;
		struct range range = { start, start + segment->p_memsz };

		/* Code that can be written may change, and a copy would not follow. */
		if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) &&
		    is_in(range, survey->entry))
			survey->code = range;
		else if (segment->p_type == PT_GNU_RELRO)
			survey->fixed_data = range;
		else if (segment->p_type == PT_DYNAMIC)
			survey->lazy_slots = find_lazy_slots((const ElfW(Dyn) *)start);
	}
	return survey->code.end != 0;
}

/* Both sides run the same file of such a library, so its placement favours neither. */
static bool is_system_code(uintptr_t address)
{
	Dl_info owner;

	return !address ||
	       (dladdr((void *)address, &owner) &&
		(!strncmp(owner.dli_fname, "/lib", 4) || !strncmp(owner.dli_fname, "/usr/lib", 8) ||
		 !strncmp(owner.dli_fname, "linux-vdso", 10)));
}

/* A library calls its own exported functions through the GOT. In a copy those become direct. */
static void follow_indirect(struct survey *survey, struct instruction *found, uintptr_t slot)
{
	uintptr_t target;

	if (!found->displacement_at ||
	    !(is_in(survey->fixed_data, slot) || is_in(survey->lazy_slots, slot))) {
		survey->is_complete = false;
		return;
	}
	memcpy(&target, (const void *)slot, sizeof(target));
	if (is_in(survey->code, target))
		found->bound_target = survey->pending[survey->pending_count++] = target;
	else
		survey->is_complete &= is_system_code(target);
}

static bool ends_path(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category == ZYDIS_CATEGORY_RET ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_JMP || decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_INT3 || decoded->mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* Gives false if the code cannot be moved. */
static bool note(struct survey *survey, uintptr_t address, const ZydisDecodedInstruction *decoded)
{
	struct instruction *found = &survey->instructions[survey->count++];
	uint8_t *marks = &survey->marks[address - survey->code.start];
	uintptr_t next = address + decoded->length;

	for (uint32_t i = 0; i < decoded->length; i++) {
		if (marks[i] != UNSEEN)
			return false;
		marks[i] = i ? LATER_BYTE : FIRST_BYTE;
	}
	*found = (struct instruction){ .address = address,
				       .length = decoded->length,
				       .is_call = decoded->mnemonic == ZYDIS_MNEMONIC_CALL };
	survey->span.start = address < survey->span.start ? address : survey->span.start;
	survey->span.end = next > survey->span.end ? next : survey->span.end;
	if (decoded->raw.imm[0].is_relative) {
		survey->pending[survey->pending_count++] =
			next + (uintptr_t)decoded->raw.imm[0].value.s;
		/* A call of the next instruction is a way to find data, and would find none. */
		return !found->is_call || decoded->raw.imm[0].value.s;
	}
	if (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		found->displacement_at = decoded->raw.disp.offset;
	if (found->is_call || decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
		follow_indirect(survey, found, next + (uintptr_t)decoded->raw.disp.value);
	return true;
}

static bool walk_from(struct survey *survey, uintptr_t address)
{
	ZydisDecodedInstruction decoded;

	if (!is_in(survey->code, address))
		return false;
	/* A call that never returns may be the last thing in the segment. */
	for (; address < survey->code.end; address += decoded.length) {
		if (survey->marks[address - survey->code.start] == FIRST_BYTE)
			return true;
		if (survey->count == MAX_INSTRUCTIONS ||
		    !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			    &survey->decoder, NULL, (const void *)address,
			    survey->code.end - address, &decoded)) ||
		    !note(survey, address, &decoded))
			return false;
		if (ends_path(&decoded))
			break;
	}
	return true;
}

static bool walk(struct survey *survey)
{
	if (sizeof(void *) != 8 || !read_segments(survey))
		return false;
	survey->marks = calloc(survey->code.end - survey->code.start, 1);
	if (!survey->marks)
		return false;
	ZydisDecoderInit(&survey->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	survey->span = (struct range){ survey->entry, survey->entry };
	survey->is_complete = true;
	survey->pending[survey->pending_count++] = survey->entry;
	while (survey->pending_count)
		if (!walk_from(survey, survey->pending[--survey->pending_count]))
			return false;
	return survey->span.end - survey->span.start <= MAX_SPAN_BYTES;
}

static bool copy_instruction(const struct instruction *original, intptr_t shift)
{
	uint8_t *copy = (uint8_t *)(original->address + (uintptr_t)shift);
	int32_t distance;

	memcpy(copy, (const void *)original->address, original->length);
	if (original->bound_target) {
		/* nop...; call target, or the same with jmp */
		uint8_t *branch = copy + original->length - 1 - sizeof(distance);

		distance = (int32_t)(original->bound_target - original->address - original->length);
		memset(copy, OPCODE_NOP, original->length);
		*branch = original->is_call ? OPCODE_CALL : OPCODE_JUMP;
		memcpy(branch + 1, &distance, sizeof(distance));
	} else if (original->displacement_at) {
		memcpy(&distance, copy + original->displacement_at, sizeof(distance));
		if (__builtin_sub_overflow(distance, shift, &distance))
			return false;
		memcpy(copy + original->displacement_at, &distance, sizeof(distance));
	}
	return true;
}

/* In steps of 4 bytes in a line, and so ordered that any first few are well spread. */
static uintptr_t offset_in_page(uint32_t placement)
{
	static const uint8_t in_line[] = { 0, 32, 16, 48, 8,  40, 24, 56,
					   4, 36, 20, 52, 12, 44, 28, 60 };

	return (placement * 23 * LINE_BYTES + in_line[placement % ARRAY_COUNT(in_line)]) %
	       PAGE_BYTES;
}

static tare_bench_function make_copy(const struct survey *survey, uint32_t placement)
{
	size_t bytes = survey->span.end - survey->span.start + PAGE_BYTES;
	uint8_t *area =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return NULL;

	uintptr_t entry = (uintptr_t)area + (survey->entry - survey->span.start);
	entry += (offset_in_page(placement) - entry) % PAGE_BYTES;
	for (uint32_t i = 0; i < survey->count; i++)
		if (!copy_instruction(&survey->instructions[i], (intptr_t)(entry - survey->entry)))
			return NULL;
	return mprotect(area, bytes, PROT_READ | PROT_EXEC) ? NULL : (tare_bench_function)entry;
}

void function_vary_placement(tare_bench_function function, struct placements *placements)
{
	struct survey *survey = calloc(1, sizeof(*survey));

	if (!survey)
		return;
	survey->entry = (uintptr_t)function;
	placements->has_copies = walk(survey);
	for (uint32_t i = 0; i < PLACEMENTS && placements->has_copies; i++)
		placements->has_copies = (placements->copies[i] = make_copy(survey, i));
	placements->is_complete = survey->is_complete;
	free(survey->marks);
	free(survey);
}
