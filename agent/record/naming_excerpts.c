#include "record/naming_excerpts.h"

#include "symbols/code.h"
#include "symbols/download.h"

// Sizes are before compression, which leaves about two fifths.
#define FIRST_BUDGET (96 * 1024)
#define BUDGET_PER_SAMPLE 1
#define RESOLVING_BUDGET (4 << 20)
#define SHARE_OF_DATA_LIMIT 8
#define USUAL_LINE_BYTES 32

// Source is stored in blocks, so that functions that lie close together share them.
#define BLOCK_LINES 32
#define LINES_BEFORE 4
#define LINES_AFTER 40
#define LONGEST_SPAN 8192

// A sample in a function's callees counts for this many times less than one in its own code.
#define CALLEE_DISCOUNT 50
#define FEWEST_SAMPLES 5

// A function's code, or its lines in one file.
struct excerpt {
    uint32_t module_id, function_id;
    uint32_t file_id;    // 0 for code
    uint64_t start, end; // addresses or lines
    uint32_t number;
    struct identity *identity;
    GBytes *known_code;
    bool is_asked, has_lines; // of code
    uint64_t self, total;
};

struct source_file {
    char *path;
    GHashTable *blocks; // asked for or stored
    bool is_described, has_text, is_missing, asked_debuginfod;
    char *download;
};

struct excerpts {
    GPtrArray *all;
    GHashTable *by_key;
    GArray *of_locations; // numbers in `all`
    GHashTable *files;    // by id
    uint64_t spent;
};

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

static void source_file_free(void *data)
{
    struct source_file *file = data;
    g_free(file->path);
    g_free(file->download);
    g_hash_table_unref(file->blocks);
    g_free(file);
}

struct excerpts *excerpts_create(void)
{
    struct excerpts *excerpts = g_new(struct excerpts, 1);
    *excerpts = (struct excerpts){g_ptr_array_new_with_free_func(excerpt_free),
                                  g_hash_table_new(excerpt_hash, excerpt_equal),
                                  g_array_new(false, false, sizeof(uint32_t)),
                                  g_hash_table_new_full(NULL, NULL, NULL, source_file_free)};
    return excerpts;
}

void excerpts_destroy(struct excerpts *excerpts)
{
    g_ptr_array_unref(excerpts->all);
    g_hash_table_unref(excerpts->by_key);
    g_array_unref(excerpts->of_locations);
    g_hash_table_unref(excerpts->files);
    g_free(excerpts);
}

static struct source_file *file_at(const struct excerpts *excerpts, uint32_t id)
{
    return g_hash_table_lookup(excerpts->files, GUINT_TO_POINTER(id));
}

