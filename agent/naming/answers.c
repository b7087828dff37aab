#include "naming/excerpts.h"
#include "symbols/symtab.h"

#define DEEPEST_CHAIN 1024

struct decoded_function {
    struct result_function function;
    uint32_t id; // 0 until it is used
};

struct chain_decoder chain_decoder_init(struct naming *naming, struct bytes *answer)
{
    return (struct chain_decoder){naming, answer, g_array_new(false, false, sizeof(uint32_t)),
                                  g_array_new(false, false, sizeof(struct decoded_function))};
}

void chain_decoder_deinit(struct chain_decoder *decoder)
{
    g_array_unref(decoder->file_ids);
    g_array_unref(decoder->functions);
}

uint32_t chain_take_file(struct chain_decoder *decoder)
{
    uint32_t index = bytes_u32(decoder->answer) - 1;
    if (index == decoder->file_ids->len) {
        uint32_t id = excerpts_file(decoder->naming, bytes_string(decoder->answer));
        g_array_append_val(decoder->file_ids, id);
    }
    return index < decoder->file_ids->len ? g_array_index(decoder->file_ids, uint32_t, index) : 0;
}

static struct decoded_function *take_function(struct chain_decoder *decoder, uint32_t module_id)
{
    uint32_t index = bytes_u32(decoder->answer) - 1;
    if (index == decoder->functions->len) {
        struct decoded_function decoded = {{module_id, bytes_string(decoder->answer)}};
        decoded.function.full_name = bytes_string(decoder->answer);
        decoded.function.file_id = chain_take_file(decoder);
        decoded.function.line = bytes_u32(decoder->answer);
        g_array_append_val(decoder->functions, decoded);
    }
    decoder->answer->failed |= index >= decoder->functions->len;
    return decoder->answer->failed
               ? NULL
               : &g_array_index(decoder->functions, struct decoded_function, index);
}

static void take_chain(struct chain_decoder *decoder, struct module_state *module,
                       uint32_t location_id, bool is_wanted)
{
    struct naming *naming = decoder->naming;
    struct naming_location *location = naming_location_at(naming, location_id);
    uint64_t start = bytes_u64(decoder->answer);
    uint32_t size = bytes_u32(decoder->answer);
    // A debug file alone knows no stubs and no bounds of unnamed code, and the result may.
    is_wanted &= bytes_u8(decoder->answer) || module->has_binary || !naming->is_resolving;
    uint32_t earlier_meaning = location->meaning;
    if (is_wanted)
        excerpts_reset_location(naming, location);
    struct result_line chain[DEEPEST_CHAIN];
    size_t depth = 0;
    for (uint32_t left = bytes_u32(decoder->answer); left; left--) {
        struct decoded_function *decoded = take_function(decoder, location->module_id);
        struct result_line line = {.file_id = chain_take_file(decoder)};
        line.line = bytes_u32(decoder->answer);
        if (decoder->answer->failed)
            return;
        if (!is_wanted || left > DEEPEST_CHAIN)
            continue;
        decoded->id = decoded->id ?: result_writer_function(naming->writer, &decoded->function);
        line.function_id = decoded->id;
        excerpts_add_line(naming, location, &decoded->function, &line, NULL);
        chain[depth++] = line;
    }
    if (!depth)
        return;
    excerpts_add_code(naming, location, start, size, chain[depth - 1].function_id);
    if (location->meaning == earlier_meaning)
        return;
    result_writer_symbols(naming->writer, location_id, chain, depth);
    module->renamed++;
}

bool naming_take_chains(struct naming *naming, struct module_state *module, struct job *job)
{
    struct chain_decoder decoder = chain_decoder_init(naming, &job->answer);
    uint32_t end = job->first + job->count;
    // Plain names that come late must not replace lines.
    for (uint32_t i = job->first; i < end && !job->answer.failed; i++)
        take_chain(&decoder, module, g_array_index(module->location_ids, uint32_t, i),
                   i >= module->detailed);
    chain_decoder_deinit(&decoder);
    if (job->answer.failed)
        return false;
    module->named = MAX(module->named, end);
    if (job->kind == ASK_LINES)
        module->detailed = end;
    return true;
}

Result__Diagnosis naming_stored_diagnosis(const struct diagnosis *diagnosis)
{
    Result__Diagnosis stored = RESULT__DIAGNOSIS__INIT;
    stored.code = (char *)code_name(diagnosis->code);
    stored.severity = (char *)severity_name(diagnosis->severity);
    stored.message = diagnosis->message;
    stored.fix = diagnosis->fix;
    return stored;
}

bool naming_remember_report(struct module_state *module, const Result__ModuleReport *report)
{
    uint8_t *packed = g_malloc(result__module_report__get_packed_size(report));
    g_autoptr(GBytes) earlier = module->stored_report;
    module->stored_report = g_bytes_new_take(packed, result__module_report__pack(report, packed));
    return !earlier || !g_bytes_equal(earlier, module->stored_report);
}

