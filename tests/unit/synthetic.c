#include "synthetic.h"

#include "base/clock.h"
#include "result/writer.h"

#define STACKS_PER_FUNCTION 4
#define DEEPEST 40
#define SAMPLES_PER_WAIT 3
#define TASK_US 100000

struct maker {
    const struct synthetic_plan *plan;
    struct result_writer *writer;
    GRand *random;
    struct synthetic truth;
};

static uint32_t below(struct maker *maker, size_t bound)
{
    return g_rand_int(maker->random) % bound;
}

// Low numbers come up far more often, as hot code does.
static uint32_t skewed(struct maker *maker, size_t bound)
{
    double draw = g_rand_double(maker->random);
    return (uint32_t)(draw * draw * draw * (double)bound);
}

static void write_header(struct maker *maker)
{
    Result__Event event = RESULT__EVENT__INIT;
    event.id = 1;
    event.name = "cpu-clock";
    event.sampled = event.measures_time = true;
    Result__Recording recording = RESULT__RECORDING__INIT;
    recording.started_unix_ns =
        (SYNTHETIC_STARTED_UNIX_S + maker->plan->started_later_s) * NS_PER_S;
    recording.analysis = maker->plan->threading ? "threading" : "hotspots";
    recording.capture = "bpf";
    recording.target = "synthetic";
    recording.usable_cpus = SYNTHETIC_CPUS;
    recording.n_events = 1;
    recording.events = (Result__Event *[]){&event};
    result_writer_add(maker->writer, &recording.base, RESULT_TWICE);
    for (uint32_t i = 0; i < maker->plan->threads; i++) {
        g_autofree char *name = g_strdup_printf("worker-%u", i);
        Result__Thread thread = RESULT__THREAD__INIT;
        thread.id = i + 1;
        thread.tid = 100 + i;
        thread.pid = 100 + i / 2 * 2;
        thread.name = name;
        thread.process_name = "app";
        result_writer_add(maker->writer, &thread.base, RESULT_TWICE);
    }
    result_writer_scale(maker->writer, 1, 1, 1);
}

static uint32_t module_of(struct maker *maker, uint32_t function)
{
    bool system = synthetic_is_system(function);
    return result_writer_module(maker->writer, RESULT__MODULE_KIND__NATIVE,
                                system ? "libc.so.6" : "app",
                                system ? "/usr/lib/libc.so.6" : "/srv/app", NULL, 0);
}

static struct result_line line_in(struct maker *maker, uint32_t function)
{
    g_autofree char *name = g_strdup_printf("f%u", function);
    g_autofree char *path = g_strdup_printf("/src/part%u.c", function / 8);
    uint32_t file = result_writer_file(maker->writer, path);
    struct result_function named = {module_of(maker, function), name, NULL, file, function};
    return (struct result_line){result_writer_function(maker->writer, &named), file,
                                function + below(maker, 3)};
}

static void write_stacks(struct maker *maker)
{
    uint32_t functions = maker->plan->functions;
    for (uint32_t i = 0; i < functions * STACKS_PER_FUNCTION; i++) {
        struct synthetic_stack stack = {.parent = i ? (int)(i - 1 - skewed(maker, i)) : -1,
                                        .function = 1 + below(maker, functions)};
        const struct synthetic_stack *stacks = (struct synthetic_stack *)maker->truth.stacks->data;
        while (stack.parent >= 0 && (stacks[stack.parent].depth == DEEPEST || below(maker, 8) == 0))
            stack.parent = stacks[stack.parent].parent;
        stack.depth = stack.parent < 0 ? 1 : stacks[stack.parent].depth + 1;
        uint32_t inner = 1 + below(maker, functions);
        if (below(maker, 4) == 0 &&
            synthetic_is_system(inner) == synthetic_is_system(stack.function))
            stack.inlined = inner;
        uint32_t location = result_writer_location(maker->writer, module_of(maker, stack.function),
                                                   0x1000 + i * 16);
        struct result_line chain[] = {
            line_in(maker, stack.inlined ? stack.inlined : stack.function),
            line_in(maker, stack.function)};
        result_writer_symbols(maker->writer, location, chain, stack.inlined ? 2 : 1);
        stack.id = result_writer_stack(
            maker->writer, stack.parent < 0 ? STACK_ROOT_WHOLE : stacks[stack.parent].id, location);
        g_array_append_val(maker->truth.stacks, stack);
    }
}

