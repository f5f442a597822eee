/* Modules, functions and sites: each is made when it is first met. */
#include "profile.h"

#include <inttypes.h>

#define MAX_NOTES 200u

/* The first half of a function's key, beside its module. */
#define BY_ADDRESS (UINT64_C(1) << 32)
#define BY_NAME (UINT64_C(2) << 32)
#define INLINED (UINT64_C(3) << 32)

void profile_start(struct profile *profile, const struct profile_request *request)
{
	*profile = (struct profile){ .request = request,
				     .modules.row_bytes = sizeof(struct module),
				     .functions.row_bytes = sizeof(struct function),
				     .scopes.row_bytes = sizeof(struct scope),
				     .sites.row_bytes = sizeof(struct site),
				     .edges.row_bytes = sizeof(struct edge),
				     .stretches.row_bytes = sizeof(struct stretch),
				     .threads.row_bytes = sizeof(struct thread_cost) };
}

void profile_free(struct profile *profile)
{
	struct map *tables[] = { &profile->modules, &profile->functions, &profile->scopes,
				 &profile->sites,   &profile->edges,	 &profile->stretches,
				 &profile->nodes,   &profile->arcs,	 &profile->site_arcs,
				 &profile->threads, &profile->kept };

	foreach_row (struct module, module, profile->modules)
		symbols_close(module->symbols);
	foreach_row (struct map_entry, copy, profile->kept)
		free(copy->pointer);
	for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
		map_clear(tables[i]);
	notes_free(&profile->notes);
	free(profile->sites_in_order.items);
}

