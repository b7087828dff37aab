#include "result/writer/names.h"

#include <string.h>

#define LONGEST_TEXT 65536
#define DEEPEST_CHAIN 1024
#define BYTES_PER_ROW 8

// A file has only an id and a full name.
struct name {
    uint32_t id;
    uint32_t module_id, file_id, line;
    bool is_protected;
    char *name, *full_name;
};

struct name_table {
    GPtrArray *by_id; // from id 1
    GHashTable *by_key;
};

struct meaning {
    uint32_t first_line;
    uint16_t depth;
    bool is_protected;
};

// The ids that are due in one frame.
struct batch {
    GArray *files, *functions, *locations;
    size_t size;
};

struct names {
    struct name_table files, functions;
    GArray *meanings; // by location id
    GArray *lines;
    struct batch fresh, again;
};

char *names_valid_text(const char *text)
{
    return text ? g_utf8_make_valid(text, strnlen(text, LONGEST_TEXT)) : g_strdup("");
}

static guint name_hash(const void *data)
{
    const struct name *name = data;
    return (g_str_hash(name->full_name) * 31 + name->module_id) * 31 + name->file_id;
}

static gboolean name_equal(const void *a, const void *b)
{
    const struct name *left = a, *right = b;
    return left->module_id == right->module_id && left->file_id == right->file_id &&
           strcmp(left->full_name, right->full_name) == 0;
}

static void name_free(void *data)
{
    struct name *name = data;
    g_free(name->name);
    g_free(name->full_name);
    g_free(name);
}

static struct name_table table_new(void)
{
    return (struct name_table){g_ptr_array_new_with_free_func(name_free),
                               g_hash_table_new(name_hash, name_equal)};
}

static struct name *table_at(const struct name_table *table, uint32_t id)
{
    return id - 1 < table->by_id->len ? table->by_id->pdata[id - 1] : NULL;
}

static struct batch batch_new(void)
{
    return (struct batch){g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          g_array_new(FALSE, FALSE, sizeof(uint32_t))};
}

static void batch_free(struct batch *batch)
{
    g_array_unref(batch->files);
    g_array_unref(batch->functions);
    g_array_unref(batch->locations);
}

struct names *names_create(void)
{
    struct names *names = g_new(struct names, 1);
    *names = (struct names){table_new(),
                            table_new(),
                            g_array_new(FALSE, TRUE, sizeof(struct meaning)),
                            g_array_new(FALSE, FALSE, sizeof(struct result_line)),
                            batch_new(),
                            batch_new()};
    return names;
}

void names_destroy(struct names *names)
{
    g_hash_table_unref(names->files.by_key);
    g_hash_table_unref(names->functions.by_key);
    g_ptr_array_unref(names->files.by_id);
    g_ptr_array_unref(names->functions.by_id);
    g_array_unref(names->meanings);
    g_array_unref(names->lines);
    batch_free(&names->fresh);
    batch_free(&names->again);
    g_free(names);
}

static void queue_name(struct batch *batch, GArray *ids, const struct name *name)
{
    g_array_append_val(ids, name->id);
    batch->size += BYTES_PER_ROW + strlen(name->full_name) + (name->name ? strlen(name->name) : 0);
}

// Takes over the key's full name.
static uint32_t intern(struct names *names, struct name_table *table, GArray *fresh_ids,
                       struct name key, const char *short_name)
{
    struct name *name = g_hash_table_lookup(table->by_key, &key);
    if (name) {
        g_free(key.full_name);
        return name->id;
    }
    key.id = table->by_id->len + 1;
    key.name = short_name ? names_valid_text(short_name) : NULL;
    name = g_memdup2(&key, sizeof key);
    g_ptr_array_add(table->by_id, name);
    g_hash_table_add(table->by_key, name);
    queue_name(&names->fresh, fresh_ids, name);
    return name->id;
}

uint32_t names_file(struct names *names, const char *path)
{
    if (!path || !*path)
        return 0;
    struct name key = {.full_name = names_valid_text(path)};
    return intern(names, &names->files, names->fresh.files, key, NULL);
}

uint32_t names_function(struct names *names, const struct result_function *function)
{
    bool has_full = function->full_name && *function->full_name;
    struct name key = {
        .module_id = function->module_id,
        .file_id = function->file_id,
        .line = function->line,
        .full_name = names_valid_text(has_full ? function->full_name : function->name),
    };
    return intern(names, &names->functions, names->fresh.functions, key,
                  has_full ? function->name : NULL);
}

static struct meaning *meaning_of(struct names *names, uint32_t location_id)
{
    if (location_id >= names->meanings->len)
        g_array_set_size(names->meanings, location_id + 1);
    return &g_array_index(names->meanings, struct meaning, location_id);
}

static const struct result_line *chain_of(const struct names *names, const struct meaning *meaning)
{
    return &g_array_index(names->lines, struct result_line, meaning->first_line);
}

static void protect_name(struct names *names, struct name *name, GArray *ids)
{
    if (name && !name->is_protected) {
        name->is_protected = true;
        queue_name(&names->again, ids, name);
    }
}

static void queue_symbols(struct names *names, struct batch *batch, uint32_t location_id)
{
    g_array_append_val(batch->locations, location_id);
    batch->size += (size_t)BYTES_PER_ROW * (1 + meaning_of(names, location_id)->depth);
}

