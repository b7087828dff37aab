#include <inttypes.h>

#include "views/asm_decode.h"
#include "views/reply.h"
#include "views/source_rows.h"

// Of code that the subject is inlined into, what lies this near one of its samples is shown.
#define CONTEXT_BYTES 48
#define MOST_CODE_BYTES (1 << 20)

// An instruction, or a sampled address whose code the result lacks.
struct entry {
    uint64_t address, target;
    char *text;
    uint32_t file, line;
    uint32_t location; // one that was sampled in it, or 0
};

struct listing {
    const struct profile *profile;
    uint32_t subject;
    GArray *locations;    // uint64_t ids of those that the subject has, by address
    GHashTable *entry_of; // location -> one more than its index in `entries`
    GArray *entries;
    size_t decoded_bytes;
};

static uint64_t key_by_location(const struct frame *frame, void *context)
{
    return frame->function == ((struct listing *)context)->subject ? frame->location : TALLY_SKIP;
}

static uint64_t key_by_entry(const struct frame *frame, void *context)
{
    const struct listing *listing = context;
    uint64_t number =
        GPOINTER_TO_UINT(g_hash_table_lookup(listing->entry_of, GUINT_TO_POINTER(frame->location)));
    return frame->function == listing->subject && number ? number - 1 : TALLY_SKIP;
}

static int by_address(const void *a, const void *b, void *context)
{
    const struct profile_location *locations = context;
    uint64_t left = locations[*(const uint64_t *)a].address,
             right = locations[*(const uint64_t *)b].address;
    return (left > right) - (left < right);
}

static uint32_t id_at(const struct listing *listing, size_t index)
{
    return g_array_index(listing->locations, uint64_t, index);
}

static uint64_t address_at(const struct listing *listing, size_t index)
{
    return index < listing->locations->len
               ? listing->profile->locations.at[id_at(listing, index)].address
               : UINT64_MAX;
}

static const Result__Code *code_around(const struct listing *listing, uint32_t location_id)
{
    const struct profile_location *location = &listing->profile->locations.at[location_id];
    const GPtrArray *codes = profile_records(listing->profile, &result__code__descriptor);
    for (unsigned i = codes->len; i-- && listing->decoded_bytes < MOST_CODE_BYTES;) {
        const Result__Code *code = codes->pdata[i];
        if (code->module_id == location->module &&
            location->address - code->address < code->bytes.len &&
            code->bytes.len <= MOST_CODE_BYTES)
            return code;
    }
    return NULL;
}

// Counts the location at `index` to the entry that was added last.
static void attach(struct listing *listing, size_t index)
{
    g_array_index(listing->entries, struct entry, listing->entries->len - 1).location =
        id_at(listing, index);
    g_hash_table_insert(listing->entry_of, GUINT_TO_POINTER(id_at(listing, index)),
                        GUINT_TO_POINTER(listing->entries->len));
}

static char *text_with_target(const Result__Code *code, const char *holder,
                              const struct instruction *instruction)
{
    uint64_t offset = instruction->target - code->address;
    if (instruction->target && offset < code->bytes.len)
        return g_strdup_printf(offset ? "%s <%s+0x%" PRIx64 ">" : "%s <%s>", instruction->text,
                               holder, offset);
    for (size_t i = 0; instruction->target && i < code->n_target_addresses; i++)
        if (code->target_addresses[i] == instruction->target)
            return g_strdup_printf("%s <%s>", instruction->text, code->target_names[i]);
    return g_strdup(instruction->text);
}

// Lists the code around the location at `*next`, and steps past all that lie in it.
static struct error *list_code(struct listing *listing, const Result__Code *code, size_t *next)
{
    const struct profile *profile = listing->profile;
    g_autoptr(GArray) instructions = NULL;
    TRY(asm_decode(profile->recording->platform->architecture, code, &instructions));
    listing->decoded_bytes += code->bytes.len;
    const struct profile_location *first = &profile->locations.at[id_at(listing, *next)];
    uint32_t holder = profile->lines.at[first->first_line + first->depth - 1].function;
    struct entry entry = {0};
    uint64_t row_address = 0;
    for (size_t i = 0, row = 0; i < instructions->len; i++) {
        const struct instruction *instruction = &g_array_index(instructions, struct instruction, i);
        for (; row < code->n_lines &&
               row_address + code->line_address_deltas[row] <= instruction->address;
             row++) {
            row_address += code->line_address_deltas[row];
            entry.file = code->line_file_ids[row];
            entry.line = code->lines[row];
        }
        if (holder != listing->subject &&
            address_at(listing, *next) - instruction->address > CONTEXT_BYTES &&
            instruction->address - address_at(listing, *next - 1) > CONTEXT_BYTES)
            continue;
        entry.address = instruction->address;
        entry.target = instruction->target;
        entry.text = text_with_target(code, profile->functions.at[holder].name, instruction);
        g_array_append_val(listing->entries, entry);
        while (*next < listing->locations->len &&
               address_at(listing, *next) - entry.address < instruction->size)
            attach(listing, (*next)++);
    }
    return NULL;
}

