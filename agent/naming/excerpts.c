#include "naming/excerpt.h"

#include "symbols/code.h"

// Sizes are before compression, which leaves about two fifths.
#define FIRST_BUDGET (64 * 1024)
#define BUDGET_PER_SAMPLE 1
#define RESOLVING_BUDGET (4 << 20)
#define SHARE_OF_DATA_LIMIT 8

// A sample in a function's callees counts for this many times less than one in its own code.
#define CALLEE_DISCOUNT 50
#define FEWEST_SAMPLES 5
#define HASH_FACTOR 16777619

static guint excerpt_hash(const void *data)
{
    const struct excerpt *excerpt = data;
    return excerpt->file_id ? excerpt->function_id * 31 + excerpt->file_id
                            : (guint)excerpt->start * 31 + excerpt->module_id;
}

static gboolean excerpt_equal(const void *a, const void *b)
{
    const struct excerpt *left = a, *right = b;
    return left->module_id == right->module_id && left->file_id == right->file_id &&
           (left->file_id ? left->function_id == right->function_id : left->start == right->start);
}

static void excerpt_free(void *data)
{
    struct excerpt *excerpt = data;
    identity_unref(excerpt->identity);
    g_bytes_unref(excerpt->known_code);
    g_free(excerpt);
}

struct excerpts *excerpts_create(void)
{
    struct excerpts *excerpts = g_new(struct excerpts, 1);
    *excerpts = (struct excerpts){g_ptr_array_new_with_free_func(excerpt_free),
                                  g_hash_table_new(excerpt_hash, excerpt_equal),
                                  g_array_new(false, false, sizeof(uint32_t)),
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  source_files_new(),
                                  .first_troubles = diagnoses_new()};
    return excerpts;
}

void excerpts_destroy(struct excerpts *excerpts)
{
    g_ptr_array_unref(excerpts->all);
    g_hash_table_unref(excerpts->by_key);
    g_array_unref(excerpts->of_locations);
    g_hash_table_unref(excerpts->paths);
    g_hash_table_unref(excerpts->files);
    g_ptr_array_unref(excerpts->first_troubles);
    g_free(excerpts);
}

uint32_t excerpts_file(struct naming *naming, const char *path)
{
    uint32_t id = result_writer_file(naming->writer, path);
    if (id && !g_hash_table_contains(naming->excerpts->paths, GUINT_TO_POINTER(id)))
        g_hash_table_insert(naming->excerpts->paths, GUINT_TO_POINTER(id), g_strdup(path));
    return id;
}

static struct excerpt *intern(struct excerpts *excerpts, struct excerpt key)
{
    struct excerpt *excerpt = g_hash_table_lookup(excerpts->by_key, &key);
    if (excerpt)
        return excerpt;
    key.number = excerpts->all->len;
    key.identity = key.identity ? identity_ref(key.identity) : NULL;
    excerpt = g_memdup2(&key, sizeof key);
    g_ptr_array_add(excerpts->all, excerpt);
    g_hash_table_add(excerpts->by_key, excerpt);
    return excerpt;
}

void excerpts_reset_location(struct naming *naming, struct naming_location *location)
{
    location->first_excerpt = naming->excerpts->of_locations->len;
    location->excerpt_count = location->meaning = 0;
    naming->has_news = true;
}

static struct excerpt *add(struct naming *naming, struct naming_location *location,
                           struct excerpt key)
{
    struct excerpt *excerpt = intern(naming->excerpts, key);
    g_array_append_val(naming->excerpts->of_locations, excerpt->number);
    location->excerpt_count++;
    return excerpt;
}

void excerpts_add_code(struct naming *naming, struct naming_location *location, uint64_t start,
                       uint32_t size, uint32_t function_id)
{
    // Of a huge function, only the piece around the location.
    uint64_t skipped = (location->address - start) / LARGEST_CODE * LARGEST_CODE;
    if (location->address - start < size)
        add(naming, location,
            (struct excerpt){location->module_id, .start = start + skipped,
                             .end = start + MIN(size, skipped + LARGEST_CODE)})
            ->function_id = function_id;
}

void excerpts_add_line(struct naming *naming, struct naming_location *location,
                       const struct result_function *function, const struct result_line *line,
                       struct identity *identity)
{
    location->meaning =
        ((location->meaning * HASH_FACTOR + line->function_id) * HASH_FACTOR + line->file_id) *
            HASH_FACTOR +
        line->line;
    if (!line->file_id || !(line->line || function->line))
        return;
    uint64_t last = line->line ?: function->line;
    bool starts_here = function->file_id == line->file_id && function->line;
    uint64_t first = starts_here ? MIN(function->line, last) : last;
    struct excerpt *excerpt =
        add(naming, location,
            (struct excerpt){location->module_id, line->function_id, line->file_id, first, last,
                             .identity = identity});
    excerpt->start = MIN(excerpt->start, first);
    excerpt->end = MAX(excerpt->end, last);
}

