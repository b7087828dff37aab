#include "naming/excerpt.h"
#include "naming/heat.h"
#include "symbols/download.h"

// Source is stored in blocks, so that functions that lie close together share them.
#define BLOCK_LINES 32
#define LINES_BEFORE 4
#define LINES_AFTER 40
#define LONGEST_SPAN 8192
#define USUAL_LINE_BYTES 32
#define MOST_TROUBLES_TOLD 3

static void source_file_free(void *data)
{
    struct source_file *file = data;
    g_free(file->download);
    g_hash_table_unref(file->blocks);
    g_free(file);
}

static guint source_file_hash(const void *data)
{
    const struct source_file *file = data;
    return (file->file_id * 31 + file->module_id) * 31 + file->function_id;
}

static gboolean source_file_equal(const void *a, const void *b)
{
    const struct source_file *left = a, *right = b;
    return left->file_id == right->file_id && left->module_id == right->module_id &&
           left->function_id == right->function_id;
}

GHashTable *source_files_new(void)
{
    return g_hash_table_new_full(source_file_hash, source_file_equal, source_file_free, NULL);
}

static struct source_file *intern_file(struct naming *naming, struct source_file key)
{
    struct source_file *file = g_hash_table_lookup(naming->excerpts->files, &key);
    if (!file) {
        key.blocks = g_hash_table_new(NULL, NULL);
        g_hash_table_add(naming->excerpts->files, file = g_memdup2(&key, sizeof key));
    }
    return file;
}

static struct source_file *file_of(struct naming *naming, const struct excerpt *excerpt)
{
    bool is_contained = excerpt->identity && excerpt->identity->has_own_root;
    return intern_file(naming, (struct source_file){excerpt->file_id, excerpt->module_id,
                                                    is_contained ? excerpt->function_id : 0});
}

static const char *path_of(const struct naming *naming, uint32_t file_id)
{
    return g_hash_table_lookup(naming->excerpts->paths, GUINT_TO_POINTER(file_id));
}

static Result__Source record_for(const struct source_file *file)
{
    Result__Source source = RESULT__SOURCE__INIT;
    source.file_id = file->file_id;
    source.module_id = file->module_id;
    source.function_id = file->function_id;
    return source;
}

static void describe_file(struct naming *naming, struct source_file *file,
                          const struct diagnosis *diagnosis)
{
    Result__Diagnosis stored =
        diagnosis ? naming_stored_diagnosis(diagnosis) : (Result__Diagnosis){0};
    Result__Source source = record_for(file);
    source.diagnosis = diagnosis ? &stored : NULL;
    result_writer_add(naming->writer, &source.base, RESULT_ONCE);
    file->is_described = true;
}

static void ask_blocks(struct naming *naming, const struct excerpt *excerpt, uint32_t first_block,
                       uint32_t last_block)
{
    struct module_state *module = naming_module_at(naming, excerpt->module_id);
    struct source_file *file = file_of(naming, excerpt);
    struct module_files files = module->files;
    files.identity = excerpt->identity ?: files.identity;
    files.offered_only = module->is_left_alone;
    files.source_download = file->download;
    struct job *job = job_new(LANE_DETAILS, ASK_SOURCE, &module->description, &files);
    job->subject = excerpt->number;
    job->first = first_block;
    job->count = last_block - first_block + 1;
    wire_string(job->question, path_of(naming, file->file_id));
    wire_u32(job->question, first_block * BLOCK_LINES + 1);
    wire_u32(job->question, (last_block + 1) * BLOCK_LINES);
    symbolizer_ask(naming->symbolizer, job);
}

void excerpt_ask_source(struct naming *naming, const struct excerpt *excerpt, uint64_t budget)
{
    struct source_file *file = file_of(naming, excerpt);
    if (!path_of(naming, file->file_id) || file->is_missing)
        return;
    if (naming->no_sources) {
        file->is_missing = true;
        if (!file->is_described)
            describe_file(naming, file,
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

static void write_blocks(struct naming *naming, const struct source_file *file, uint32_t block,
                         struct bytes *lines)
{
    for (; lines->left && !lines->failed; block++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < BLOCK_LINES && lines->left; i++)
            g_string_append_c(g_string_append(text, bytes_string(lines)), '\n');
        g_autofree char *valid = g_utf8_make_valid(text->str, -1);
        Result__Source source = record_for(file);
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
    wire_string(job->question, path_of(naming, file->file_id));
    symbolizer_ask(naming->symbolizer, job);
}

static void take_text(struct naming *naming, const struct excerpt *excerpt, struct job *job)
{
    struct source_file *file = file_of(naming, excerpt);
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    bool is_found = bytes_u8(&job->answer);
    if (bytes_u8(&job->answer))
        diagnosis_take(&job->answer, diagnoses);
    const struct diagnosis *trouble = diagnoses->len ? diagnoses->pdata[0] : NULL;
    // Text that the result holds is not given up for text that is in doubt.
    is_found &= !file->had_text || !trouble || trouble->severity == SEVERITY_INFO;
    bool is_first_text = is_found && !file->has_text && (job->answer.left || !file->had_text);
    if (!job->answer.failed && (!file->is_described || is_first_text))
        describe_file(naming, file, trouble);
    GPtrArray *told = naming->excerpts->first_troubles;
    if (trouble && !file->had_text && !file->has_text && !file->is_missing &&
        told->len < MOST_TROUBLES_TOLD && excerpt->self > heat_samples(naming->heat) / 100)
        g_ptr_array_add(told, g_ptr_array_steal_index(diagnoses, 0));
    naming->excerpts->files_written += is_first_text;
    naming->excerpts->spent -=
        MIN(naming->excerpts->spent, job->count * BLOCK_LINES * USUAL_LINE_BYTES);
    naming->excerpts->spent += job->answer.left;
    file->has_text |= is_found;
    file->is_missing = !file->has_text;
    if (is_found)
        write_blocks(naming, file, job->first, &job->answer);
    else if (naming_module_at(naming, job->module_id)->download)
        ask_debuginfod(naming, file, job);
}

void excerpt_take_source(struct naming *naming, const struct excerpt *excerpt, struct job *job)
{
    struct source_file *file = file_of(naming, excerpt);
    naming->has_news = true;
    if (job->kind == ASK_SOURCE) {
        take_text(naming, excerpt, job);
    } else if (job->answer.left > 1) {
        file->download = g_strdup(bytes_string(&job->answer));
        file->is_missing = false;
        g_hash_table_remove_all(file->blocks);
    }
}

void excerpts_keep_source(struct naming *naming, const Result__Source *source)
{
    struct source_file *file = intern_file(
        naming, (struct source_file){source->file_id, source->module_id, source->function_id});
    file->is_described = true;
    file->had_text |= source->first_line != 0;
    if (!source->first_line)
        file->is_doubted = source->diagnosis && strcmp(source->diagnosis->severity, "info") != 0;
    else if (!file->is_doubted)
        g_hash_table_add(file->blocks, GUINT_TO_POINTER((source->first_line - 1) / BLOCK_LINES));
}
