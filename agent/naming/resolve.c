#include "naming/resolve.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "naming/excerpts.h"
#include "naming/heat.h"
#include "result/file.h"
#include "result/reader.h"

#define TIMEOUT_NS (900 * NS_PER_S)
// Ids count up, so only damage leaves gaps, and no real one is larger than this.
#define LARGEST_ID_GAP (1 << 22)
#define MOST_MODULES (1 << 20)

struct known_function {
    char *name, *full_name;
    uint32_t module_id, file_id, line;
};

struct resolver {
    struct naming *naming;
    GPtrArray *paths;  // by file id
    GArray *functions; // by id
    uint64_t definitions;
};

// The next id of a column of differences; 0 for one that is not believable.
static uint32_t next_id(struct resolver *resolver, uint64_t *id, int64_t delta)
{
    *id += (uint64_t)delta;
    return *id < ++resolver->definitions + LARGEST_ID_GAP ? *id : 0;
}

static void read_files(struct resolver *resolver, const Result__Files *files)
{
    for (uint64_t i = 0, sum = 0; i < MIN(files->n_id_deltas, files->n_paths); i++) {
        uint32_t id = next_id(resolver, &sum, files->id_deltas[i]);
        g_ptr_array_set_size(resolver->paths, MAX(resolver->paths->len, id + 1));
        g_free(resolver->paths->pdata[id]);
        resolver->paths->pdata[id] = g_strdup(files->paths[i]);
    }
}

static void known_function_clear(void *data)
{
    g_free(((struct known_function *)data)->name);
    g_free(((struct known_function *)data)->full_name);
}

#define CELL(message, column, row) ((row) < (message)->n_##column ? (message)->column[row] : 0)

static void read_functions(struct resolver *resolver, const Result__Functions *functions)
{
    for (uint64_t i = 0, sum = 0; i < MIN(functions->n_id_deltas, functions->n_names); i++) {
        uint32_t id = next_id(resolver, &sum, functions->id_deltas[i]);
        g_array_set_size(resolver->functions, MAX(resolver->functions->len, id + 1));
        struct known_function *function =
            &g_array_index(resolver->functions, struct known_function, id);
        known_function_clear(function);
        const char *name = functions->names[i], *tail = CELL(functions, full_name_tails, i) ?: "";
        *function = (struct known_function){
            g_strdup(name), *tail == '\n' ? g_strdup(tail + 1) : g_strconcat(name, tail, NULL),
            CELL(functions, module_ids, i), CELL(functions, file_ids, i),
            CELL(functions, lines, i)};
    }
}

static void read_module(struct naming *naming, const Result__Module *stored)
{
    if (!stored->id || stored->id > MOST_MODULES || naming_module_at(naming, stored->id))
        return;
    naming_add_module(naming,
                      &(struct naming_module){stored->id, stored->kind, stored->name, stored->path,
                                              .build_id = stored->build_id.data,
                                              .build_id_size = stored->build_id.len});
    struct module_state *module = naming_module_at(naming, stored->id);

    module->description.has_file_offsets = false;
    // Only a build id ties a file to a result; and the kernel that runs now may be another.
    module->has_report = module->is_left_alone =
        stored->kind != RESULT__MODULE_KIND__NATIVE || !stored->build_id.len;
}

// A debug file that root has copied still holds the paths that the target chose.
static void keep_to_target_rights(struct module_state *module, uid_t uid)
{
    module->target_uid = uid;
    if (!uid || geteuid() != 0 || module->identity)
        return;
    struct identity *self = identity_of_self();
    module->files.identity = module->identity = identity_as_user(self, uid);
    identity_unref(self);
}

static void read_report(struct naming *naming, const Result__ModuleReport *report)
{
    struct module_state *module = naming_module_at(naming, report->module_id);
    if (!module)
        return;
    naming_remember_report(module, report);
    keep_to_target_rights(module, report->target_uid);
    module->description.has_file_offsets = report->has_file_offsets;
    module->earlier_level =
        symbol_level_of(report->symbols_from, report->has_lines, !report->has_file_offsets);
}

