/* From an address in a process to a site in a module. */
#include "walk.h"

#include "os/host.h"
#include "recording/reader/reader.h"

#include <errno.h>

#define PAGE_SHIFT 12
#define MAX_JIT_GENERATIONS 16u

static void add_to_space(struct walk *walk, uint32_t number, const struct walk_mapping *mapping)
{
	struct walk_space *space = walk_space(walk, number);

	if (mapping->stamp < space->latest_stamp)
		space->is_out_of_order = true;
	else
		space->latest_stamp = mapping->stamp;
	memory_note(ARRAY_ADD(space->mappings, *mapping));
	walk->mapping_count++;
}

void walk_add_mapping(struct walk *walk, const struct recording_mapping *mapping)
{
	struct walk_mapping added = { mapping->start, mapping->end, mapping->stamp, 0, false, 0 };
	struct symbols_request file = { .path = mapping->kind == MAPPING_VDSO ? "[vdso]"
									      : mapping->path,
					.build_id = mapping->build_id,
					.build_id_bytes = mapping->build_id_bytes,
					.file_bytes = mapping->file_bytes,
					.file_changed_ns = mapping->file_changed_ns,
					.image = mapping->image,
					.image_bytes = mapping->image_bytes };
	uint64_t identity = file.build_id_bytes ? map_hash(file.build_id, file.build_id_bytes)
						: file.file_bytes ^ (uint64_t)file.file_changed_ns;
	/* A JIT that maps its code twice does so from a file that has no name on any disk. */
	bool is_anonymous = mapping->kind == MAPPING_ANONYMOUS ||
			    (!file.build_id_bytes && (!strncmp(file.path, "/memfd:", 7) ||
						      !strncmp(file.path, "/dev/zero", 9)));

	if (!is_anonymous) {
		added.module = profile_add_module(walk->profile, MODULE_FILE, identity, &file);
		added.is_by_offset = true;
		added.shift = mapping->start - mapping->file_offset;
		module_at(walk->profile, added.module)->is_program |=
			!strcmp(file.path, walk_space(walk, mapping->space)->space.executable);
	}
	add_to_space(walk, mapping->space, &added);
}

int walk_add_binary(struct walk *walk, const struct profile_binary *binary)
{
	uint32_t number = profile_add_module(walk->profile, MODULE_FILE, 0,
					     &(struct symbols_request){ .path = binary->path });
	struct module *module = module_at(walk->profile, number);
	int error = !number	      ? fail_out_of_memory()
		    : module->symbols ? 0
				      : symbols_open(&module->symbols, &module->request);

	if (error)
		return error;
	module->is_opened = module->is_program = true;

	struct symbols_layout layout = symbols_layout(module->symbols);
	if (!layout.code_end)
		return fail(TARE_EINVAL, "'%s' has no code to load; give --binary a linked program",
			    binary->path);
	add_to_space(walk, 1,
		     &(struct walk_mapping){ .start = binary->base + layout.code_start,
					     .end = binary->base + layout.code_end,
					     .module = number,
					     .shift = binary->base });
	return 0;
}

uint64_t walk_view(struct walk *walk, const struct recording_origin *origin)
{
	struct walk_space *space = walk_space(walk, origin->space);
	uint64_t stamp = origin->stamp < space->latest_stamp ? origin->stamp : space->latest_stamp;

	if (!space->view || space->view_stamp != stamp ||
	    space->view_mapping_count != walk->mapping_count) {
		space->view = ++walk->view_count;
		space->view_stamp = stamp;
		space->view_mapping_count = walk->mapping_count;
	}
	return space->view;
}

/* Also narrows the window to addresses for which the answer is the same. */
static void search_space(const struct walk_space *space, uint64_t stamp, uint64_t address,
			 struct walk_window *window)
{
	for (size_t i = space->mappings.count; i-- > 0;) {
		const struct walk_mapping *mapping = &space->mappings.items[i];
		uint64_t below = address < mapping->end ? mapping->start : mapping->end;
		uint64_t above = address < mapping->start ? mapping->start : mapping->end;

		if (mapping->stamp > stamp)
			continue;
		if (below <= address && below > window->start)
			window->start = below;
		if (above > address && above < window->end)
			window->end = above;
		if (address < mapping->start || address >= mapping->end ||
		    (window->is_mapped && mapping->stamp <= window->mapping.stamp))
			continue;
		window->mapping = *mapping;
		window->is_mapped = true;
		if (!space->is_out_of_order)
			return;
	}
}

