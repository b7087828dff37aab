// The heaviest stacks. Stacks of the same functions, called from the same lines, are one, whatever
// their addresses; it is shown with the line that its leaf was most often found at.
// A `path` leaves those below one node of the top-down tree, or with `inverted` of the bottom-up.
#include "base/pairs.h"
#include "profile/subtrees.h"
#include "views/render.h"
#include "views/reply.h"

#define DEFAULT_ROWS 10
#define MOST_FRAMES_SHOWN 500000
#define OFF_PATH UINT32_MAX

struct named_stack {
    uint64_t value;
    uint64_t samples;
    uint32_t heaviest;
    uint64_t heaviest_value;
};

// A stack's name, and the line that its callees are called from.
struct call_site {
    uint32_t name;
    uint32_t line;
    uint32_t steps; // of the path that its frames follow from the root, or OFF_PATH
};

static uint32_t steps_after(const GArray *path, uint32_t steps, uint32_t function)
{
    if (!path || steps >= path->len)
        return steps;
    return function == g_array_index(path, uint32_t, steps) ? steps + 1 : OFF_PATH;
}

static struct call_site site_of(const struct selection *selection, struct pairs *pairs,
                                const struct placed_stack *placed, struct call_site site)
{
    for (uint32_t level = placed->depth; level-- > placed_innermost(selection, placed);) {
        struct frame frame = profile_frame(selection->profile, placed->location, level);
        site = (struct call_site){
            pairs_intern(pairs, site.name, (uint64_t)site.line << 32 | frame.function), frame.line,
            steps_after(selection->query->path, site.steps, frame.function)};
    }
    return site;
}

static bool is_on_path(const struct selection *selection, const struct stack_order *order,
                       uint32_t position, struct call_site site)
{
    const GArray *path = selection->query->path;
    if (!path || !selection->query->inverted)
        return !path || site.steps == path->len;
    uint32_t steps = 0;
    for (; position && steps < path->len; position = order->placed[position].parent) {
        const struct placed_stack *placed = &order->placed[position];
        for (uint32_t level = placed_innermost(selection, placed); level < placed->depth; level++)
            steps = steps_after(path, steps, placed_function(selection->profile, placed, level));
    }
    return steps == path->len;
}

static GArray *merge_stacks(struct selection *selection)
{
    const struct subtrees *subtrees = selection_subtrees(selection);
    const struct stack_order *order = subtrees->order;
    GArray *merged = g_array_new(FALSE, TRUE, sizeof(struct named_stack));
    g_autofree struct call_site *sites = g_new0(struct call_site, order->count);
    AUTO_PAIRS struct pairs pairs = {0};
    pairs_init(&pairs, 1);
    for (uint32_t at = 1; (at = subtrees_next_used(subtrees, at, order->count)) < order->count;
         at++) {
        sites[at] = site_of(selection, &pairs, &order->placed[at], sites[order->placed[at].parent]);
        if (subtrees->ranks[at + 1] == subtrees->ranks[at] ||
            !is_on_path(selection, order, at, sites[at]))
            continue;
        struct pair *name = pairs_at(&pairs, sites[at].name);
        if (!name->uses)
            name->uses = g_array_set_size(merged, merged->len + 1)->len;
        struct named_stack *named = &g_array_index(merged, struct named_stack, name->uses - 1);
        struct sum sum = {0};
        subtrees_add(subtrees, subtrees->ranks[at], subtrees->ranks[at + 1], &sum);
        named->value += sum.value;
        named->samples += sum.samples;
        if (sum.value >= named->heaviest_value) {
            named->heaviest = order->stacks[at];
            named->heaviest_value = sum.value;
        }
    }
    return merged;
}

static struct error *run(struct selection *selection, json_t *reply,
                         G_GNUC_UNUSED GPtrArray *diagnoses)
{
    g_autofree char *field = reply_sort_field(selection->query);
    if (field && !g_strv_contains((const char *[]){"value", "share", "samples", NULL}, field))
        return reply_bad_sort(selection->query, "value, share, samples");
    g_autoptr(GArray) merged = merge_stacks(selection);
    const struct named_stack *stacks = (const struct named_stack *)merged->data;
    g_autofree struct ranked *order = g_new(struct ranked, merged->len);
    bool by_samples = g_strcmp0(field, "samples") == 0;
    uint64_t whole = 0;
    for (size_t i = 0; i < merged->len; i++) {
        order[i] = (struct ranked){
            .number = (double)(by_samples ? stacks[i].samples : stacks[i].value), .index = i};
        whole += stacks[i].value;
    }
    struct page page = reply_page(reply, selection->query, merged->len, DEFAULT_ROWS);
    reply_rank(order, merged->len, selection->query->reverse);
    json_t *rows = json_array();
    json_object_set_new(reply, "rows", rows);
    size_t frames_shown = 0;
    for (size_t i = page.first; i < page.end; i++) {
        const struct named_stack *stack = &stacks[order[i].index];
        json_t *frames = reply_stack(selection, stack->heaviest);
        frames_shown += json_array_size(frames);
        json_array_append_new(rows, json_pack("{s:o,s:o,s:o,s:o,s:o}", "value",
                                              json_value(selection, stack->value), "share",
                                              json_share(stack->value, whole), "samples",
                                              json_whole(stack->samples), "margin",
                                              json_margin(selection, stack->value, stack->samples),
                                              "frames", frames));
        if (frames_shown > MOST_FRAMES_SHOWN)
            return error_new(
                CODE_TOO_LARGE,
                "give a smaller --limit, or get them all with: hotline export --format folded",
                "these stacks have over %d frames in all", MOST_FRAMES_SHOWN);
    }
    return NULL;
}

static void print(const json_t *reply, unsigned width, GString *out)
{
    static const struct column columns[] = {{"function", "Function", CELL_TREE},
                                            {"module", "Module"},
                                            {"line", "Line", CELL_ID, true},
                                            {"file", "File", CELL_TEXT, true},
                                            {0}};
    const json_t *rows = json_object_get(reply, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *value = render_cell(json_object_get(row, "value"), CELL_VALUE);
        g_autofree char *share = render_cell(json_object_get(row, "share"), CELL_SHARE);
        g_autofree char *samples = render_cell(json_object_get(row, "samples"), CELL_COUNT);
        g_string_append_printf(out, "%s%s (%s, %s samples)\n", i ? "\n" : "", value, share,
                               samples);
        g_autoptr(json_t) frames = json_deep_copy(json_object_get(row, "frames"));
        for (size_t at = 0; at < json_array_size(frames); at++)
            if (!json_integer_value(json_object_get(json_array_get(frames, at), "line")))
                json_object_del(json_array_get(frames, at), "line");
        render_table(frames, columns, width, out);
    }
}

const struct view stacks_view = {
    .name = "stacks",
    .summary = "the heaviest whole stacks, with their lines",
    .run = run,
    .print = print,
};