uint32_t excerpts_file(struct naming *naming, const char *path)
{
    uint32_t id = result_writer_file(naming->writer, path);
    if (id && !file_at(naming->excerpts, id)) {
        struct source_file file = {g_strdup(path), g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(naming->excerpts->files, GUINT_TO_POINTER(id),
                            g_memdup2(&file, sizeof file));
    }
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
    location->excerpt_count = 0;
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

static bool afford(struct excerpts *excerpts, uint64_t bytes, uint64_t budget)
{
    if (excerpts->spent + bytes > budget)
        return false;
    excerpts->spent += bytes;
    return true;
}

static void ask_code(struct naming *naming, struct module_state *module, struct excerpt *excerpt,
                     uint64_t budget)
{
    bool with_lines = naming_reads_lines(module);
    uint64_t size = excerpt->end - excerpt->start;
    if ((excerpt->is_asked && excerpt->has_lines >= with_lines) || module->is_left_alone ||
        !(module->has_binary || excerpt->known_code) ||
        !(excerpt->is_asked || afford(naming->excerpts, size + size / 2, budget)))
        return;
    excerpt->is_asked = true;
    excerpt->has_lines = with_lines;
    struct job *job = job_new(with_lines ? LANE_DETAILS : LANE_NAMES, ASK_CODE,
                              &module->description, &module->files);
    job->subject = excerpt->number;
    size_t known_size = 0;
    const uint8_t *known =
        excerpt->known_code ? g_bytes_get_data(excerpt->known_code, &known_size) : NULL;
    wire_u64(job->question, excerpt->start);
    wire_u8(job->question, with_lines);
    wire_blob(job->question, known, known_size);
    symbolizer_ask(naming->symbolizer, job);
}

static void describe_file(struct naming *naming, uint32_t file_id,
                          const struct diagnosis *diagnosis)
{
    Result__Diagnosis stored =
        diagnosis ? naming_stored_diagnosis(diagnosis) : (Result__Diagnosis){0};
    Result__Source source = RESULT__SOURCE__INIT;
    source.file_id = file_id;
    source.diagnosis = diagnosis ? &stored : NULL;
    result_writer_add(naming->writer, &source.base, RESULT_ONCE);
    file_at(naming->excerpts, file_id)->is_described = true;
}

static void ask_blocks(struct naming *naming, const struct excerpt *excerpt, uint32_t first_block,
                       uint32_t last_block)
{
    struct module_state *module = naming_module_at(naming, excerpt->module_id);
    struct source_file *file = file_at(naming->excerpts, excerpt->file_id);
    struct module_files files = module->files;
    files.identity = excerpt->identity ?: files.identity;
    files.offered_only = module->is_left_alone;
    files.source_download = file->download;
    struct job *job = job_new(LANE_DETAILS, ASK_SOURCE, &module->description, &files);
    job->subject = excerpt->number;
    job->first = first_block;
    job->count = last_block - first_block + 1;
    wire_string(job->question, file->path);
    wire_u32(job->question, first_block * BLOCK_LINES + 1);
    wire_u32(job->question, (last_block + 1) * BLOCK_LINES);
    symbolizer_ask(naming->symbolizer, job);
}

static void ask_source(struct naming *naming, const struct excerpt *excerpt, uint64_t budget)
{
    struct source_file *file = file_at(naming->excerpts, excerpt->file_id);
    if (!file || file->is_missing)
        return;
    if (naming->no_sources) {
        file->is_missing = true;
        describe_file(naming, excerpt->file_id,
                      &(struct diagnosis){CODE_NO_SOURCE, SEVERITY_INFO,
                                          "the source text was left out by --no-sources",
                                          "run: hotline resolve RESULT --sources DIR"});
        return;
    }
    uint64_t first_line = MAX(excerpt->start, LINES_BEFORE + 1) - LINES_BEFORE;
    uint32_t first = (first_line - 1) / BLOCK_LINES;
    uint32_t last = (MIN(excerpt->end, first_line + LONGEST_SPAN) + LINES_AFTER) / BLOCK_LINES;
    while (first <= last && g_hash_table_contains(file->blocks, GUINT_TO_POINTER(first)))
        first++;
    while (first < last && g_hash_table_contains(file->blocks, GUINT_TO_POINTER(last)))
        last--;
    if (first > last ||
        !afford(naming->excerpts, (last - first + 1) * BLOCK_LINES * USUAL_LINE_BYTES, budget))
        return;
    for (uint32_t block = first; block <= last; block++)
        g_hash_table_add(file->blocks, GUINT_TO_POINTER(block));
    ask_blocks(naming, excerpt, first, last);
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

// While the recording runs, room is kept for what may yet turn out hot.
static bool is_warm(const struct naming *naming, const struct excerpt *excerpt, uint64_t samples)
{
    if (!naming->is_finishing)
        return excerpt->self >= MAX(FEWEST_SAMPLES, samples / 200);
    if (excerpt->file_id || naming_reads_lines(naming_module_at(naming, excerpt->module_id)))
        return excerpt->self || excerpt->total > samples / 100;
    return excerpt->self > 1;
}

void excerpts_choose(struct naming *naming, uint64_t samples)
{
    if (samples < FEWEST_SAMPLES)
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
        struct module_state *module = naming_module_at(naming, excerpt->module_id);
        bool is_hot = excerpt->self >= MAX(2 * FEWEST_SAMPLES, samples / 100);
        if (excerpt->file_id)
            ask_source(naming, excerpt, is_hot ? most : MIN(budget, most));
        else
            ask_code(naming, module, excerpt, is_hot ? most : MIN(budget, most));
    }
}

static void write_code(struct naming *naming, const struct excerpt *excerpt, struct bytes *answer)
{
    Result__Code code = RESULT__CODE__INIT;
    code.module_id = excerpt->module_id;
    code.function_id = excerpt->function_id;
    code.address = bytes_u64(answer);
    struct bytes bytes = wire_take_blob(answer);
    code.bytes = (ProtobufCBinaryData){bytes.left, (uint8_t *)bytes.at};

    uint32_t rows = bytes_u32(answer);
    rows = MIN(rows, bytes.left);
    g_autofree int64_t *deltas = g_new(int64_t, rows);
    g_autofree uint32_t *file_ids = g_new(uint32_t, rows), *lines = g_new(uint32_t, rows);
    struct chain_decoder decoder = chain_decoder_init(naming, answer);
    for (uint64_t i = 0, last = 0; i < rows; last += deltas[i++]) {
        deltas[i] = (int64_t)(code.address + bytes_u32(answer) - last);
        file_ids[i] = chain_take_file(&decoder);
        lines[i] = bytes_u32(answer);
    }
    chain_decoder_deinit(&decoder);
    code.n_line_address_deltas = code.n_line_file_ids = code.n_lines = rows;
    code.line_address_deltas = deltas;
    code.line_file_ids = file_ids;
    code.lines = lines;

    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    while (answer->left && !answer->failed) {
        g_array_append_val(targets, (uint64_t){bytes_u64(answer)});
        g_ptr_array_add(names, g_utf8_make_valid(bytes_string(answer), -1));
    }
    code.n_target_addresses = code.n_target_names = names->len;
    code.target_addresses = (uint64_t *)targets->data;
    code.target_names = (char **)names->pdata;
    if (bytes.left && !answer->failed)
        result_writer_add(naming->writer, &code.base, RESULT_ONCE);
}

static void write_blocks(struct naming *naming, uint32_t file_id, uint32_t block,
                         struct bytes *lines)
{
    for (; lines->left && !lines->failed; block++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < BLOCK_LINES && lines->left; i++)
            g_string_append_c(g_string_append(text, bytes_string(lines)), '\n');
        g_autofree char *valid = g_utf8_make_valid(text->str, -1);
        Result__Source source = RESULT__SOURCE__INIT;
        source.file_id = file_id;
        source.first_line = block * BLOCK_LINES + 1;
        source.text = valid;
        result_writer_add(naming->writer, &source.base, RESULT_ONCE);
    }
}

static void ask_debuginfod(struct naming *naming, struct source_file *file,
                           const struct job *failed)
{
    struct module_state *module = naming_module_at(naming, failed->module_id);
    if (file->asked_debuginfod || !download_is_configured() || !module->description.build_id.size)
        return;
    file->asked_debuginfod = true;
    struct job *job =
        job_new(LANE_DEBUGINFOD, ASK_DEBUGINFOD, &module->description, &module->files);
    job->subject = failed->subject;
    job->is_about_source = true;
    wire_string(job->question, file->path);
    symbolizer_ask(naming->symbolizer, job);
}

static void take_source(struct naming *naming, const struct excerpt *excerpt, struct job *job)
{
    struct source_file *file = file_at(naming->excerpts, excerpt->file_id);
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    bool is_found = bytes_u8(&job->answer);
    if (bytes_u8(&job->answer))
        diagnosis_take(&job->answer, diagnoses);
    if (!job->answer.failed && (!file->is_described || (is_found && !file->has_text)))
        describe_file(naming, excerpt->file_id, diagnoses->len ? diagnoses->pdata[0] : NULL);
    naming->excerpts->spent -=
        MIN(naming->excerpts->spent, job->count * BLOCK_LINES * USUAL_LINE_BYTES);
    naming->excerpts->spent += job->answer.left;
    naming->has_news = true;
    file->has_text |= is_found;
    file->is_missing = !file->has_text;
    if (is_found)
        write_blocks(naming, excerpt->file_id, job->first, &job->answer);
    else if (naming_module_at(naming, job->module_id)->download)
        ask_debuginfod(naming, file, job);
}

void excerpts_take(struct naming *naming, struct job *job)
{
    const struct excerpt *excerpt = naming->excerpts->all->pdata[job->subject];
    struct source_file *file = file_at(naming->excerpts, excerpt->file_id);
    if (job->kind == ASK_CODE) {
        write_code(naming, excerpt, &job->answer);
    } else if (job->kind == ASK_SOURCE) {
        take_source(naming, excerpt, job);
    } else if (job->answer.left > 1) {
        file->download = g_strdup(bytes_string(&job->answer));
        file->is_missing = false;
        g_hash_table_remove_all(file->blocks);
        naming->has_news = true;
    }
}

void excerpts_keep_code(struct naming *naming, const Result__Code *code)
{
    struct excerpt *excerpt =
        intern(naming->excerpts, (struct excerpt){code->module_id, .start = code->address,
                                                  .end = code->address + code->bytes.len});
    g_bytes_unref(excerpt->known_code);
    excerpt->known_code = g_bytes_new(code->bytes.data, MIN(code->bytes.len, LARGEST_CODE));
}

void excerpts_keep_source(struct naming *naming, const Result__Source *source)
{
    struct source_file *file = file_at(naming->excerpts, source->file_id);
    if (file)
        file->is_described = true;
    if (file && source->first_line)
        g_hash_table_add(file->blocks, GUINT_TO_POINTER((source->first_line - 1) / BLOCK_LINES));
}
