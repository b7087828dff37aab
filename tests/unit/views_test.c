// Every view, under random filters, against a naive count over the rows that were written.
#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "check.h"
#include "synthetic.h"
#include "views/render.h"

#define FUNCTIONS 40
// Enough that a filter on a few of them goes by their own lists of rows.
#define THREADS 70
#define QUERIES 40
#define TASK_NS (100 * NS_PER_MS)

struct world {
    struct synthetic truth;
    struct profile *profile;
    GRand *random;
};

// What the filters leave, in nanoseconds.
struct expected {
    double total;
    double running;
    double waiting;
    double by_thread[THREADS];
    double self[FUNCTIONS + 1];
    double inclusive[FUNCTIONS + 1];
    json_t *down; // "f1 f2 " -> the total of that path from the root
    json_t *up;   // the same from the leaf
};

static int world_create(void **state)
{
    struct world *world = *state = g_new0(struct world, 1);
    int fd = memfd_create("result", 0);
    struct synthetic_plan plan = {
        7, 60000, FUNCTIONS, THREADS, 5000, .threading = true, .keeps_rows = true};
    world->truth = synthetic_write(dup(fd), &plan);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    assert_ok(profile_open(path, &world->profile));
    world->random = g_rand_new_with_seed(11);
    return close(fd);
}

static int world_destroy(void **state)
{
    struct world *world = *state;
    synthetic_clear(&world->truth);
    profile_destroy(world->profile);
    g_rand_free(world->random);
    g_free(world);
    return 0;
}

G_GNUC_PRINTF(5, 6)
static void sometimes(struct world *world, struct query *query, int one_in, const char *name,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_rand_int_range(world->random, 0, one_in) == 0)
        assert_ok(query_assign(query, name, text));
}

static void draw_filters(struct world *world, struct query *query)
{
    GRand *random = world->random;
    sometimes(world, query, 2, "from", "%dus", g_rand_int_range(random, 0, 2000000));
    sometimes(world, query, 2, "to", "%dus", g_rand_int_range(random, 2000000, 6500000));
    sometimes(world, query, 4, "tid", "100,%d", g_rand_int_range(random, 100, 100 + THREADS));
    sometimes(world, query, 6, "pid", "100");
    sometimes(world, query, 6, "cpu", "%d", g_rand_int_range(random, 0, SYNTHETIC_CPUS));
    sometimes(world, query, 8, "task", "even");
    sometimes(world, query, 4, "function", "f%d", g_rand_int_range(random, 1, FUNCTIONS));
    sometimes(world, query, 6, "module", "%s", g_rand_boolean(random) ? "app" : "libc.so.6");
    sometimes(world, query, 5, "self", "true");
    sometimes(world, query, 3, "fold-inlined", "true");
    sometimes(world, query, 3, "fold-system", "true");
    sometimes(world, query, 3, "metric", "%s", g_rand_boolean(random) ? "wait" : "wall");
    assert_ok(query_assign(query, "limit", "0"));
}

static bool lists(const GArray *ids, uint32_t id)
{
    for (unsigned i = 0; ids && i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) == id)
            return true;
    return !ids;
}

static double value_left(const struct synthetic_row *row, const struct query *query)
{
    bool in_task = row->thread == 0 && row->time_ns / TASK_NS % 2 == 0;
    if (!lists(query->tids, 100 + row->thread) || !lists(query->pids, 100 + row->thread / 2 * 2) ||
        (query->task && !in_task))
        return 0;
    if (!row->duration_ns)
        return row->time_ns >= query->from_ns && row->time_ns < query->to_ns &&
                       lists(query->cpus, row->cpu)
                   ? (double)row->value_ns
                   : 0;
    double inside = (double)MIN(row->time_ns + row->duration_ns, query->to_ns) -
                    (double)MAX(row->time_ns, query->from_ns);
    return query->cpus ? 0 : MAX(inside, 0) / (double)row->duration_ns * (double)row->value_ns;
}