static void repeat_symbols(struct names *names, uint32_t location_id)
{
    const struct meaning *meaning = meaning_of(names, location_id);
    // Second copies are a precaution, and must not make a frame too large to read.
    if (!meaning->depth || names->again.size > FRAME_TARGET_SIZE)
        return;
    queue_symbols(names, &names->again, location_id);
    for (unsigned i = 0; i < meaning->depth; i++) {
        const struct result_line *line = &chain_of(names, meaning)[i];
        struct name *function = table_at(&names->functions, line->function_id);
        protect_name(names, function, names->again.functions);
        protect_name(names, table_at(&names->files, line->file_id), names->again.files);
        if (function)
            protect_name(names, table_at(&names->files, function->file_id), names->again.files);
    }
}

void names_set_symbols(struct names *names, uint32_t location_id, const struct result_line *chain,
                       size_t depth)
{
    if (!depth)
        return;
    // The outer end holds the machine code, so it is the inner end that gives way.
    size_t kept = MIN(depth, DEEPEST_CHAIN);
    struct meaning *meaning = meaning_of(names, location_id);
    meaning->first_line = names->lines->len;
    meaning->depth = kept;
    g_array_append_vals(names->lines, chain + depth - kept, kept);
    queue_symbols(names, &names->fresh, location_id);
    if (meaning->is_protected)
        repeat_symbols(names, location_id);
}

void names_protect(struct names *names, uint32_t location_id)
{
    meaning_of(names, location_id)->is_protected = true;
    repeat_symbols(names, location_id);
}

size_t names_pending_size(const struct names *names)
{
    return names->fresh.size;
}

static void pack_files(const struct names *names, GArray *ids, struct frame *frame)
{
    g_autofree int64_t *id_deltas = frame_id_deltas(ids);
    g_autofree char **paths = g_new(char *, ids->len);
    for (unsigned i = 0; i < ids->len; i++)
        paths[i] = table_at(&names->files, g_array_index(ids, uint32_t, i))->full_name;
    Result__Files files = RESULT__FILES__INIT;
    SET_COLUMN(files, id_deltas, ids->len);
    SET_COLUMN(files, paths, ids->len);
    frame_add(frame, &files.base);
}

static char *full_name_tail(const struct name *function)
{
    if (!function->name)
        return g_strdup("");
    size_t length = strlen(function->name);
    if (strncmp(function->full_name, function->name, length) == 0 &&
        function->full_name[length] != '\n')
        return g_strdup(function->full_name + length);
    return g_strconcat("\n", function->full_name, NULL);
}

static void pack_functions(const struct name_table *table, GArray *ids, struct frame *frame)
{
    size_t count = ids->len;
    g_autofree int64_t *id_deltas = frame_id_deltas(ids);
    g_autofree uint32_t *module_ids = g_new(uint32_t, count);
    g_autofree uint32_t *file_ids = g_new(uint32_t, count);
    g_autofree uint32_t *lines = g_new(uint32_t, count);
    g_autofree char **names = g_new(char *, count);
    g_auto(GStrv) full_name_tails = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct name *function = table_at(table, g_array_index(ids, uint32_t, i));
        module_ids[i] = function->module_id;
        file_ids[i] = function->file_id;
        lines[i] = function->line;
        names[i] = function->name ? function->name : function->full_name;
        full_name_tails[i] = full_name_tail(function);
    }
    Result__Functions functions = RESULT__FUNCTIONS__INIT;
    SET_COLUMN(functions, id_deltas, count);
    SET_COLUMN(functions, module_ids, count);
    SET_COLUMN(functions, names, count);
    SET_COLUMN(functions, full_name_tails, count);
    SET_COLUMN(functions, file_ids, count);
    SET_COLUMN(functions, lines, count);
    frame_add(frame, &functions.base);
}

static void pack_symbols(struct names *names, GArray *ids, struct frame *frame)
{
    g_autofree int64_t *location_id_deltas = frame_id_deltas(ids);
    g_autofree uint32_t *depths = g_new(uint32_t, ids->len);
    size_t total = 0;
    for (unsigned i = 0; i < ids->len; i++)
        total += depths[i] = meaning_of(names, g_array_index(ids, uint32_t, i))->depth;

    g_autofree uint32_t *function_ids = g_new(uint32_t, total);
    g_autofree uint32_t *file_ids = g_new(uint32_t, total);
    g_autofree uint32_t *lines = g_new(uint32_t, total);
    for (size_t i = 0, at = 0; i < ids->len; i++) {
        const struct result_line *line =
            chain_of(names, meaning_of(names, g_array_index(ids, uint32_t, i)));
        for (size_t end = at + depths[i]; at < end; at++, line++) {
            function_ids[at] = line->function_id;
            file_ids[at] = line->file_id;
            lines[at] = line->line;
        }
    }
    Result__Symbols symbols = RESULT__SYMBOLS__INIT;
    SET_COLUMN(symbols, location_id_deltas, ids->len);
    SET_COLUMN(symbols, depths, ids->len);
    SET_COLUMN(symbols, function_ids, total);
    SET_COLUMN(symbols, file_ids, total);
    SET_COLUMN(symbols, lines, total);
    frame_add(frame, &symbols.base);
}

static void pack_batch(struct names *names, struct batch *batch, struct frame *frame)
{
    if (batch->files->len)
        pack_files(names, batch->files, frame);
    if (batch->functions->len)
        pack_functions(&names->functions, batch->functions, frame);
    if (batch->locations->len)
        pack_symbols(names, batch->locations, frame);
    batch_free(batch);
    *batch = batch_new();
}

void names_pack(struct names *names, struct frame *frame, struct frame *next)
{
    pack_batch(names, &names->fresh, frame);
    pack_batch(names, &names->again, next);
}
