// Results whose every sample is placed by hand, so that the classes and the finding are known.

#include "base/clock.h"
#include "check.h"
#include "profile/utilisation.h"
#include "result/writer.h"
#include "views/threading.h"

#define STEP_NS NS_PER_MS

struct scene {
    char *path;
    struct result_writer *writer;
    GRand *random;
    uint32_t objects;
};

static struct scene scene_begin(double usable_cpus)
{
    struct scene scene = {.random = g_rand_new_with_seed(6)};
    scene.writer = result_writer_create(g_file_open_tmp(NULL, &scene.path, NULL), 0);
    Result__Event event = RESULT__EVENT__INIT;
    event.id = 1;
    event.name = "cpu-clock";
    event.sampled = event.measures_time = true;
    Result__Recording recording = RESULT__RECORDING__INIT;
    recording.usable_cpus = usable_cpus;
    recording.n_events = 1;
    recording.events = &(Result__Event *){&event};
    result_writer_add(scene.writer, &recording.base, RESULT_ONCE);
    result_writer_scale(scene.writer, 1, 1, 1);
    return scene;
}

// From the root: "main;libgomp.so.1@GOMP_parallel;body".
static uint32_t stack_of(const struct scene *scene, const char *text)
{
    g_auto(GStrv) frames = g_strsplit(text, ";", -1);
    uint32_t stack = STACK_ROOT_WHOLE;
    for (char **frame = frames; *frame; frame++) {
        g_auto(GStrv) parts = g_strsplit(*frame, "@", 2);
        g_autofree char *path =
            parts[1] ? g_strconcat("/usr/lib/", parts[0], NULL) : g_strdup("/app");
        uint32_t module = result_writer_module(scene->writer, RESULT__MODULE_KIND__NATIVE,
                                               strrchr(path, '/') + 1, path, NULL, 0);
        uint32_t location = result_writer_location(scene->writer, module, g_str_hash(*frame));
        struct result_function function = {module, parts[parts[1] != NULL]};
        result_writer_symbols(
            scene->writer, location,
            &(struct result_line){result_writer_function(scene->writer, &function)}, 1);
        stack = result_writer_stack(scene->writer, stack, location);
    }
    return stack;
}

// Each thread's timer has a phase of its own, and some jitter.
static void run(const struct scene *scene, uint32_t thread, unsigned from_ms, unsigned to_ms,
                const char *stack)
{
    uint64_t phase_ns = (uint64_t)g_rand_int_range(scene->random, 0, (int)STEP_NS * 9 / 10);
    struct result_sample sample = {1, thread, .stack_id = stack_of(scene, stack),
                                   .period = STEP_NS};
    for (unsigned ms = from_ms; ms < to_ms; ms++) {
        sample.time_ns = ms * STEP_NS + phase_ns +
                         (uint64_t)g_rand_int_range(scene->random, 0, (int)STEP_NS / 20);
        result_writer_sample(scene->writer, &sample);
    }
}

static void wait_for(struct scene *scene, uint32_t thread, unsigned ms, const char *stack,
                     const char *kind, const char *name)
{
    Result__WaitObject object = RESULT__WAIT_OBJECT__INIT;
    object.id = ++scene->objects;
    object.kind = (char *)kind;
    object.name = (char *)name;
    object.address = g_str_equal(kind, "mutex") ? 0x1000 : 0;
    result_writer_add(scene->writer, &object.base, RESULT_ONCE);
    Result__Waits waits = RESULT__WAITS__INIT;
    waits.n_start_us_deltas = waits.n_durations_us = waits.n_weights_us = waits.n_thread_ids =
        waits.n_stack_ids = waits.n_object_ids = 1;
    waits.start_us_deltas = &(int64_t){0};
    waits.durations_us = waits.weights_us = &(uint64_t){ms * UINT64_C(1000)};
    waits.thread_ids = &thread;
    waits.stack_ids = &(uint32_t){stack_of(scene, stack)};
    waits.object_ids = &object.id;
    result_writer_add(scene->writer, &waits.base, RESULT_ONCE);
}

// Threads 1 to `threads` each ran and queued for these parts of the first second.
static void schedule(const struct scene *scene, unsigned threads, uint64_t running_ms,
                     uint64_t runnable_ms)
{
    uint32_t ids[] = {1, 2, 3, 4};
    uint64_t running_us[G_N_ELEMENTS(ids)], runnable_us[G_N_ELEMENTS(ids)];
    for (unsigned i = 0; i < threads; i++) {
        running_us[i] = running_ms * 1000;
        runnable_us[i] = runnable_ms * 1000;
    }
    Result__ThreadTimes times = RESULT__THREAD_TIMES__INIT;
    times.end_ns = NS_PER_S;
    times.n_thread_ids = times.n_running_us = times.n_runnable_us = threads;
    times.thread_ids = ids;
    times.running_us = running_us;
    times.runnable_us = runnable_us;
    result_writer_add(scene->writer, &times.base, RESULT_ONCE);
}

