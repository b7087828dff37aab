// The views that are trees: bottom-up, top-down, callers and flame.
#include <string.h>

#include "profile/matching.h"
#include "views/call_tree.h"
#include "views/hotspots.h"
#include "views/render.h"
#include "views/reply.h"

static const struct tree_request bottom_up_defaults = {TOWARDS_CALLERS, .depth = 6,
                                                       .min_share = 0.002, .limit = 20};
static const struct tree_request top_down_defaults = {TOWARDS_CALLEES, .depth = 100,
                                                      .min_share = 0.01, .limit = 20};
static const struct tree_request neighbour_defaults = {.depth = 1, .min_share = 0.01, .limit = 50};
// A node of this share is about one pixel wide.
static const struct tree_request flame_defaults = {TOWARDS_CALLEES, .min_share = 0.0005,
                                                   .prunes_top = true, .order = ORDER_BY_NAME};

static struct error *choose_order(const struct query *query, struct tree_request *request)
{
    g_autofree char *field = reply_sort_field(query);
    request->reverse = query->reverse;
    if (!field)
        return NULL;
    request->order = ORDER_BY_CLASS;
    for (request->order_class = 0; request->order_class < TIME_CLASS_COUNT; request->order_class++)
        if (strcmp(field, time_class_fields[request->order_class]) == 0)
            return NULL;
    request->order_class = 0;
    if (g_strv_contains((const char *[]){"total", "total_s", "total_share", "total_samples", NULL},
                        field))
        request->order = ORDER_BY_TOTAL;
    else if (g_strv_contains((const char *[]){"self", "self_s", "self_share", "samples", NULL},
                             field))
        request->order = ORDER_BY_SELF;
    else if (g_strv_contains((const char *[]){"name", "function", NULL}, field))
        request->order = ORDER_BY_NAME;
    else if (strcmp(field, "module") == 0)
        request->order = ORDER_BY_MODULE;
    else
        return reply_bad_sort(query,
                              "total, self, function, module, or a class such as poor_s or spin_s");
    return NULL;
}

// Whoever asks for all rows gets them unpruned too, unless they say otherwise.
static struct error *apply_query(const struct query *query, struct tree_request *request)
{
    if (query->limit != QUERY_UNSET)
        request->limit = query->limit;
    if (query->depth != QUERY_UNSET || query->limit == 0)
        request->depth = query->depth == QUERY_UNSET ? 0 : query->depth;
    if (query->min_share >= 0 || query->limit == 0)
        request->min_share = MAX(query->min_share, 0);
    request->offset = query->offset;
    request->path = query->path;
    return choose_order(query, request);
}

static void set_path(json_t *reply, const GArray *path)
{
    json_t *ids = json_array();
    for (unsigned i = 0; path && i < path->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(path, uint32_t, i)));
    json_object_set_new(reply, "path", ids);
}

static struct call_tree *tree_of(struct selection *selection, const struct tree_request *request)
{
    enum group_by group_by = selection->query->group_by;
    return group_by == GROUP_BY_FUNCTION ? call_tree_create(selection, request)
                                         : call_tree_grouped(selection, group_by, request);
}

// A group has the fields of a function too, so that whatever draws a tree can draw it.
static void set_group(json_t *row, struct selection *selection, const struct tally_row *group)
{
    enum group_by by = selection->query->group_by;
    g_autoptr(json_t) identity = json_object();
    hotspots_identify(selection, by, group, identity);
    const char *name = json_string_value(json_object_get(identity, "name"));
    const json_t *id = json_object_get(identity, by == GROUP_BY_THREAD ? "tid" : "pid");
    json_t *label =
        id ? json_sprintf("%s (%lld)", name, json_integer_value(id)) : json_string(name);
    json_object_update_new(row, json_pack("{s:s,s:O,s:o,s:s,s:s,s:s}", "group", group_by_names[by],
                                          "function", label, "function_full", label, "module", "",
                                          "file", "", "kind", code_kind_names[KIND_UNKNOWN]));
    const char *const kept[] = {"module", "file", "line", "kind", "pid", "tid", "cpu"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (json_object_get(identity, kept[i]))
            json_object_set(row, kept[i], json_object_get(identity, kept[i]));
}

static void append_nodes(struct selection *selection, const GArray *nodes, const char *relation,
                         json_t *rows)
{
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct tree_node *node = &g_array_index(nodes, struct tree_node, i);
        json_t *row = json_pack("{s:s*,s:I,s:I}", "relation", relation, "id",
                                (json_int_t)node->function, "depth", (json_int_t)node->depth);
        if (node->group)
            set_group(row, selection, node->group);
        else
            reply_set_function(row, selection->profile, node->function);
        reply_set_figures(row, selection,
                          &(struct tally_row){.self = {node->self, node->self_samples},
                                              .total = node->total.value,
                                              .total_samples = node->total.samples});
        if (reply_has_classes(selection))
            reply_set_classes(row, &node->total);
        json_object_set_new(row, "inlined", json_boolean(node->inlined));
        json_object_set_new(row, "more", json_boolean(node->more));
        json_array_append_new(rows, row);
    }
}