static void explain_no_code(const struct listing *listing, size_t count, GPtrArray *diagnoses)
{
    const struct profile_function *subject = &listing->profile->functions.at[listing->subject];
    Result__ModuleKind kind = listing->profile->modules.at[subject->module].kind;
    if (g_str_equal(listing->profile->recording->capture, "folded"))
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING, "use --view callers",
                      "folded stacks hold no code, and the addresses only number their functions");
    else if (kind == RESULT__MODULE_KIND__NATIVE || kind == RESULT__MODULE_KIND__VDSO)
        diagnoses_add(
            diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING,
            "where the binary is, run: hotline resolve RESULT (with --symbols DIR if it has moved)",
            "the result lacks the code at %zu sampled address(es) of %s: it stores that of "
            "its hottest functions only, from binaries that could be read",
            count, subject->name);
    else
        diagnoses_add(
            diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING, "use --view source or --view callers",
            "%s is in no binary file, so its machine code was not recorded", subject->name);
}

static void list_entries(struct listing *listing, GPtrArray *diagnoses)
{
    const struct profile *profile = listing->profile;
    Result__ModuleKind kind =
        profile->modules.at[profile->functions.at[listing->subject].module].kind;
    bool has_addresses =
        kind != RESULT__MODULE_KIND__INTERPRETED && kind != RESULT__MODULE_KIND__JIT;
    AUTO_ERROR error = NULL;
    size_t missing = 0;
    for (size_t next = 0; next < listing->locations->len;) {
        const Result__Code *code = error ? NULL : code_around(listing, id_at(listing, next));
        if (code && !(error = list_code(listing, code, &next)))
            continue;
        if (has_addresses) {
            g_array_append_val(listing->entries, (struct entry){address_at(listing, next)});
            attach(listing, next);
        }
        next++;
        missing++;
    }
    if (error)
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_WARNING, error->fix, "%s",
                      error->message);
    else if (missing)
        explain_no_code(listing, missing, diagnoses);
}

static json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

// A sampled instruction has its whole inline chain, and so the subject's own line in it.
static json_t *row_of(const struct listing *listing, const struct code_figures *figures,
                      size_t index)
{
    const struct profile *profile = listing->profile;
    struct entry entry = g_array_index(listing->entries, struct entry, index);
    const struct profile_location *location = &profile->locations.at[entry.location];
    json_t *inlined = json_array();
    for (uint32_t level = 0; entry.location && level < location->depth; level++) {
        const struct profile_line *line = &profile->lines.at[location->first_line + level];
        if (line->function == listing->subject) {
            entry.file = line->file;
            entry.line = line->line;
            break;
        }
        g_autofree char *file = g_path_get_basename(profile->files.at[line->file]);
        json_array_append_new(inlined, json_sprintf(line->line ? "%s (%s:%u)" : "%s",
                                                    profile->functions.at[line->function].name,
                                                    file, line->line));
    }
    json_t *row = code_row(figures, index, entry.file, entry.line);
    json_object_update_new(row, json_pack("{s:o,s:s?,s:o,s:o}", "address",
                                          json_address(entry.address), "text", entry.text, "target",
                                          entry.target ? json_address(entry.target) : json_null(),
                                          "inlined", inlined));
    return row;
}

static void entry_clear(void *entry)
{
    g_free(((struct entry *)entry)->text);
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    struct listing listing = {selection->profile, code_subject(selection, reply, diagnoses)};
    if (!listing.subject)
        return NULL;
    struct code_figures *figures = code_figures_create(selection, key_by_location, &listing);
    g_autoptr(GArray) locations = listing.locations = code_figures_keys(figures);
    code_figures_destroy(figures);
    g_array_sort_with_data(locations, by_address, selection->profile->locations.at);
    g_autoptr(GHashTable) entry_of = g_hash_table_new(NULL, NULL);
    listing.entry_of = entry_of;
    g_autoptr(GArray) entries = listing.entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, entry_clear);
    list_entries(&listing, diagnoses);

    figures = code_figures_create(selection, key_by_entry, &listing);
    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < entries->len; i++)
        json_array_append_new(rows, row_of(&listing, figures, i));
    code_figures_destroy(figures);
    return reply_set_rows(reply, selection->query, rows, 0);
}

static void print(const json_t *reply, unsigned width, GString *out)
{
    static const struct column columns[] = {
        {"self", "Self", CELL_VALUE},
        {"self_share", "Share", CELL_SHARE},
        {"total", "Total", CELL_VALUE},
        {"events.*", "", CELL_COUNT, true},
        {"address", "Address", CELL_TEXT},
        {"place", "Line", CELL_TEXT},
        {"text", "Instruction", CELL_TEXT},
        {"inlined_function", "Inlined", CELL_TEXT, true},
        {0},
    };
    code_print(reply, columns, width, out);
}

const struct view asm_view = {
    .name = "asm",
    .summary = "one function's machine code, with the time of each instruction",
    .selection_flags = SELECT_SUBJECT,
    .run = run,
    .print = print,
};