// The stack's functions, the leaf first; empty if the filters on code drop it.
static GArray *functions_of(const struct world *world, int stack, const struct query *query)
{
    const struct synthetic_stack *stacks =
        (const struct synthetic_stack *)world->truth.stacks->data;
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    int user = stack;
    while (query->fold_system && user >= 0 && synthetic_is_system(stacks[user].function))
        user = stacks[user].parent;
    for (int at = user < 0 ? stack : user; at >= 0; at = stacks[at].parent) {
        if (stacks[at].inlined && !query->fold_inlined)
            g_array_append_val(functions, stacks[at].inlined);
        g_array_append_val(functions, stacks[at].function);
    }
    uint32_t leaf = g_array_index(functions, uint32_t, 0);
    uint32_t wanted = query->function ? strtoul(query->function + 1, NULL, 10) : leaf;
    bool in_module =
        !query->module || synthetic_is_system(leaf) == (strcmp(query->module, "app") != 0);
    return in_module && (query->self ? leaf == wanted : lists(functions, wanted))
               ? functions
               : g_array_set_size(functions, 0);
}

static void add_paths(json_t *paths, const GArray *functions, bool from_root, double value)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (unsigned i = 0; i < functions->len; i++) {
        g_string_append_printf(
            path, "f%u ",
            g_array_index(functions, uint32_t, from_root ? functions->len - 1 - i : i));
        json_object_set_new(
            paths, path->str,
            json_real(json_number_value(json_object_get(paths, path->str)) + value));
    }
}

static struct expected count_naively(const struct world *world, const struct query *query)
{
    struct expected expected = {.down = json_object(), .up = json_object()};
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree double *by_stack = g_new0(double, world->truth.stacks->len);
    for (unsigned stack = 0; stack < world->truth.stacks->len; stack++)
        g_ptr_array_add(functions, functions_of(world, (int)stack, query));
    for (unsigned i = 0; i < world->truth.rows->len; i++) {
        const struct synthetic_row *row =
            &g_array_index(world->truth.rows, struct synthetic_row, i);
        double value = ((GArray *)functions->pdata[row->stack])->len ? value_left(row, query) : 0;
        *(row->duration_ns ? &expected.waiting : &expected.running) += value;
        if (query->metric == (row->duration_ns ? METRIC_CPU : METRIC_WAIT))
            continue;
        expected.total += value;
        expected.by_thread[row->thread] += value;
        by_stack[row->stack] += value;
    }
    for (unsigned stack = 0; stack < functions->len; stack++) {
        if (by_stack[stack] == 0)
            continue;
        expected.self[g_array_index((GArray *)functions->pdata[stack], uint32_t, 0)] +=
            by_stack[stack];
        for (uint32_t function = 1; function <= FUNCTIONS; function++)
            expected.inclusive[function] +=
                lists(functions->pdata[stack], function) ? by_stack[stack] : 0;
        add_paths(expected.down, functions->pdata[stack], true, by_stack[stack]);
        add_paths(expected.up, functions->pdata[stack], false, by_stack[stack]);
    }
    return expected;
}

