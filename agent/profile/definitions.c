// Loads what samples refer to, over the stand-ins that ids.c makes.
#include <string.h>

#include "profile/store.h"

#define LONGEST_TEXT 16384

#define LATEST_NS (UINT64_C(1) << 60)

const char *const code_kind_names[] = {"user", "system", "kernel", "jit", "interpreted", "unknown"};

static char *bounded_text(const char *text)
{
    return g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_TEXT));
}

const char *store_text(struct profile *profile, const char *text)
{
    g_autofree char *valid = bounded_text(text);
    profile->store->loose_bytes += strlen(valid) + 2 * sizeof(char *);
    return g_string_chunk_insert_const(profile->store->texts, valid);
}

uint64_t store_time(const struct profile *profile, uint64_t time, uint64_t unit_ns)
{
    return MIN(MIN(time, LATEST_NS / unit_ns) * unit_ns + profile->store->source.time_shift_ns,
               LATEST_NS);
}

void definitions_load_events(struct profile *profile, const Result__Recording *recording)
{
    for (size_t i = 0; i < recording->n_events; i++) {
        const Result__Event *given = recording->events[i];
        uint32_t id = store_define(profile, ID_EVENT, given->id, "%s", given->name);
        struct profile_event *event = &profile->events.at[id];
        if (!id)
            continue;
        *event = (struct profile_event){
            .name = store_text(profile, given->name),
            .role = store_text(profile, given->role),
            .period = given->period,
            .sampled = given->sampled || event->samples->count,
            .measures_time = given->measures_time,
            .hardware = given->hardware,
            .counted = given->counted,
            .samples = event->samples,
        };
        event->samples->timed = event->measures_time;
        if (event->measures_time && event->sampled && !profile->time_event)
            profile->time_event = id;
    }
}

// A library of the distribution. Its programs are what people profile, so they are user code.
static bool is_system_library(const char *path)
{
    if (g_str_has_prefix(path, "/usr/"))
        path += strlen("/usr");
    bool in_lib = g_str_has_prefix(path, "/lib/") || g_str_has_prefix(path, "/lib64/") ||
                  g_str_has_prefix(path, "/lib32/");
    return in_lib && strstr(strrchr(path, '/'), ".so");
}

static enum code_kind code_kind_of(const Result__Module *module)
{
    switch (module->kind) {
    case RESULT__MODULE_KIND__NATIVE:
        return is_system_library(module->path) ? KIND_SYSTEM : KIND_USER;
    case RESULT__MODULE_KIND__VDSO:
        return KIND_SYSTEM;
    case RESULT__MODULE_KIND__KERNEL:
        return KIND_KERNEL;
    case RESULT__MODULE_KIND__JIT:
        return KIND_JIT;
    case RESULT__MODULE_KIND__INTERPRETED:
        return KIND_INTERPRETED;
    default:
        return KIND_UNKNOWN;
    }
}

static void load_module(struct profile *profile, const Result__Module *given)
{
    g_autoptr(GString) build_id = g_string_new(NULL);
    for (size_t i = 0; i < MIN(given->build_id.len, LONGEST_TEXT); i++)
        g_string_append_printf(build_id, "%02x", given->build_id.data[i]);
    uint32_t id = store_define(profile, ID_MODULE, given->id, "%s %s\n%s", build_id->str,
                               given->name, given->path);
    if (!id)
        return;
    struct profile_module *module = &profile->modules.at[id];
    module->name = store_text(profile, given->name);
    module->path = store_text(profile, given->path);
    module->build_id = store_text(profile, build_id->str);
    module->code_kind = code_kind_of(given);
    module->kind = module->code_kind == KIND_UNKNOWN ? RESULT__MODULE_KIND__ANONYMOUS : given->kind;
    g_autofree char *bracketed =
        g_strdup_printf(*module->name == '[' ? "%s" : "[%s]", module->name);
    struct profile_function *unnamed = &profile->functions.at[module->unnamed_function];
    unnamed->name = unnamed->full_name = store_text(profile, bracketed);
}

static void load_thread(struct profile *profile, const Result__Thread *given)
{
    size_t known = profile->threads.count;
    uint32_t id = store_define(profile, ID_THREAD, given->id, "%u %u %s", given->pid, given->tid,
                               given->process_name);
    if (!id)
        return;
    uint64_t start_ns = store_time(profile, given->start_ns, 1);
    bool seen_earlier = id < known && profile->store->source.ordinal;
    profile->threads.at[id] = (struct profile_thread){
        .name = store_text(profile, given->name),
        .process_name = store_text(profile, given->process_name),
        .pid = given->pid,
        .tid = given->tid,
        .start_ns = seen_earlier ? MIN(start_ns, profile->threads.at[id].start_ns) : start_ns,
        .end_ns = given->end_ns ? store_time(profile, given->end_ns, 1) : 0,
    };
}

static void load_wait_object(struct profile *profile, const Result__WaitObject *given)
{
    uint32_t id = store_define(profile, ID_OBJECT, given->id, "%u %" G_GUINT64_FORMAT " %s %s",
                               given->pid, given->address, given->kind, given->name);
    if (id)
        profile->wait_objects.at[id] = (struct profile_wait_object){
            store_text(profile, given->kind), store_text(profile, given->name), given->pid,
            given->address};
}