static struct profile *scene_end(struct scene *scene, unsigned elapsed_ms)
{
    Result__Status status = RESULT__STATUS__INIT;
    status.state = RESULT__STATE__FINISHED;
    status.elapsed_ns = elapsed_ms * STEP_NS;
    result_writer_finish(scene->writer, &status);
    result_writer_destroy(scene->writer);
    struct profile *profile = NULL;
    assert_null(profile_open(scene->path, &profile));
    unlink(scene->path);
    g_free(scene->path);
    g_rand_free(scene->random);
    return profile;
}

static json_t *summary_of(struct profile *profile, struct query query, struct sum *total)
{
    AUTO_SELECTION selection = NULL;
    assert_null(selection_create(profile, &query, 0, &selection));
    json_t *summary = json_object();
    threading_summarise(selection, summary);
    if (total)
        *total = *selection_total(selection);
    return summary;
}

static double bin_s(const json_t *summary, size_t cpus)
{
    return json_number_value(
        json_object_get(json_array_get(json_object_get(summary, "histogram"), cpus), "elapsed_s"));
}

static void assert_finding(struct scene *scene, const char *limit, const char *pattern)
{
    AUTO_PROFILE profile = scene_end(scene, 1000);
    g_autoptr(json_t) summary = summary_of(profile, QUERY_DEFAULTS, NULL);
    const char *finding = json_string_value(json_object_get(summary, "finding"));
    if (!g_pattern_match_simple(pattern, finding))
        fail_msg("the finding is: %s", finding);
    assert_string_equal(json_string_value(json_object_get(summary, "limit")), limit);
}

static void classes_follow_the_busy_cpus(G_GNUC_UNUSED void **state)
{
    // Of 8 CPUs, 4, 6 and 8 work for 3 s each, and then none for 1 s.
    struct scene scene = scene_begin(8);
    for (uint32_t thread = 1; thread <= 8; thread++)
        run(&scene, thread, thread <= 4 ? 0 : (thread <= 6 ? 3000 : 6000), 9000, "main;work");
    run(&scene, 7, 0, 3000, "main;libc.so.6@pthread_spin_lock");
    run(&scene, 8, 0, 3000, "main;libc.so.6@__GI___pthread_mutex_unlock;libc.so.6@helper");
    AUTO_PROFILE profile = scene_end(&scene, 10000);
    struct sum total;
    g_autoptr(json_t) summary = summary_of(profile, QUERY_DEFAULTS, &total);
    const double class_s[] = {
        [TIME_POOR] = 12, [TIME_OK] = 18, [TIME_IDEAL] = 24, [TIME_SPIN] = 3, [TIME_OVERHEAD] = 3};
    for (size_t i = 0; i < G_N_ELEMENTS(class_s); i++)
        assert_float_equal(seconds_from_ns(total.class_ns[i]), class_s[i], 0.02);
    const double wall_s[] = {1, 0, 0, 0, 3, 0, 3, 0, 3};
    for (size_t cpus = 0; cpus < G_N_ELEMENTS(wall_s); cpus++)
        assert_float_equal(bin_s(summary, cpus), wall_s[cpus], 0.01);

    struct query range = QUERY_DEFAULTS;
    range.from_ns = 2 * NS_PER_S;
    range.to_ns = 7 * NS_PER_S;
    g_autoptr(json_t) part = summary_of(profile, range, NULL);
    assert_float_equal(bin_s(part, 4), 1, 0.01);
    assert_float_equal(bin_s(part, 6), 3, 0.01);
    assert_float_equal(bin_s(part, 8), 1, 0.01);
}

static void a_growing_result_ends_up_as_one_read_whole(G_GNUC_UNUSED void **state)
{
    struct scene scene = scene_begin(4);
    result_writer_sync(scene.writer);
    AUTO_PROFILE growing = NULL;
    assert_null(profile_open(scene.path, &growing));
    for (unsigned ms = 0; ms < 500; ms += 10) {
        for (uint32_t thread = (uint32_t)g_rand_int_range(scene.random, 1, 5); thread > 0; thread--)
            run(&scene, thread, ms, ms + 10, "main;work");
        result_writer_sync(scene.writer);
        assert_null(profile_update(growing));
        utilisation_update(growing);
    }
    AUTO_PROFILE whole = scene_end(&scene, 500);
    utilisation_update(whole);
    const struct series *series = whole->events.at[whole->time_event].samples;
    assert_true(series->count >= 500);
    assert_memory_equal(series->classes.at,
                        growing->events.at[growing->time_event].samples->classes.at, series->count);
}