static const struct walk_window *
find_window(struct walk *walk, const struct recording_origin *origin, uint64_t address)
{
	struct walk_window *window =
		&walk->windows[(address >> PAGE_SHIFT) % ARRAY_COUNT(walk->windows)];
	uint64_t view = walk_view(walk, origin), stamp = origin->stamp;

	if (window->view == view && address >= window->start && address < window->end)
		return window;
	*window = (struct walk_window){ .view = view, .end = UINT64_MAX };
	for (uint32_t number = origin->space; number && !window->is_mapped;) {
		const struct walk_space *space = walk_space(walk, number);

		search_space(space, stamp, address, window);
		stamp = space->space.fork_stamp;
		number = space->space.parent;
	}
	return window;
}

/* They are at the end of the file, and are needed from its start. */
static void read_jit_names(struct walk *walk)
{
	struct recording_reader *reader;
	struct recording_item item;

	walk->has_read_jit_names = true;
	errno = 0;
	if (recording_open(&reader, input_path(walk->input), walk->input->name)) {
		symbols_notice_shortage();
		return;
	}
	while (recording_next(reader, &item) > 0)
		if (item.kind == ITEM_JIT_NAMES)
			text_add(ITEM_AT(walk->jit_names, item.jit_names.space),
				 item.jit_names.lines);
	recording_release(reader);
}

/* A recording that was cut short has no copy of its own. */
static void add_live_jit_names(const struct walk *walk, int32_t process_id, struct text *names)
{
	size_t bytes;

	if (strcmp(host_name(), walk->run->host) != 0)
		return;

	char *lines = symbols_read_live_map(process_id, walk->run->start_unix_ns, &bytes);
	if (lines)
		text_printf(names, "%s\n", lines);
	free(lines);
}

/* A child has what its parent had compiled, and its own lines come later and so win. */
static void gather_jit_names(const struct walk *walk, uint32_t number, uint32_t depth,
			     struct text *names)
{
	const struct recording_space *space = &walk_space(walk, number)->space;

	if (space->parent && depth < MAX_JIT_GENERATIONS)
		gather_jit_names(walk, space->parent, depth + 1, names);
	if (number < walk->jit_names.count && walk->jit_names.items[number].length)
		text_printf(names, "%s\n", walk->jit_names.items[number].data);
	else
		add_live_jit_names(walk, space->process_id, names);
}

static uint32_t jit_module(struct walk *walk, uint32_t number)
{
	struct walk_space *space = walk_space(walk, number);
	uint64_t identity = map_hash(walk->input->name, strlen(walk->input->name)) + number;
	struct text names = { 0 };

	if (space->jit_module)
		return space->jit_module;
	space->jit_module = profile_add_module(walk->profile, MODULE_JIT, identity,
					       &(struct symbols_request){ .path = "[jit]" });

	struct module *module = module_at(walk->profile, space->jit_module);
	if (module->symbols)
		return space->jit_module;
	if (!walk->has_read_jit_names)
		read_jit_names(walk);
	gather_jit_names(walk, number, 0, &names);
	memory_note(
		!names.has_failed &&
		(!names.length || !symbols_open_map(&module->symbols, names.data, names.length)));
	text_free(&names);
	return space->jit_module;
}

uint32_t walk_site(struct walk *walk, const struct recording_origin *origin, uint64_t address)
{
	struct profile *profile = walk->profile;
	const struct walk_window *window = find_window(walk, origin, address);
	uint32_t number = window->mapping.module;
	uint64_t own = address - window->mapping.shift;

	if (!window->is_mapped && (int64_t)address < 0)
		number = profile_add_module(profile, MODULE_KERNEL, 0,
					    &(struct symbols_request){ .path = "[kernel]" });
	else if (!window->is_mapped)
		number = profile_add_module(profile, MODULE_UNKNOWN, 0,
					    &(struct symbols_request){ .path = "[unknown]" });
	else if (!number)
		number = jit_module(walk, origin->space);

	struct module *module = profile_open_module(profile, number);
	if (window->mapping.is_by_offset)
		symbols_address_of_offset(module->symbols, own, &own);
	if (!module->is_met)
		module->base = address - own;
	module->is_met = true;
	return profile_add_site(profile, number, own);
}