static struct synthetic_row draw_row(struct maker *maker, size_t number)
{
    return (struct synthetic_row){
        .time_ns = number * SYNTHETIC_STEP_NS + below(maker, 300) * NS_PER_US,
        .value_ns = SYNTHETIC_STEP_NS + number / maker->plan->frame_samples % 7 * NS_PER_US,
        .thread = below(maker, maker->plan->threads),
        .cpu = below(maker, SYNTHETIC_CPUS),
        .stack = skewed(maker, maker->truth.stacks->len),
    };
}

static uint32_t stack_id(const struct maker *maker, const struct synthetic_row *row)
{
    return g_array_index(maker->truth.stacks, struct synthetic_stack, row->stack).id;
}

static void write_wait(struct maker *maker, struct synthetic_row *row)
{
    uint64_t duration_us = 1 + skewed(maker, 50000);
    row->duration_ns = duration_us * NS_PER_US;
    row->value_ns = 2 * row->duration_ns;
    Result__Waits wait = RESULT__WAITS__INIT;
    wait.n_start_us_deltas = wait.n_durations_us = wait.n_weights_us = wait.n_thread_ids =
        wait.n_stack_ids = 1;
    wait.start_us_deltas = (int64_t[]){(int64_t)(row->time_ns / NS_PER_US)};
    wait.durations_us = &duration_us;
    wait.weights_us = (uint64_t[]){2 * duration_us};
    wait.thread_ids = (uint32_t[]){row->thread + 1};
    wait.stack_ids = (uint32_t[]){stack_id(maker, row)};
    result_writer_add(maker->writer, &wait.base, RESULT_ONCE);
}

static void write_tasks(struct maker *maker)
{
    for (int64_t start_us = 0; start_us * NS_PER_US < maker->truth.elapsed_ns;
         start_us += 2 * TASK_US) {
        Result__Tasks task = RESULT__TASKS__INIT;
        task.n_names = task.n_name_indexes = task.n_thread_ids = task.n_start_us_deltas =
            task.n_durations_us = 1;
        task.names = (char *[]){"even"};
        task.name_indexes = (uint32_t[]){0};
        task.thread_ids = (uint32_t[]){1};
        task.start_us_deltas = &start_us;
        task.durations_us = (uint64_t[]){TASK_US};
        result_writer_add(maker->writer, &task.base, RESULT_ONCE);
    }
}

static void keep(struct maker *maker, const struct synthetic_row *row)
{
    maker->truth.elapsed_ns =
        MAX(maker->truth.elapsed_ns, row->time_ns + row->duration_ns + NS_PER_US);
    if (maker->plan->keeps_rows)
        g_array_append_vals(maker->truth.rows, row, 1);
}

struct synthetic synthetic_write(int fd, const struct synthetic_plan *plan)
{
    struct maker maker = {plan,
                          result_writer_create(fd, 0),
                          g_rand_new_with_seed(plan->seed),
                          {g_array_new(FALSE, FALSE, sizeof(struct synthetic_stack)),
                           g_array_new(FALSE, FALSE, sizeof(struct synthetic_row))}};
    write_header(&maker);
    write_stacks(&maker);
    Result__Status status = RESULT__STATUS__INIT;
    for (size_t i = 0; i < plan->samples; i++) {
        struct synthetic_row row = draw_row(&maker, i);
        result_writer_sample(maker.writer, &(struct result_sample){1, row.thread + 1, row.cpu,
                                                                   stack_id(&maker, &row),
                                                                   row.time_ns, row.value_ns});
        keep(&maker, &row);
        if (plan->threading && i % SAMPLES_PER_WAIT == 0) {
            row = draw_row(&maker, i);
            write_wait(&maker, &row);
            keep(&maker, &row);
        }
        status.elapsed_ns = maker.truth.elapsed_ns;
        if (++status.samples % plan->frame_samples == 0) {
            result_writer_add(maker.writer, &status.base, RESULT_ONCE);
            result_writer_sync(maker.writer);
        }
    }
    if (plan->threading)
        write_tasks(&maker);
    status.state = RESULT__STATE__FINISHED;
    result_writer_finish(maker.writer, &status);
    result_writer_destroy(maker.writer);
    g_rand_free(maker.random);
    return maker.truth;
}

void synthetic_clear(struct synthetic *truth)
{
    g_array_unref(truth->stacks);
    g_array_unref(truth->rows);
}