void profile_note(struct profile *profile, const char *format, ...)
{
	char text[2 * ERROR_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	notes_add(&profile->notes, "%s",
		  profile->notes.sentences.count < MAX_NOTES ? text
							     : "Further notes are left out.");
	memory_note(!profile->notes.has_failed);
}

void spread_add(struct spread *spread, uint32_t rank, uint64_t value)
{
	if (!rank || value < spread->min) {
		spread->min = value;
		spread->min_rank = rank;
	}
	if (value > spread->max) {
		spread->max = value;
		spread->max_rank = rank;
	}
	count_add(&spread->sum, value);
}

const void *profile_keep(struct profile *profile, const void *bytes, size_t count)
{
	uint32_t number = map_add(&profile->kept, map_hash(bytes, count), count);
	struct map_entry *copy = map_at(&profile->kept, number);

	if (number && !copy->pointer && (copy->pointer = calloc(count + 1, 1)))
		memcpy(copy->pointer, bytes, count);
	return memory_note(copy->pointer) ? copy->pointer : NULL;
}

const char *profile_keep_string(struct profile *profile, const char *string)
{
	const char *copy = profile_keep(profile, string, strlen(string));

	return copy ? copy : "";
}

static const uint8_t *keep_bytes(struct profile *profile, const uint8_t *bytes, size_t *count)
{
	const uint8_t *copy = *count ? profile_keep(profile, bytes, *count) : NULL;

	*count = copy ? *count : 0;
	return copy;
}

uint32_t profile_add_module(struct profile *profile, enum module_kind kind, uint64_t identity,
			    const struct symbols_request *file)
{
	uint32_t number = map_add(&profile->modules,
				  map_hash(file->path, strlen(file->path)) + kind, identity);
	struct module *module = module_at(profile, number);
	struct text label = { 0 };

	if (module->path)
		return number;
	module->kind = kind;
	module->is_opened = kind != MODULE_FILE;
	module->path = profile_keep_string(profile, file->path);
	module->name = basename(module->path);
	text_printf(&label, module->name[0] == '[' ? "%s" : "[%s]", module->name);
	module->label = profile_keep_string(profile, text_string(&label));
	free_checked(&label);
	module->request = *file;
	module->request.path = module->path;
	module->request.places = profile->request->symbol_places.items;
	module->request.build_id =
		keep_bytes(profile, file->build_id, &module->request.build_id_bytes);
	module->request.image = keep_bytes(profile, file->image, &module->request.image_bytes);
	return number;
}

struct module *profile_open_module(struct profile *profile, uint32_t number)
{
	struct module *module = module_at(profile, number);

	if (module->is_opened || !number)
		return module;
	module->is_opened = true;

	int error = symbols_open(&module->symbols, &module->request);
	if (error == TARE_ENOTSUP)
		profile_note(profile, "No functions are named: %s.", tare_last_error());
	else if (memory_note(error != TARE_ENOMEM) && error)
		profile_note(profile,
			     "No symbols for %s: %s. Record again, or give --symbols with the file "
			     "that ran.",
			     module->name, tare_last_error());
	return module;
}

/* One with a symbol is told by its start, unless its group is BY_NAME; any other by its name. */
static inline uint32_t add_function(struct profile *profile, uint64_t group, uint32_t module,
				    const char *name, const struct symbol *symbol)
{
	uint64_t key = symbol && group != BY_NAME ? symbol->start : map_hash(name, strlen(name));
	uint32_t number = map_add(&profile->functions, group, key);
	struct function *function = function_at(profile, number);

	if (!function->name) {
		function->name = name;
		function->module = module;
		function->symbol = symbol;
		function->is_inlined = group >= INLINED;
	}
	return number;
}

uint32_t profile_add_label(struct profile *profile, const char *name)
{
	return add_function(profile, 0, 0, name, NULL);
}

static uint32_t add_home(struct profile *profile, uint32_t number, uint64_t address)
{
	const struct module *module = module_at(profile, number);
	const struct symbol *symbol = symbols_function_at(module->symbols, address);
	const char *label = module->label ? module->label : "";
	uint64_t group = (symbol ? BY_ADDRESS : BY_NAME) | number;

	/* A JIT puts a function somewhere else in each process, and each time it compiles it. */
	return add_function(profile, module->kind == MODULE_JIT ? BY_NAME : group, number,
			    symbol ? symbol->name : label, symbol);
}

uint32_t profile_add_site(struct profile *profile, uint32_t module, uint64_t address)
{
	uint32_t number = map_add(&profile->sites, module, address);
	struct site *site = site_at(profile, number);
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	if (site->scope)
		return number;
	site->function = site->home = add_home(profile, module, address);
	site->scope = map_add(&profile->scopes, 0, site->home);
	if (!profile->request->wants_inlined)
		return number;
	for (size_t i = symbols_frames_at(symbols_of(profile, site), address, frames); i > 1; i--) {
		site->function = add_function(profile, INLINED | module, module,
					      frames[i - 2].function, NULL);
		site->scope = map_add(&profile->scopes, site->scope, site->function);
	}
	return number;
}

bool site_starts_function(const struct profile *profile, const struct site *site)
{
	const struct symbol *symbol = symbols_function_at(symbols_of(profile, site), site->address);

	return symbol && symbol->start == site->address;
}

struct source_frame site_source(const struct profile *profile, const struct site *site)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	size_t count = symbols_frames_at(symbols_of(profile, site), site->address, frames);

	return count ? frames[0] : (struct source_frame){ 0 };
}

struct source_frame function_source(const struct profile *profile, const struct function *function)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	if (function->is_inlined && function->site_count)
		return site_source(profile, function_site(profile, function, 0));

	size_t count = function->symbol
			       ? symbols_frames_at(module_at(profile, function->module)->symbols,
						   function->symbol->start, frames)
			       : 0;
	return count ? frames[count - 1] : (struct source_frame){ 0 };
}

void site_describe(const struct profile *profile, const struct site *site, struct text *text)
{
	const struct module *module = module_at(profile, site->module);

	if (symbols_describe(module->symbols, site->address, text))
		return;
	if (module->kind == MODULE_FILE && module->name) {
		text_add_visible(text, module->name);
		text_add(text, "+");
	}
	text_printf(text, "0x%" PRIx64, site->address);
}
