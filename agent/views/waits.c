#include "views/diagnoses.h"
#include "views/render.h"
#include "views/reply.h"
#include "views/threading.h"

#define DEFAULT_ROWS 50
#define STACKS_IN_ROW 5
// Text shows the heaviest stack of the first few rows, down to this many frames.
#define ROWS_WITH_STACKS 3
#define PRINTED_FRAMES 8

static json_t *function_name(const struct profile *profile, uint32_t function)
{
    return function ? json_text(profile->functions.at[function].name) : json_null();
}

json_t *waits_row(const struct profile *profile, const struct wait_group *group)
{
    const struct profile_function *function = &profile->functions.at[group->function];
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:i}", "object",
                     json_text(group->object), "kind", json_text(group->kind), "function",
                     json_text(function->name), "module",
                     json_text(profile->modules.at[function->module].name), "lock_function",
                     function_name(profile, group->lock_function), "wait_s",
                     json_seconds(group->wait_ns), "count", (json_int_t)group->count, "mean_s",
                     json_seconds(group->wait_ns / MAX(group->count, 1)), "threads",
                     (int)g_hash_table_size(group->threads));
}

static json_t *waker_of(const struct selection *selection, const struct wait_path *path)
{
    if (!path->waker_thread)
        return json_null();
    json_t *waker = json_pack("{s:o}", "frames", reply_stack(selection, path->waker_stack));
    reply_set_thread(waker, selection->profile, path->waker_thread);
    return waker;
}

static json_t *stacks_of(const struct selection *selection, const struct wait_group *group)
{
    json_t *stacks = json_array();
    for (unsigned i = 0; i < MIN(group->paths->len, STACKS_IN_ROW); i++) {
        const struct wait_path *path = &g_array_index(group->paths, struct wait_path, i);
        json_array_append_new(stacks, json_pack("{s:o, s:I, s:o, s:o}", "wait_s",
                                                json_seconds(path->wait_ns), "count",
                                                (json_int_t)path->count, "frames",
                                                reply_stack(selection, path->stack), "waker",
                                                waker_of(selection, path)));
    }
    return stacks;
}

// The reply is about waits, whatever metric was asked for.
static void describe_total(const struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    AUTO_SELECTION waits = selection_like(selection, METRIC_WAIT, 0);
    const struct sum *total = selection_total(waits);
    json_object_update_new(reply, json_pack("{s:s, s:s, s:s, s:o, s:o}", "metric",
                                            metric_names[METRIC_WAIT], "event", "", "unit",
                                            "seconds", "total", json_seconds(total->value),
                                            "total_samples", json_whole(total->samples)));
    if (profile_has_waits(waits->profile) && waits->profile->waits->count == 0)
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_INFO,
                      "see where the time went with --view hotspots",
                      "no thread left its CPU while it was recorded");
    else
        diagnose_selection(waits, false, diagnoses);
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    const struct profile *profile = selection->profile;
    g_autoptr(GPtrArray) groups = wait_groups(selection);
    g_autoptr(json_t) rows = json_array();
    g_autoptr(GHashTable) group_of_row = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < groups->len; i++) {
        json_t *row = waits_row(profile, groups->pdata[i]);
        json_array_append_new(rows, row);
        g_hash_table_insert(group_of_row, row, groups->pdata[i]);
    }
    TRY(reply_set_rows(reply, selection->query, rows, DEFAULT_ROWS));
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(json_object_get(reply, "rows"), index, row) json_object_set_new(
        row, "stacks", stacks_of(selection, g_hash_table_lookup(group_of_row, row)));
    describe_total(selection, reply, diagnoses);
    return NULL;
}

static const struct column columns[] = {
    {"wait_s", "Waited", CELL_SECONDS},
    {"count", "Waits", CELL_COUNT},
    {"threads", "Threads", CELL_COUNT, true},
    {"kind", "Kind", CELL_TEXT},
    {"object", "Object", CELL_TEXT},
    {"function", "Function", CELL_TEXT},
    {"lock_function", "Lock taken by", CELL_TEXT},
    {0},
};

static void print_frames(const char *title, const json_t *frames, GString *out)
{
    size_t index = 0, printed = 0;
    const json_t *frame = NULL;
    json_array_foreach(frames, index, frame)
    {
        if (g_strcmp0(json_string_value(json_object_get(frame, "kind")), "kernel") == 0)
            continue;
        g_autofree char *name = render_cell(json_object_get(frame, "function"), CELL_TEXT);
        g_string_append_printf(out, "  %-9s %s\n", printed ? "" : title,
                               printed < PRINTED_FRAMES ? name : "...");
        if (printed++ == PRINTED_FRAMES)
            break;
    }
}

static void print(const json_t *reply, unsigned width, GString *out)
{
    const json_t *rows = json_object_get(reply, "rows");
    render_table(rows, columns, width, out);
    for (size_t i = 0; i < MIN(json_array_size(rows), ROWS_WITH_STACKS); i++) {
        const json_t *stack = json_array_get(json_object_get(json_array_get(rows, i), "stacks"), 0);
        g_autofree char *time = render_cell(json_object_get(stack, "wait_s"), CELL_SECONDS);
        g_string_append_printf(out, "\nRow %zu, %s of it:\n", i + 1, time);
        print_frames("waits in", json_object_get(stack, "frames"), out);
        print_frames("woken by", json_object_get(json_object_get(stack, "waker"), "frames"), out);
    }
}

static json_t *csv_rows(const json_t *reply)
{
    json_t *rows = json_deep_copy(json_object_get(reply, "rows"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_del(json_array_get(rows, i), "stacks");
    return rows;
}

const struct view waits_view = {
    .name = "waits",
    .summary = "what threads waited for, where, and who woke them",
    .needs_no_samples = true,
    .run = run,
    .columns = columns,
    .print = print,
    .csv_rows = csv_rows,
};