static json_t *ask(const struct world *world, const char *name, const struct query *query)
{
    const struct view *view = NULL;
    json_t *reply = NULL;
    assert_ok(view_find(name, &view));
    assert_ok(view_run(view, world->profile, query, &reply));
    return reply;
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const json_t *row_at(const json_t *reply, size_t i)
{
    return json_array_get(json_object_get(reply, "rows"), i);
}

static double column_sum(const json_t *reply, const char *key)
{
    double sum = 0;
    for (size_t i = 0; row_at(reply, i); i++)
        sum += number(row_at(reply, i), key);
    return sum;
}

// Each figure is rounded to a microsecond, and a sum of rows has many.
#define assert_seconds(seconds, ns) assert_true(fabs((seconds) - (ns) / 1e9) < 9e-5)

static uint32_t function_in(const json_t *row)
{
    return strtoul(json_string_value(json_object_get(row, "function")) + 1, NULL, 10);
}

static void check_hotspots(const struct world *world, struct query query,
                           const struct expected *expected)
{
    g_autoptr(json_t) reply = ask(world, "hotspots", &query);
    assert_seconds(number(reply, "total"), expected->total);
    assert_true(row_at(reply, 0) || json_array_size(json_object_get(reply, "diagnostics")));
    for (size_t i = 0; row_at(reply, i); i++) {
        const json_t *row = row_at(reply, i);
        assert_seconds(number(row, "self_s"), expected->self[function_in(row)]);
        assert_seconds(number(row, "total_s"), expected->inclusive[function_in(row)]);
        assert_true(number(row, "self_s") >= number(row_at(reply, i + 1), "self_s"));
    }
    for (; query.group_by <= (query.metric == METRIC_CPU ? GROUP_BY_CPU : GROUP_BY_PROCESS);
         query.group_by++) {
        g_autoptr(json_t) grouped = ask(world, "hotspots", &query);
        assert_seconds(column_sum(grouped, "self_s"), expected->total);
    }
}

static void check_tree(const struct world *world, const char *view, const struct query *query,
                       const json_t *paths)
{
    g_autoptr(json_t) reply = ask(world, view, query);
    g_autoptr(GPtrArray) above = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; row_at(reply, i); i++) {
        g_ptr_array_set_size(above, (int)number(row_at(reply, i), "depth"));
        char *path =
            g_strdup_printf("%sf%u ", above->len ? (char *)above->pdata[above->len - 1] : "",
                            function_in(row_at(reply, i)));
        g_ptr_array_add(above, path);
        assert_seconds(number(row_at(reply, i), "total"), number(paths, path));
    }
    assert_int_equal(json_array_size(json_object_get(reply, "rows")), json_object_size(paths));
}

// Under any grouping the groups hold all of the time, and the nodes below each hold all of its.
static void check_grouped_tree(const struct world *world, const char *view, struct query query,
                               const struct expected *expected)
{
    query.group_by = g_rand_int_range(world->random, GROUP_BY_MODULE,
                                      query.metric == METRIC_CPU ? GROUP_BY_CPU + 1 : GROUP_BY_CPU);
    query.depth = 2;
    g_autoptr(json_t) reply = ask(world, view, &query);
    double total = 0;
    for (size_t i = 0; row_at(reply, i);) {
        const json_t *group = row_at(reply, i++);
        double below = 0;
        for (; number(row_at(reply, i), "depth") == 1; i++)
            below += number(row_at(reply, i), "total");
        total += number(group, "total");
        if (!json_is_true(json_object_get(group, "more")))
            assert_seconds(below, number(group, "total") * 1e9);
        if (query.group_by == GROUP_BY_THREAD)
            assert_seconds(number(group, "total"),
                           expected->by_thread[(int)number(group, "tid") - 100]);
    }
    assert_seconds(total, expected->total);
}

static void check_threads(const struct world *world, const struct query *query,
                          const struct expected *expected)
{
    g_autoptr(json_t) threads = ask(world, "threads", query);
    assert_seconds(column_sum(threads, "value"), expected->total);
    for (size_t i = 0; row_at(threads, i); i++)
        assert_seconds(number(row_at(threads, i), "value"),
                       expected->by_thread[(int)number(row_at(threads, i), "tid") - 100]);

    struct query few = *query;
    few.buckets = 7;
    g_autoptr(json_t) timeline = ask(world, "timeline", &few);
    const json_t *lanes = json_object_get(timeline, "lanes");
    double whole = 0;
    double waiting = 0;
    double of_lanes = 0;
    for (size_t step = 0; step < few.buckets; step++) {
        whole += json_number_value(
            json_array_get(json_object_get(json_object_get(timeline, "whole"), "running"), step));
        waiting += json_number_value(
            json_array_get(json_object_get(json_object_get(timeline, "whole"), "waiting"), step));
        for (size_t lane = 0; lane < json_array_size(lanes); lane++)
            of_lanes += json_number_value(
                json_array_get(json_object_get(json_array_get(lanes, lane), "running"), step));
    }
    assert_true(fabs(whole * number(timeline, "bucket_s") - expected->running / 1e9) < 0.004);
    assert_true(fabs(waiting * number(timeline, "bucket_s") - expected->waiting / 1e9) < 0.004);
    assert_true(query->metric != METRIC_CPU || fabs(of_lanes - whole) < 0.1);
}