static struct error *run_tree(struct selection *selection, struct tree_request request,
                              json_t *reply)
{
    TRY(apply_query(selection->query, &request));
    AUTO_CALL_TREE tree = tree_of(selection, &request);
    json_t *rows = json_array();
    append_nodes(selection, tree->nodes, NULL, rows);
    set_path(reply, request.path);
    reply_page(reply, selection->query, tree->top_count, request.limit);
    json_object_set_new(reply, "rows", rows);
    return NULL;
}

static struct error *run_bottom_up(struct selection *selection, json_t *reply,
                                   G_GNUC_UNUSED GPtrArray *diagnoses)
{
    return run_tree(selection, bottom_up_defaults, reply);
}

static struct error *run_top_down(struct selection *selection, json_t *reply,
                                  G_GNUC_UNUSED GPtrArray *diagnoses)
{
    return run_tree(selection, top_down_defaults, reply);
}

static struct error *run_callers(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    const struct query *query = selection->query;
    if (query->group_by != GROUP_BY_FUNCTION)
        return error_new(CODE_USAGE, "use --view bottom-up or top-down, with --function",
                         "callers and callees are functions, and cannot be grouped by %s",
                         group_by_names[query->group_by]);
    struct tree_request request = neighbour_defaults;
    TRY(apply_query(query, &request));
    request.subject = selection_subject(selection);
    json_t *rows = json_array();
    json_object_set_new(reply, "subject",
                        request.subject ? hotspots_row_of(selection, request.subject)
                                        : json_null());
    set_path(reply, request.path);
    json_object_set_new(reply, "rows", rows);
    if (request.subject && (query->inverted || !query->path)) {
        request.direction = TOWARDS_CALLERS;
        AUTO_CALL_TREE callers = call_tree_create(selection, &request);
        append_nodes(selection, callers->nodes, "caller", rows);
    }
    if (request.subject && !query->inverted) {
        request.direction = TOWARDS_CALLEES;
        AUTO_CALL_TREE callees = call_tree_create(selection, &request);
        append_nodes(selection, callees->nodes, "callee", rows);
    }
    if (request.subject && !json_array_size(rows) && !query->path && !query->offset)
        diagnoses_add(diagnoses, CODE_NOT_RECORDED, SEVERITY_INFO,
                      "record with 'hotline record', which keeps whole stacks",
                      "no stack holds a caller%s of %s", query->inverted ? "" : " or a callee",
                      selection->profile->functions.at[request.subject].name);
    return NULL;
}

static json_t *flame_nodes(struct selection *selection, const GArray *nodes)
{
    const struct profile *profile = selection->profile;
    const char *highlight = selection->query->highlight;
    json_t *rows = json_array();
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct tree_node *node = &g_array_index(nodes, struct tree_node, i);
        const struct profile_function *function =
            &profile->functions.at[node->group ? 0 : node->function];
        const struct profile_module *module = &profile->modules.at[function->module];
        bool matched =
            !node->group && highlight && *highlight && text_matches(function->name, highlight);
        json_array_append_new(
            rows,
            json_pack("{s:I,s:I,s:s,s:s,s:s,s:o,s:o,s:o,s:o*,s:o*,s:o*}", "id",
                      (json_int_t)node->function, "depth", (json_int_t)node->depth, "function",
                      function->name, "module", module->name, "kind",
                      code_kind_names[module->code_kind], "self", json_value(selection, node->self),
                      "total", json_value(selection, node->total.value), "total_samples",
                      json_whole(node->total.samples), "inlined",
                      node->inlined ? json_true() : NULL, "more", node->more ? json_true() : NULL,
                      "matched", matched ? json_true() : NULL));
        if (node->group)
            set_group(json_array_get(rows, i), selection, node->group);
    }
    return rows;
}