static void read_definitions(struct resolver *resolver, const Result__Chunk *chunk)
{
    for (size_t i = 0; i < chunk->n_modules; i++)
        read_module(resolver->naming, chunk->modules[i]);
    for (size_t i = 0; i < chunk->n_module_reports; i++)
        read_report(resolver->naming, chunk->module_reports[i]);
    for (size_t i = 0; i < chunk->n_files; i++)
        read_files(resolver, chunk->files[i]);
    for (size_t i = 0; i < chunk->n_functions; i++)
        read_functions(resolver, chunk->functions[i]);
    for (size_t i = 0; i < chunk->n_locations; i++) {
        const Result__Locations *locations = chunk->locations[i];
        for (uint64_t row = 0, sum = 0, address = 0; row < locations->n_id_deltas; row++) {
            address += (uint64_t)CELL(locations, address_deltas, row);
            naming_add_location(resolver->naming,
                                next_id(resolver, &sum, locations->id_deltas[row]),
                                CELL(locations, module_ids, row), address);
        }
    }
    for (size_t i = 0; i < chunk->n_stacks; i++) {
        const Result__Stacks *stacks = chunk->stacks[i];
        for (uint64_t row = 0, sum = 0; row < stacks->n_id_deltas; row++) {
            uint32_t id = next_id(resolver, &sum, stacks->id_deltas[row]);
            naming_add_stack(resolver->naming, id, id - CELL(stacks, parent_distances, row),
                             CELL(stacks, location_ids, row));
        }
    }
}

// So that the writer goes on with the same ids. What damage took gets a stand-in.
static void teach_writer(const struct resolver *resolver)
{
    struct naming *naming = resolver->naming;
    for (uint32_t id = 1; id < resolver->paths->len; id++) {
        g_autofree char *stand_in = g_strdup_printf("\n%u", id);
        if (excerpts_file(naming, resolver->paths->pdata[id]) != id)
            excerpts_file(naming, stand_in);
    }
    for (uint32_t id = 1; id < resolver->functions->len; id++) {
        const struct known_function *known =
            &g_array_index(resolver->functions, struct known_function, id);
        struct result_function function = {known->module_id, known->name, known->full_name,
                                           known->file_id, known->line};
        if (!known->name || result_writer_function(naming->writer, &function) != id)
            result_writer_function(naming->writer,
                                   &(struct result_function){0, "\n", .file_id = id});
    }
}

static void read_symbols(struct resolver *resolver, const Result__Symbols *symbols)
{
    struct naming *naming = resolver->naming;
    for (uint64_t row = 0, id = 0, at = 0; row < symbols->n_location_id_deltas; row++) {
        id += (uint64_t)symbols->location_id_deltas[row];
        uint64_t end = MIN(at + CELL(symbols, depths, row), symbols->n_function_ids);
        struct naming_location *location =
            id < naming->locations->len ? naming_location_at(naming, id) : NULL;
        if (location && location->module_id)
            excerpts_reset_location(naming, location);
        for (; location && location->module_id && at < end; at++) {
            struct result_line line = {symbols->function_ids[at], CELL(symbols, file_ids, at),
                                       CELL(symbols, lines, at)};
            struct known_function known = {0};
            if (line.function_id < resolver->functions->len)
                known = g_array_index(resolver->functions, struct known_function, line.function_id);
            excerpts_add_line(
                naming, location,
                &(struct result_function){.file_id = known.file_id, .line = known.line}, &line,
                NULL);
        }
        at = end;
    }
}

static void read_uses(struct resolver *resolver, const Result__Chunk *chunk)
{
    struct naming *naming = resolver->naming;
    for (size_t i = 0; i < chunk->n_symbols; i++)
        read_symbols(resolver, chunk->symbols[i]);
    for (size_t i = 0; i < chunk->n_samples; i++)
        for (size_t row = 0; row < chunk->samples[i]->n_stack_ids; row++)
            heat_count(naming->heat, chunk->samples[i]->stack_ids[row],
                       MIN(CELL(chunk->samples[i], counts, row) ?: 1, UINT32_MAX));
    for (size_t i = 0; i < chunk->n_waits; i++)
        for (size_t row = 0; row < chunk->waits[i]->n_stack_ids; row++)
            heat_count(naming->heat, chunk->waits[i]->stack_ids[row], 1);
    for (size_t i = 0; i < chunk->n_sources; i++)
        excerpts_keep_source(naming, chunk->sources[i]);
    for (size_t i = 0; i < chunk->n_codes; i++)
        if (naming_module_at(naming, chunk->codes[i]->module_id))
            excerpts_keep_code(naming, chunk->codes[i]);
}