static uint64_t score_of(const struct excerpt *excerpt)
{
    return excerpt->self * CALLEE_DISCOUNT + excerpt->total;
}

static int hottest_first(const void *a, const void *b)
{
    uint64_t left = score_of(*(struct excerpt *const *)a),
             right = score_of(*(struct excerpt *const *)b);
    return (left < right) - (left > right);
}

static void sum_heat(struct naming *naming)
{
    struct excerpt **all = (struct excerpt **)naming->excerpts->all->pdata;
    for (unsigned i = 0; i < naming->excerpts->all->len; i++)
        all[i]->self = all[i]->total = 0;
    const uint32_t *numbers = (const uint32_t *)naming->excerpts->of_locations->data;
    for (unsigned id = 0; id < naming->locations->len; id++) {
        const struct naming_location *location = naming_location_at(naming, id);
        for (uint32_t i = 0; i < location->excerpt_count; i++) {
            all[numbers[location->first_excerpt + i]]->self += location->self;
            all[numbers[location->first_excerpt + i]]->total += location->total;
        }
    }
}

// While the recording runs, room is kept for what may yet turn out hot. The source of the main
// callers does not wait for the end, by when a container may have gone.
static bool is_warm(const struct naming *naming, const struct excerpt *excerpt, uint64_t samples)
{
    if (!naming->is_finishing)
        return excerpt->self >= MAX(FEWEST_SAMPLES, samples / 200) ||
               (excerpt->file_id && excerpt->total >= MAX(2 * FEWEST_SAMPLES, samples / 10));
    if (excerpt->file_id || naming_reads_lines(naming_module_at(naming, excerpt->module_id)))
        return excerpt->self || excerpt->total > samples / 100;
    return excerpt->self > MAX(1, samples / 200) || (naming->is_resolving && excerpt->self);
}

void excerpts_choose(struct naming *naming, uint64_t samples)
{
    if (samples < FEWEST_SAMPLES && !naming->is_resolving)
        return;
    sum_heat(naming);
    g_autoptr(GPtrArray) warm = g_ptr_array_new();
    for (unsigned i = 0; i < naming->excerpts->all->len; i++) {
        struct excerpt *excerpt = naming->excerpts->all->pdata[i];
        excerpt->total = MIN(excerpt->total, samples);
        if (is_warm(naming, excerpt, samples) || excerpt->known_code)
            g_ptr_array_add(warm, excerpt);
    }
    g_ptr_array_sort(warm, hottest_first);

    uint64_t most =
        naming->data_limit_bytes ? naming->data_limit_bytes / SHARE_OF_DATA_LIMIT : UINT64_MAX;
    uint64_t budget =
        (naming->is_resolving ? RESOLVING_BUDGET : FIRST_BUDGET) + samples * BUDGET_PER_SAMPLE;
    for (unsigned i = 0; i < warm->len; i++) {
        struct excerpt *excerpt = warm->pdata[i];
        bool is_hot = excerpt->self >= MAX(2 * FEWEST_SAMPLES, samples / 100);
        uint64_t share = naming->is_finishing || excerpt->self ? budget : budget / 2;
        uint64_t allowed = is_hot ? most : MIN(share, most);
        if (excerpt->file_id)
            excerpt_ask_source(naming, excerpt, allowed);
        else
            excerpt_ask_code(naming, excerpt, allowed);
    }
}

void excerpts_keep_code(struct naming *naming, const Result__Code *code)
{
    struct excerpt *excerpt =
        intern(naming->excerpts, (struct excerpt){code->module_id, .start = code->address,
                                                  .end = code->address + code->bytes.len});

    excerpt->asked_function_id = excerpt->function_id = code->function_id;
    g_bytes_unref(excerpt->known_code);
    excerpt->known_code = g_bytes_new(code->bytes.data, MIN(code->bytes.len, LARGEST_CODE));
}

void excerpts_take(struct naming *naming, struct job *job)
{
    const struct excerpt *excerpt = naming->excerpts->all->pdata[job->subject];
    (job->kind == ASK_CODE ? excerpt_take_code : excerpt_take_source)(naming, excerpt, job);
}

void excerpts_tell(const struct naming *naming, GPtrArray *changes, GPtrArray *diagnoses)
{
    const struct excerpts *excerpts = naming->excerpts;
    if (excerpts->codes_written)
        g_ptr_array_add(
            changes, g_strdup_printf("stored the code of %u function(s)", excerpts->codes_written));
    if (excerpts->files_written)
        g_ptr_array_add(changes, g_strdup_printf("stored text from %u source file(s)",
                                                 excerpts->files_written));
    while (excerpts->first_troubles->len)
        g_ptr_array_add(diagnoses, g_ptr_array_steal_index(excerpts->first_troubles, 0));
}