static void every_view_agrees_with_a_naive_count(void **state)
{
    struct world *world = *state;
    for (int turn = 0; turn < QUERIES; turn++) {
        AUTO_QUERY struct query query = QUERY_DEFAULTS;
        draw_filters(world, &query);
        struct expected expected = count_naively(world, &query);
        check_hotspots(world, query, &expected);
        check_tree(world, "top-down", &query, expected.down);
        check_tree(world, "bottom-up", &query, expected.up);
        query.inverted = turn % 2;
        check_tree(world, "flame", &query, query.inverted ? expected.up : expected.down);
        check_grouped_tree(world, turn % 2 ? "bottom-up" : "top-down", query, &expected);
        check_threads(world, &query, &expected);
        g_autoptr(json_t) stacks = ask(world, "stacks", &query);
        assert_seconds(column_sum(stacks, "value"), expected.total);
        json_decref(expected.down);
        json_decref(expected.up);
    }
}

// Recursion must not count a stack twice, on either side.
static void callees_and_self_time_add_up_to_the_total(void **state)
{
    struct world *world = *state;
    struct query query = QUERY_DEFAULTS;
    struct expected expected = count_naively(world, &query);
    query.limit = 0;
    query.depth = 1;
    for (uint32_t function = 1; function <= FUNCTIONS; function++) {
        g_autofree char *name = g_strdup_printf("f%u", function);
        g_autofree char *root = g_strconcat(name, " ", NULL);
        query.function = name;
        g_autoptr(json_t) reply = ask(world, "callers", &query);
        double sides[2] = {0};
        for (size_t i = 0; row_at(reply, i); i++)
            sides[strcmp(json_string_value(json_object_get(row_at(reply, i), "relation")),
                         "callee") == 0] += number(row_at(reply, i), "total");
        double at_root = number(expected.down, root);
        assert_seconds(number(json_object_get(reply, "subject"), "total"),
                       expected.inclusive[function]);
        assert_seconds(sides[0], expected.inclusive[function] - at_root);
        assert_true(sides[1] < expected.inclusive[function] / 1e9 + 1e-4);
        assert_true(sides[1] >
                    (expected.inclusive[function] - expected.self[function]) / 1e9 - 1e-4);
    }
    json_decref(expected.down);
    json_decref(expected.up);
}

static void a_path_opens_the_same_nodes_as_the_whole_tree_has(void **state)
{
    struct world *world = *state;
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    query.limit = 0;
    g_autoptr(json_t) whole = ask(world, "bottom-up", &query);
    query.depth = 1;
    size_t at = 0;
    for (; json_is_object(row_at(whole, at + 1)) &&
           number(row_at(whole, at + 1), "depth") == (double)at + 1;
         at++) {
        sometimes(world, &query, 1, "path", "%.0f", number(row_at(whole, at), "id"));
        g_autoptr(json_t) part = ask(world, "bottom-up", &query);
        assert_true(number(row_at(part, 0), "id") == number(row_at(whole, at + 1), "id"));
        assert_true(number(row_at(part, 0), "total") == number(row_at(whole, at + 1), "total"));
        assert_int_equal(json_is_true(json_object_get(row_at(part, 0), "more")),
                         number(row_at(whole, at + 2), "depth") == (double)at + 2);
    }
    assert_true(at > 1);
}

