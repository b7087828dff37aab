#include "naming/excerpt.h"

void excerpt_ask_code(struct naming *naming, struct excerpt *excerpt, uint64_t budget)
{
    const struct module_state *module = naming_module_at(naming, excerpt->module_id);
    bool with_lines = naming_reads_lines(module);
    uint64_t size = excerpt->end - excerpt->start;
    bool is_current = excerpt->asked_function_id == excerpt->function_id;
    // While lines are on their way, so is the id of the function.
    if (is_current || (with_lines && !module->detailed) || module->is_left_alone ||
        !(module->has_binary || excerpt->known_code) ||
        !(excerpt->asked_function_id || afford(naming->excerpts, size + size / 2, budget)))
        return;

    excerpt->asked_function_id = excerpt->function_id;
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

void excerpt_take_code(struct naming *naming, const struct excerpt *excerpt, struct job *job)
{
    struct bytes *answer = &job->answer;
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
    if (!bytes.left || answer->failed)
        return;
    result_writer_add(naming->writer, &code.base, RESULT_ONCE);
    naming->excerpts->codes_written++;
}