static void load_files(struct profile *profile, const Result__Files *files)
{
    uint64_t file_id = 0;
    for (size_t i = 0; i < MIN(files->n_id_deltas, files->n_paths); i++) {
        uint32_t id =
            store_define(profile, ID_FILE, file_id += files->id_deltas[i], "%s", files->paths[i]);
        if (id)
            profile->files.at[id] = store_text(profile, files->paths[i]);
    }
}

static void load_functions(struct profile *profile, const Result__Functions *functions)
{
    uint64_t function_id = 0;
    for (size_t i = 0; i < MIN(functions->n_id_deltas, functions->n_names); i++) {
        const char *tail = i < functions->n_full_name_tails ? functions->full_name_tails[i] : "";
        g_autofree char *full_name =
            *tail == '\n' ? g_strdup(tail + 1) : g_strconcat(functions->names[i], tail, NULL);
        struct profile_function function = {
            .name = store_text(profile, functions->names[i]),
            .module = store_id(profile, ID_MODULE, CELL(functions, module_ids, i)),
            .file = store_id(profile, ID_FILE, CELL(functions, file_ids, i)),
            .line = CELL(functions, lines, i),
        };
        function.full_name = *tail ? store_text(profile, full_name) : function.name;
        uint32_t id = store_define(profile, ID_FUNCTION, function_id += functions->id_deltas[i],
                                   "%u %u %s", function.module, function.file, function.full_name);
        if (id)
            profile->functions.at[id] = function;
    }
}

static void load_locations(struct profile *profile, const Result__Locations *locations)
{
    uint64_t file_id = 0;
    uint64_t address = 0;
    for (size_t i = 0; i < locations->n_id_deltas; i++) {
        uint32_t module = store_id(profile, ID_MODULE, CELL(locations, module_ids, i));
        uint32_t id = store_id(profile, ID_LOCATION, file_id += locations->id_deltas[i]);
        struct profile_location *location = &profile->locations.at[id];
        address += CELL(locations, address_deltas, i);
        if (!id)
            continue;
        location->address = address;
        location->module = module;
        if (!location->first_line)
            location->first_line = profile->modules.at[module].unnamed_line;
    }
}

static void load_symbols(struct profile *profile, const Result__Symbols *symbols)
{
    uint64_t file_id = 0;
    size_t entry = 0;
    if (!store_has_room(profile, symbols->n_function_ids * sizeof(struct profile_line)))
        return;
    for (size_t i = 0; i < symbols->n_location_id_deltas; i++) {
        uint32_t id = store_id(profile, ID_LOCATION, file_id += symbols->location_id_deltas[i]);
        size_t given = MIN(CELL(symbols, depths, i), symbols->n_function_ids - entry);
        size_t depth = MIN(given, LONGEST_INLINE_CHAIN);
        for (size_t level = 0; id && level < depth; level++) {
            // An overlong chain keeps its two ends.
            size_t at = entry + (level + 1 == depth ? given - 1 : level);
            TABLE_APPEND(profile->lines, {store_id(profile, ID_FUNCTION, symbols->function_ids[at]),
                                          store_id(profile, ID_FILE, CELL(symbols, file_ids, at)),
                                          CELL(symbols, lines, at)});
        }
        if (id && depth) {
            profile->locations.at[id].first_line = profile->lines.count - depth;
            profile->locations.at[id].depth = depth;
        }
        entry += given;
    }
}

static void load_stacks(struct profile *profile, const Result__Stacks *stacks)
{
    uint64_t file_id = 0;
    if (!store_has_room(profile, stacks->n_id_deltas * sizeof(struct profile_stack)))
        return;
    for (size_t i = 0; i < stacks->n_id_deltas; i++) {
        file_id += stacks->id_deltas[i];
        uint32_t distance = CELL(stacks, parent_distances, i);
        uint32_t id = store_id(profile, ID_STACK, file_id);
        if (id <= PROFILE_STACK_UNKNOWN || distance == 0 || distance >= file_id)
            continue;
        struct profile_stack stack = {
            store_id(profile, ID_STACK, file_id - distance),
            store_id(profile, ID_LOCATION, CELL(stacks, location_ids, i))};
        profile->stacks.at[id] = stack;
    }
}

void definitions_load(struct profile *profile, const Result__Chunk *chunk)
{
    for (size_t i = 0; i < chunk->n_modules; i++)
        load_module(profile, chunk->modules[i]);
    for (size_t i = 0; i < chunk->n_threads; i++)
        load_thread(profile, chunk->threads[i]);
    for (size_t i = 0; i < chunk->n_wait_objects; i++)
        load_wait_object(profile, chunk->wait_objects[i]);
    for (size_t i = 0; i < chunk->n_files; i++)
        load_files(profile, chunk->files[i]);
    for (size_t i = 0; i < chunk->n_functions; i++)
        load_functions(profile, chunk->functions[i]);
    for (size_t i = 0; i < chunk->n_locations; i++)
        load_locations(profile, chunk->locations[i]);
    for (size_t i = 0; i < chunk->n_symbols; i++)
        load_symbols(profile, chunk->symbols[i]);
    for (size_t i = 0; i < chunk->n_stacks; i++)
        load_stacks(profile, chunk->stacks[i]);
    profile->symbols_generation += chunk->n_modules || chunk->n_functions || chunk->n_locations ||
                                   chunk->n_symbols || chunk->n_stacks;
}