static struct error *read_all(struct resolver *resolver, int fd, const char *path,
                              void (*read)(struct resolver *, const Result__Chunk *),
                              struct result_reading *reading)
{
    AUTO_READER reader = result_reader_create(fd, path);
    for (;;) {
        g_autoptr(Result__Chunk) chunk = NULL;
        TRY(result_reader_next(reader, false, &chunk));
        if (!chunk)
            break;
        read(resolver, chunk);
    }
    *reading = *result_reader_reading(reader);
    return reading->chunks ? NULL
                           : error_new(CODE_BAD_INPUT, "name a file that hotline record wrote",
                                       "%s is not a result", path);
}

static void tell_outcome(struct naming *naming, const struct resolve_outcome *outcome)
{
    g_autofree uint64_t *self = heat_by_module(naming->locations, naming->modules->len);
    for (unsigned id = 0; id < naming->modules->len; id++) {
        struct module_state *module = naming_module_at(naming, id);
        if (!module)
            continue;
        if (module->renamed)
            g_ptr_array_add(outcome->changes,
                            g_strdup_printf("%s: named %u addresses%s", module->description.name,
                                            module->renamed,
                                            module->detailed ? ", with lines" : ""));
        bool matters =
            self[id] > heat_samples(naming->heat) / 100 && module->earlier_level < LEVEL_LINES;
        if (matters && *module->description.path == '/' && !module->description.build_id.size)
            diagnoses_add(outcome->diagnoses, CODE_DEBUG_MISMATCH, SEVERITY_WARNING,
                          "link with -Wl,--build-id, or record an unstripped build",
                          "%s has no build id, so no file can be proved to be the one that ran",
                          module->description.name);
        for (unsigned i = 0; i < module->diagnoses->len; i++) {
            const struct diagnosis *found = module->diagnoses->pdata[i];
            if (found->code == CODE_DEBUG_MISMATCH || (matters && !module->is_left_alone) ||
                (matters && module->level == LEVEL_NOTHING))
                diagnoses_add(outcome->diagnoses, found->code, found->severity, found->fix, "%s",
                              found->message);
        }
    }
    excerpts_tell(naming, outcome->changes, outcome->diagnoses);
}

static struct error *resolve_open(struct resolver *resolver, int fd, const char *path,
                                  const struct resolve_outcome *outcome)
{
    struct naming *naming = resolver->naming;
    struct result_reading reading;
    TRY(read_all(resolver, fd, path, read_definitions, &reading));
    teach_writer(resolver);
    result_writer_resume(naming->writer, reading.next_sequence);
    TRY(read_all(resolver, fd, path, read_uses, &reading));
    // Half a frame that a killed recorder left would read as damage once something follows it.
    if (reading.cut_bytes && ftruncate(fd, (off_t)(reading.file_bytes - reading.cut_bytes)) != 0)
        return error_new(CODE_IO, "work on a copy that you can write to", "cannot add to %s: %m",
                         path);
    naming_finish(naming, TIMEOUT_NS);
    result_writer_sync(naming->writer);
    const struct error *failure = result_writer_failure(naming->writer);
    if (failure)
        return error_new(failure->code, failure->fix, "%s", failure->message);
    tell_outcome(naming, outcome);
    return NULL;
}

struct error *resolve_result(const char *path, const struct naming_options *options,
                             const struct resolve_outcome *outcome)
{
    TRY(naming_check_options(options));
    AUTO_FD int fd = -1;
    TRY(result_open_to_append(path, &fd));
    g_autoptr(result_writer_guard) writer = result_writer_create(fcntl(fd, F_DUPFD_CLOEXEC, 0), 0);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) functions = g_array_new(false, true, sizeof(struct known_function));
    g_array_set_clear_func(functions, known_function_clear);
    struct resolver resolver = {naming_create(writer, options), paths, functions};
    resolver.naming->is_resolving = true;
    struct error *error = resolve_open(&resolver, fd, path, outcome);
    naming_destroy(resolver.naming);
    return error;
}