static uint64_t key_if_highlighted(const struct frame *frame, void *context)
{
    const struct selection *selection = context;
    return text_matches(selection->profile->functions.at[frame->function].name,
                        selection->query->highlight)
               ? 0
               : TALLY_SKIP;
}

static struct error *run_flame(struct selection *selection, json_t *reply,
                               G_GNUC_UNUSED GPtrArray *diagnoses)
{
    const struct query *query = selection->query;
    struct tree_request request = flame_defaults;
    TRY(apply_query(query, &request));
    request.direction = query->inverted ? TOWARDS_CALLERS : TOWARDS_CALLEES;
    AUTO_CALL_TREE tree = tree_of(selection, &request);
    json_object_set_new(reply, "inverted", json_boolean(query->inverted));
    set_path(reply, request.path);
    json_object_set_new(reply, "ancestors", flame_nodes(selection, tree->ancestors));
    json_object_set_new(reply, "rows", flame_nodes(selection, tree->nodes));
    if (query->highlight && *query->highlight) {
        g_autoptr(GArray) matches = selection_tally(selection, key_if_highlighted, selection);
        uint64_t matched = matches->len ? g_array_index(matches, struct tally_row, 0).total : 0;
        json_object_set_new(reply, "matched_share",
                            json_share(matched, selection_total(selection)->value));
    }
    return NULL;
}

static const struct column bottom_up_columns[] = {
    {"total", "Self", CELL_VALUE},
    {"total_share", "Share", CELL_SHARE},
    {"total_margin", "+/-", CELL_VALUE, true},
    {"total_samples", "Samples", CELL_COUNT, true},
    {"id", "Id", CELL_ID},
    {"function", "Function, then its callers", CELL_TREE},
    {"module", "Module", CELL_TEXT, true},
    {0},
};

static const struct column tree_columns[] = {
    {"total", "Total", CELL_VALUE},
    {"total_share", "Share", CELL_SHARE},
    {"total_margin", "+/-", CELL_VALUE, true},
    {"self", "Self", CELL_VALUE},
    {"total_samples", "Samples", CELL_COUNT, true},
    {"id", "Id", CELL_ID},
    {"function", "Function", CELL_TREE},
    {"module", "Module", CELL_TEXT, true},
    {0},
};

static void print_relation(const json_t *reply, const char *relation, const char *title,
                           unsigned width, GString *out)
{
    const json_t *rows = json_object_get(reply, "rows");
    g_autoptr(json_t) related = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_strcmp0(json_string_value(json_object_get(json_array_get(rows, i), "relation")),
                      relation) == 0)
            json_array_append(related, json_array_get(rows, i));
    if (json_array_size(related))
        g_string_append_printf(out, "\n%s\n", title);
    render_table(related, tree_columns, width, out);
}

static void print_callers(const json_t *reply, unsigned width, GString *out)
{
    g_autoptr(json_t) subject = json_pack("[O]", json_object_get(reply, "subject"));
    hotspots_print(reply, subject, width, out);
    print_relation(reply, "caller", "Called by", width, out);
    print_relation(reply, "callee", "Calls", width, out);
}

static void print_flame(const json_t *reply, unsigned width, GString *out)
{
    g_autoptr(json_t) rows = json_deep_copy(json_object_get(reply, "rows"));
    double whole = json_number_value(json_object_get(reply, "total"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "total_share",
                            json_decimal(json_number_value(json_object_get(row, "total")) / whole));
    }
    render_table(rows, tree_columns, width, out);
    g_autofree char *share = render_cell(json_object_get(reply, "matched_share"), CELL_SHARE);
    if (*share)
        g_string_append_printf(out, "\nMatched: %s\n", share);
}

const struct view bottom_up_view = {
    .name = "bottom-up",
    .summary = "the functions that took the time, and the callers that it came by",
    .run = run_bottom_up,
    .columns = bottom_up_columns,
};

const struct view top_down_view = {
    .name = "top-down",
    .summary = "the call tree from its roots, with total and self time",
    .run = run_top_down,
    .columns = tree_columns,
};

const struct view callers_view = {
    .name = "callers",
    .summary = "the callers and callees of one function",
    .selection_flags = SELECT_SUBJECT,
    .run = run_callers,
    .print = print_callers,
};

const struct view flame_view = {
    .name = "flame",
    .summary = "the nodes of a flame graph",
    .run = run_flame,
    .print = print_flame,
};
