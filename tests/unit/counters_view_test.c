// The counters view on a result written here, with what no machine at hand can record.
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "check.h"
#include "result/writer.h"
#include "views/views.h"

#define PERIOD 1000
enum { CYCLES = 1, INSTRUCTIONS, BRANCHES, BRANCH_MISSES, LOADS, MUTE, EVENT_COUNT = MUTE };

static void write_recording(struct result_writer *writer)
{
    static char *const roles[] = {"cycles",        "instructions", "branches",
                                  "branch-misses", "loads",        ""};
    Result__Event events[EVENT_COUNT];
    Result__Event *pointers[EVENT_COUNT];
    for (uint32_t i = 0; i < EVENT_COUNT; i++) {
        events[i] = (Result__Event){PROTOBUF_C_MESSAGE_INIT(&result__event__descriptor),
                                    i + 1,
                                    roles[i],
                                    PERIOD,
                                    true,
                                    i + 1 == CYCLES,
                                    true,
                                    roles[i],
                                    i + 1 == INSTRUCTIONS || i + 1 == MUTE};
        pointers[i] = &events[i];
    }
    events[MUTE - 1].name = "mute";
    Result__Recording recording = RESULT__RECORDING__INIT;
    recording.analysis = "uarch";
    recording.capture = "perf";
    recording.n_events = EVENT_COUNT;
    recording.events = pointers;
    result_writer_add(writer, &recording.base, RESULT_ONCE);

    Result__Counters counters = RESULT__COUNTERS__INIT;
    counters.n_event_ids = counters.n_values = counters.n_enabled_ns = counters.n_running_ns = 3;
    counters.event_ids = (uint32_t[]){INSTRUCTIONS, BRANCH_MISSES, MUTE};
    counters.values = (uint64_t[]){50000, 0, 7000000};
    counters.enabled_ns = (uint64_t[]){NS_PER_S, NS_PER_S, NS_PER_S};
    counters.running_ns = (uint64_t[]){NS_PER_S / 4, 0, NS_PER_S};
    result_writer_add(writer, &counters.base, RESULT_ONCE);
}

static void write_samples(struct result_writer *writer, struct result_sample sample, unsigned count)
{
    sample.stack_id = STACK_ROOT_NO_USER;
    sample.period = PERIOD;
    for (unsigned i = 0; i < count; i++)
        result_writer_sample(writer, &sample);
}

static int run_view(void **state)
{
    AUTO_FD int fd = memfd_create("result", MFD_CLOEXEC);
    struct result_writer *writer = result_writer_create(dup(fd), 0);
    write_recording(writer);
    result_writer_scale(writer, CYCLES, 0.5, 1);
    write_samples(writer, (struct result_sample){CYCLES}, 100);
    write_samples(writer, (struct result_sample){INSTRUCTIONS}, 50);
    write_samples(writer, (struct result_sample){BRANCHES}, 30);
    const struct {
        uint64_t source;
        uint32_t latency;
    } loads[] = {
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L3), 40},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, L3), 60},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, RAM), 200},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE), 400},
        {PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, L1), 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++)
        write_samples(writer,
                      (struct result_sample){LOADS, .latency = loads[i].latency,
                                             .data_source = loads[i].source},
                      1);
    Result__Status status = RESULT__STATUS__INIT;
    status.state = RESULT__STATE__FINISHED;
    status.elapsed_ns = NS_PER_S;
    result_writer_finish(writer, &status);
    result_writer_destroy(writer);

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    AUTO_PROFILE profile = NULL;
    const struct view *view = NULL;
    assert_ok(profile_open(path, &profile));
    assert_ok(view_find("counters", &view));
    assert_ok(view_run(view, profile, &QUERY_DEFAULTS, (json_t **)state));
    return 0;
}

static int free_reply(void **state)
{
    json_decref(*state);
    return 0;
}

// The `field` of the row in the reply's `list` whose `key` is `name`.
static const json_t *find(const json_t *reply, const char *list, const char *key, const char *name,
                          const char *field)
{
    const json_t *rows = json_object_get(reply, list);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_str_equal(json_string_value(json_object_get(json_array_get(rows, i), key)), name))
            return json_object_get(json_array_get(rows, i), field);
    fail_msg("%s has no %s", list, name);
    return NULL;
}

static void a_shared_counter_is_scaled(void **state)
{
    assert_int_equal(json_integer_value(find(*state, "rows", "event", "instructions", "count")),
                     200000);
    assert_true(json_real_value(find(*state, "rows", "event", "instructions", "counted_share")) ==
                0.25);
    assert_true(json_real_value(find(*state, "metrics", "name", "cpi", "value")) == 0.5);
    assert_true(json_is_false(find(*state, "metrics", "name", "cpi", "poor")));
    assert_non_null(strstr(
        json_string_value(find(*state, "diagnostics", "code", "event-multiplexed", "message")),
        "25%"));
}

static void a_function_has_the_metrics_of_its_samples(void **state)
{
    const char *name = "[no user stack]";
    const json_t *metrics = find(*state, "functions", "function", name, "metrics");
    assert_true(json_real_value(json_object_get(metrics, "cpi")) == 2);
    assert_null(json_object_get(metrics, "branch_miss_rate"));
    assert_string_equal(
        json_string_value(json_array_get(find(*state, "functions", "function", name, "poor"), 0)),
        "cpi");
    assert_non_null(
        strstr(json_string_value(find(*state, "diagnostics", "code", "samples-lost", "message")),
               "only 25%"));
}

static void an_event_that_never_had_a_counter_is_not_zero(void **state)
{
    assert_true(json_is_null(find(*state, "rows", "event", "branch-misses", "count")));
    assert_true(json_is_null(find(*state, "metrics", "name", "branch_miss_rate", "value")));
    assert_string_equal(
        json_string_value(find(*state, "metrics", "name", "branch_miss_rate", "reason")),
        "branch-misses never had a counter");
    assert_non_null(
        strstr(json_string_value(find(*state, "diagnostics", "code", "event-silent", "message")),
               "never given"));
}

static void a_counter_that_never_interrupts_is_not_called_rare(void **state)
{
    g_autofree char *all = json_dumps(json_object_get(*state, "diagnostics"), 0);
    assert_non_null(
        strstr(all, "mute occurred 7000000 times but has no samples: its counter counts"));
}

static void loads_are_told_apart_by_their_source(void **state)
{
    assert_int_equal(json_array_size(json_object_get(*state, "loads")), 3);
    assert_true(json_real_value(find(*state, "loads", "source", "L3", "mean_latency")) == 50);
    assert_true(json_number_value(find(*state, "loads", "source", "L3", "share")) == 0.5);
    assert_true(json_real_value(find(*state, "loads", "source", "local memory", "mean_latency")) ==
                200);
    assert_true(json_real_value(find(*state, "loads", "source", "remote memory", "mean_latency")) ==
                400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_counter_is_scaled),
        cmocka_unit_test(a_function_has_the_metrics_of_its_samples),
        cmocka_unit_test(an_event_that_never_had_a_counter_is_not_zero),
        cmocka_unit_test(a_counter_that_never_interrupts_is_not_called_rare),
        cmocka_unit_test(loads_are_told_apart_by_their_source),
    };
    return cmocka_run_group_tests(tests, run_view, free_reply);
}
