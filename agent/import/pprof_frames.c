#include "import/pprof_frames.h"

#include "binary/binary.h"

// Stands in for an address where two locations have the same one, or none.
#define MADE_UP_ADDRESS (UINT64_C(1) << 62)

struct pprof_frames {
    struct import *import;
    const Pprof__Profile *profile;
    GHashTable *mappings, *functions, *locations; // by pprof's id
    GHashTable *written;                          // the result's id for each Pprof__Location
    uint32_t last_location_id;
    size_t unnamed;
};

struct pprof_frames *pprof_frames_create(struct import *import, const Pprof__Profile *profile)
{
    struct pprof_frames *frames = g_new(struct pprof_frames, 1);
    *frames = (struct pprof_frames){import,
                                    profile,
                                    g_hash_table_new(g_int64_hash, g_int64_equal),
                                    g_hash_table_new(g_int64_hash, g_int64_equal),
                                    g_hash_table_new(g_int64_hash, g_int64_equal),
                                    g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < profile->n_mappings; i++)
        g_hash_table_insert(frames->mappings, &profile->mappings[i]->id, profile->mappings[i]);
    for (size_t i = 0; i < profile->n_functions; i++)
        g_hash_table_insert(frames->functions, &profile->functions[i]->id, profile->functions[i]);
    for (size_t i = 0; i < profile->n_locations; i++)
        g_hash_table_insert(frames->locations, &profile->locations[i]->id, profile->locations[i]);
    return frames;
}

void pprof_frames_destroy(struct pprof_frames *frames)
{
    g_hash_table_unref(frames->mappings);
    g_hash_table_unref(frames->functions);
    g_hash_table_unref(frames->locations);
    g_hash_table_unref(frames->written);
    g_free(frames);
}

size_t pprof_frames_unnamed(const struct pprof_frames *frames)
{
    return frames->unnamed;
}

static struct error *missing(const struct pprof_frames *frames, const char *what, uint64_t id)
{
    return error_new(CODE_BAD_INPUT, "make the profile again",
                     "%s refers to %s %" G_GUINT64_FORMAT ", which it does not hold",
                     frames->import->name, what, id);
}

static struct build_id parse_build_id(const char *hex)
{
    struct build_id id = {0};
    for (; g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]) && id.size < BUILD_ID_MAX; hex += 2)
        id.bytes[id.size++] = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
    return *hex ? (struct build_id){0} : id;
}

static char *module_name(const char *path)
{
    if (g_str_has_prefix(path, "[kernel"))
        return g_strdup("[kernel]");
    return *path ? g_path_get_basename(path) : g_strdup("[imported]");
}

static struct error *read_chain(struct pprof_frames *frames, const Pprof__Location *location,
                                uint32_t module_id, struct result_line *chain)
{
    struct result_writer *writer = frames->import->writer;
    for (size_t i = 0; i < location->n_lines; i++) {
        const Pprof__Line *line = location->lines[i];
        const Pprof__Function *known = g_hash_table_lookup(frames->functions, &line->function_id);
        if (!known)
            return missing(frames, "function", line->function_id);
        const char *name = pprof_string(frames->profile, known->name);
        const char *system_name = pprof_string(frames->profile, known->system_name);
        name = *name ? name : system_name;
        struct result_function function = {
            .module_id = module_id,
            .name = *name ? name : "[unknown]",
            // A mangled name is no use to a reader, but one with parameters tells overloads apart.
            .full_name = strchr(system_name, '(') && strstr(system_name, name) ? system_name : NULL,
            .file_id = result_writer_file(writer, pprof_string(frames->profile, known->filename)),
            .line = CLAMP(known->start_line, 0, INT32_MAX),
        };
        chain[i] = (struct result_line){result_writer_function(writer, &function), function.file_id,
                                        CLAMP(line->line, 0, INT32_MAX)};
    }
    return NULL;
}

static struct error *write_location(struct pprof_frames *frames, const Pprof__Location *location,
                                    uint32_t *id)
{
    struct result_writer *writer = frames->import->writer;
    const Pprof__Mapping none = PPROF__MAPPING__INIT;
    const Pprof__Mapping *mapping = g_hash_table_lookup(frames->mappings, &location->mapping_id);
    mapping = mapping ? mapping : &none;
    const char *path = pprof_string(frames->profile, mapping->filename);
    g_autofree char *name = module_name(path);
    struct build_id build_id = parse_build_id(pprof_string(frames->profile, mapping->build_id));
    bool is_kernel = g_str_equal(name, "[kernel]");
    uint32_t module_id = result_writer_module(
        writer, is_kernel ? RESULT__MODULE_KIND__KERNEL : RESULT__MODULE_KIND__NATIVE, name, path,
        build_id.bytes, build_id.size);

    uint64_t address = location->address - mapping->memory_start + mapping->file_offset;
    g_autofree struct result_line *chain = g_new0(struct result_line, location->n_lines + 1);
    TRY(read_chain(frames, location, module_id, chain));
    if (!location->n_lines) {
        g_autofree char *by_address = g_strdup_printf(
            *name == '[' ? "%s+0x%" G_GINT64_MODIFIER "x" : "[%s]+0x%" G_GINT64_MODIFIER "x", name,
            address);
        chain->function_id =
            result_writer_function(writer, &(struct result_function){module_id, by_address});
        frames->unnamed++;
    }
    *id = result_writer_location(writer, module_id, address);
    for (uint64_t spare = frames->last_location_id; *id <= frames->last_location_id; spare++)
        *id = result_writer_location(writer, module_id, MADE_UP_ADDRESS + spare);
    frames->last_location_id = *id;
    result_writer_symbols(writer, *id, chain, MAX(location->n_lines, 1));
    g_hash_table_insert(frames->written, (void *)location, GUINT_TO_POINTER(*id));
    return NULL;
}

static uint32_t root_for(const struct pprof_frames *frames, const Pprof__Location *location)
{
    const Pprof__Function *function =
        location->n_lines == 1
            ? g_hash_table_lookup(frames->functions, &location->lines[0]->function_id)
            : NULL;
    return function ? import_root_named(pprof_string(frames->profile, function->name)) : 0;
}

struct error *pprof_frames_stack(struct pprof_frames *frames, const Pprof__Sample *sample,
                                 uint32_t *stack_id)
{
    uint32_t stack = 0;
    for (size_t i = sample->n_location_ids; i-- > 0;) {
        const Pprof__Location *location =
            g_hash_table_lookup(frames->locations, &sample->location_ids[i]);
        if (!location)
            return missing(frames, "location", sample->location_ids[i]);
        if (!stack && (stack = root_for(frames, location)))
            continue;
        uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(frames->written, location));
        if (!id)
            TRY(write_location(frames, location, &id));
        stack = result_writer_stack(frames->import->writer, stack ? stack : STACK_ROOT_WHOLE, id);
    }
    *stack_id = stack ? stack : STACK_ROOT_NO_USER;
    return NULL;
}