static void a_group_opens_as_the_tree_under_its_filter(void **state)
{
    struct world *world = *state;
    const char *const cases[][2] = {
        {"module", "module"}, {"thread", "tid"}, {"process", "pid"}, {"cpu", "cpu"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO_QUERY struct query grouped = QUERY_DEFAULTS;
        AUTO_QUERY struct query filtered = QUERY_DEFAULTS;
        assert_ok(query_assign(&grouped, "group-by", cases[i][0]));
        g_autoptr(json_t) top = ask(world, "bottom-up", &grouped);
        const json_t *value = json_object_get(row_at(top, 0), cases[i][1]);
        g_autofree char *text = render_cell(value, CELL_ID);
        assert_ok(query_assign(&filtered, cases[i][1], text));
        sometimes(world, &grouped, 1, "path", "%.0f", number(row_at(top, 0), "id"));
        g_autoptr(json_t) opened = ask(world, "bottom-up", &grouped);
        g_autoptr(json_t) expected = ask(world, "bottom-up", &filtered);
        assert_non_null(row_at(expected, 0));
        for (size_t row = 0; row_at(expected, row) || row_at(opened, row); row++) {
            assert_true(number(row_at(opened, row), "id") == number(row_at(expected, row), "id"));
            assert_true(number(row_at(opened, row), "total") ==
                        number(row_at(expected, row), "total"));
        }
    }
}

// The made-up files hold code of both modules, as a header does.
static void a_shared_file_has_a_row_in_each_module(void **state)
{
    struct world *world = *state;
    for (enum group_by by = GROUP_BY_FILE; by <= GROUP_BY_LINE; by++) {
        struct query query = QUERY_DEFAULTS;
        query.limit = 0;
        struct expected expected = count_naively(world, &query);
        query.group_by = by;
        g_autoptr(json_t) reply = ask(world, "hotspots", &query);
        double in_library = 0;
        for (size_t i = 0; row_at(reply, i); i++)
            if (strcmp(json_string_value(json_object_get(row_at(reply, i), "module")), "app") != 0)
                in_library += number(row_at(reply, i), "self_s");
        for (uint32_t function = 1; function <= FUNCTIONS; function++)
            in_library -= synthetic_is_system(function) ? expected.self[function] / 1e9 : 0;
        assert_seconds(in_library, 0);
        json_decref(expected.down);
        json_decref(expected.up);
    }
}

static void lanes_are_sorted_as_threads_are(void **state)
{
    struct world *world = *state;
    const char *const sorts[] = {NULL, "tid", "name", "wait_s"};
    for (size_t i = 0; i < G_N_ELEMENTS(sorts); i++) {
        struct query query = QUERY_DEFAULTS;
        query.sort = (char *)sorts[i];
        query.reverse = i < 2;
        query.limit = 9;
        g_autoptr(json_t) threads = ask(world, "threads", &query);
        g_autoptr(json_t) timeline = ask(world, "timeline", &query);
        for (size_t row = 0; row < query.limit; row++)
            assert_true(number(json_array_get(json_object_get(timeline, "lanes"), row), "tid") ==
                        number(row_at(threads, row), "tid"));
    }
}

static void pages_are_parts_of_the_sorted_whole(void **state)
{
    struct world *world = *state;
    const char *const sorts[] = {"self", "total", "name", "module", "samples"};
    for (size_t i = 0; i < G_N_ELEMENTS(sorts); i++) {
        struct query query = QUERY_DEFAULTS;
        query.sort = (char *)sorts[i];
        query.reverse = i % 2;
        query.limit = 0;
        g_autoptr(json_t) whole = ask(world, "hotspots", &query);
        query.limit = 3;
        for (query.offset = 0; row_at(whole, query.offset); query.offset += query.limit) {
            g_autoptr(json_t) page = ask(world, "hotspots", &query);
            for (size_t row = 0; row < query.limit && row_at(whole, query.offset + row); row++)
                assert_true(json_equal(row_at(page, row), row_at(whole, query.offset + row)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_agrees_with_a_naive_count),
        cmocka_unit_test(callees_and_self_time_add_up_to_the_total),
        cmocka_unit_test(a_path_opens_the_same_nodes_as_the_whole_tree_has),
        cmocka_unit_test(a_group_opens_as_the_tree_under_its_filter),
        cmocka_unit_test(a_shared_file_has_a_row_in_each_module),
        cmocka_unit_test(lanes_are_sorted_as_threads_are),
        cmocka_unit_test(pages_are_parts_of_the_sorted_whole),
    };
    return cmocka_run_group_tests_name("views", tests, world_create, world_destroy);
}