static void write_report(struct naming *naming, struct module_state *module,
                         const struct report *report)
{
    unsigned count = report->diagnoses->len;
    g_autofree Result__Diagnosis *diagnoses = g_new(Result__Diagnosis, count);
    g_autofree Result__Diagnosis **pointers = g_new(Result__Diagnosis *, count);
    for (unsigned i = 0; i < count; i++) {
        diagnoses[i] = naming_stored_diagnosis(report->diagnoses->pdata[i]);
        pointers[i] = &diagnoses[i];
    }
    g_autofree char *symbols_from = g_utf8_make_valid(report->symbols_from, -1);
    g_autofree char *debug_file = g_utf8_make_valid(report->debug_file, -1);
    Result__ModuleReport stored = RESULT__MODULE_REPORT__INIT;
    stored.module_id = module->description.id;
    stored.symbols_from = symbols_from;
    stored.has_lines = report->has_lines;
    stored.debug_file = debug_file;
    stored.n_looked_in = report->looked_in->len;
    stored.looked_in = (char **)report->looked_in->pdata;
    stored.n_diagnoses = count;
    stored.diagnoses = pointers;
    stored.has_file_offsets = module->description.has_file_offsets;
    stored.target_uid = module->target_uid;
    if (naming_remember_report(module, &stored))
        result_writer_add(naming->writer, &stored.base, RESULT_ONCE);
}

void naming_take_report(struct naming *naming, struct module_state *module, struct job *job)
{
    struct bytes *answer = &job->answer;
    const uint8_t *start = answer->at;
    struct report report = report_take(answer);
    g_autoptr(GBytes) said = g_bytes_new(start, answer->at - start);
    if (!answer->failed) {
        module->level = report.level;
        module->has_binary = report.has_binary;
        module->lines_are_costly = report.lines_are_costly && !module->has_lines;
        module->has_lines = report.has_lines || (report.lines_are_costly && module->has_lines);
        module->is_left_alone =
            naming->is_resolving && report.level < MAX(module->earlier_level, LEVEL_BOUNDS);
        // Resolving reads all lines, and a fuller report then follows.
        if (!module->is_left_alone &&
            !(naming->is_resolving && module->level == LEVEL_LINES && job->lane != LANE_DETAILS))
            write_report(naming, module, &report);
        g_bytes_unref(module->heard_report);
        module->heard_report = g_steal_pointer(&said);
        g_ptr_array_unref(module->diagnoses);
        module->diagnoses = g_ptr_array_ref(report.diagnoses);
    }
    module->has_report |= !answer->failed;
    report_clear(&report);
}

void naming_note_trouble(struct naming *naming, struct module_state *module, enum code code,
                         const char *trouble)
{
    size_t size = 0;
    const void *data = module->heard_report ? g_bytes_get_data(module->heard_report, &size) : NULL;
    struct bytes said = bytes_of(data, size);
    struct report report = report_take(&said);
    g_autofree char *path = g_utf8_make_valid(module->description.path, -1);
    diagnoses_add(report.diagnoses, code, SEVERITY_WARNING,
                  "run: hotline resolve RESULT, with --symbols DIR if the file is elsewhere",
                  "%s %s", *path ? path : "the kernel", trouble);
    report.has_lines &= module->detailed > 0;
    if (!naming->is_resolving)
        write_report(naming, module, &report);
    g_ptr_array_unref(module->diagnoses);
    module->diagnoses = g_ptr_array_ref(report.diagnoses);
    report_clear(&report);
}

void naming_note_foreign_kernel(struct naming *naming, struct module_state *module)
{
    struct report report = report_take(&(struct bytes){0});
    diagnoses_add(report.diagnoses, CODE_NO_SYMBOLS, SEVERITY_WARNING,
                  "import the recording on the machine that made it, before that restarts",
                  "the kernel's functions have no names: it is not the kernel that runs here");
    write_report(naming, module, &report);
    report_clear(&report);
}

void naming_name_by_module(struct naming *naming, struct module_state *module)
{
    g_autofree char *name = module->kind == RESULT__MODULE_KIND__NATIVE
                                ? symtab_address_name(module->description.name, 0)
                                : g_strdup(module->description.name);
    struct result_function function = {module->description.id, name};
    for (; module->named < module->location_ids->len; module->named++) {
        uint32_t id = g_array_index(module->location_ids, uint32_t, module->named);
        if (!naming->is_resolving && !naming_location_at(naming, id)->meaning)
            result_writer_symbols(
                naming->writer, id,
                &(struct result_line){result_writer_function(naming->writer, &function)}, 1);
    }
}