static void full_cpus_are_the_limit(G_GNUC_UNUSED void **state)
{
    struct scene scene = scene_begin(2);
    for (uint32_t thread = 1; thread <= 4; thread++)
        run(&scene, thread, thread % 2 * 500, thread % 2 * 500 + 500, "main;multiply");
    schedule(&scene, 4, 500, 500);
    assert_finding(&scene, "cpu", "Limited by CPU:*more threads ready*multiply takes 100%*");
}

static void a_lock_counts_and_idle_threads_do_not(G_GNUC_UNUSED void **state)
{
    struct scene scene = scene_begin(4);
    run(&scene, 1, 0, 1000, "main;post");
    wait_for(&scene, 9, 1000, "libtbb.so.12@[sleep];libc.so.6@syscall", "mutex", "idle_worker");
    wait_for(&scene, 2, 800, "main;post;libc.so.6@pthread_mutex_lock", "mutex", "ledger");
    for (uint32_t thread = 3; thread < 9; thread++)
        wait_for(&scene, thread, 1000, "main;block_on_clock;libc.so.6@pthread_cond_wait",
                 "condition", "work_ready");
    assert_finding(&scene, "lock", "*0.80 s for ledger (mutex) in post;*");
}

static void a_lock_of_the_programs_own_is_found_by_name(G_GNUC_UNUSED void **state)
{
    struct scene scene = scene_begin(4);
    run(&scene, 1, 0, 300, "main;update_row");
    wait_for(&scene, 2, 900,
             "main;update_row;RowLockWait;LockAcquire;wait_latch;libc.so.6@epoll_wait", "poll", "");
    wait_for(&scene, 3, 1000, "main;read_request;wait_latch;libc.so.6@epoll_wait", "poll", "");
    assert_finding(&scene, "lock", "*0.90 s for a lock in RowLockWait, called from update_row;*");
}

static void a_file_is_a_limit_and_a_pipe_is_not(G_GNUC_UNUSED void **state)
{
    for (int is_file = 0; is_file <= 1; is_file++) {
        struct scene scene = scene_begin(2);
        run(&scene, 1, 800, 1000, "main;encode");
        wait_for(&scene, 1, 800, "main;save;libc.so.6@write", "io",
                 is_file ? "/data/log" : "pipe:[7]");
        assert_finding(&scene, is_file ? "io" : "waiting", "*0.80 s * (io) in save;*");
    }
}

static void one_thread_is_serial_unless_it_has_one_cpu(G_GNUC_UNUSED void **state)
{
    for (int cpus = 1; cpus <= 2; cpus++) {
        struct scene scene = scene_begin(cpus);
        run(&scene, 1, 0, 800, "main;parse");
        assert_finding(&scene, cpus == 1 ? "cpu" : "serial", "*parse takes 100%*");
    }
}

static void neighbours_that_take_the_cpus_are_named(G_GNUC_UNUSED void **state)
{
    struct scene scene = scene_begin(2);
    run(&scene, 1, 0, 400, "main;parse");
    schedule(&scene, 1, 400, 600);
    assert_finding(&scene, "cpu-contention", "*ready to run for 0.60 s*");
}

static void openmp_tells_imbalance_from_serial_code(G_GNUC_UNUSED void **state)
{
    for (unsigned serial_ms = 100; serial_ms <= 700; serial_ms += 600) {
        struct scene scene = scene_begin(4);
        run(&scene, 1, 0, serial_ms, "main;prepare");
        run(&scene, 1, serial_ms, 1000, "main;libgomp.so.1@GOMP_parallel;main._omp_fn.0;kernel");
        for (uint32_t thread = 2; thread <= 4; thread++) {
            run(&scene, thread, serial_ms, serial_ms + 100,
                "libgomp.so.1@[start];main._omp_fn.0;kernel");
            run(&scene, thread, serial_ms + 100, 1000, "libgomp.so.1@[start];libgomp.so.1@[wait]");
        }
        if (serial_ms == 100)
            assert_finding(&scene, "imbalance",
                           "*main._omp_fn.0 takes 0.90 s, and would take 0.60 s less*");
        else
            assert_finding(&scene, "serial",
                           "*0.70 s of 1.00 s pass outside OpenMP regions*prepare*");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_follow_the_busy_cpus),
        cmocka_unit_test(a_growing_result_ends_up_as_one_read_whole),
        cmocka_unit_test(full_cpus_are_the_limit),
        cmocka_unit_test(a_lock_counts_and_idle_threads_do_not),
        cmocka_unit_test(a_lock_of_the_programs_own_is_found_by_name),
        cmocka_unit_test(a_file_is_a_limit_and_a_pipe_is_not),
        cmocka_unit_test(one_thread_is_serial_unless_it_has_one_cpu),
        cmocka_unit_test(neighbours_that_take_the_cpus_are_named),
        cmocka_unit_test(openmp_tells_imbalance_from_serial_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
