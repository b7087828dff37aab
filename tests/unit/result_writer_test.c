#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "check.h"
#include "profile/selection.h"
#include "result/writer.h"

#define FRAMES 12
#define SAMPLES_PER_FRAME 1000
#define DEPTH 6

struct recorder {
    struct result_writer *writer;
    GRand *random;
    uint32_t last_location;
    uint64_t samples;
};

// A function is named after its depth, so that a stack shows whether it came back whole.
static uint32_t random_stack(struct recorder *recorder, int choices)
{
    struct result_writer *writer = recorder->writer;
    uint32_t module =
        result_writer_module(writer, RESULT__MODULE_KIND__NATIVE, "app", "/app", NULL, 0);
    uint32_t stack = STACK_ROOT_WHOLE;
    for (int depth = 0; depth < DEPTH; depth++) {
        bool is_rare = g_rand_int_range(recorder->random, 0, 20) == 0;
        int choice = is_rare ? g_rand_int_range(recorder->random, 0, choices) : 0;
        uint32_t location = result_writer_location(writer, module, choice * DEPTH + depth);
        if (location > recorder->last_location) {
            g_autofree char *name = g_strdup_printf("%d_%d", depth, choice);
            uint32_t function =
                result_writer_function(writer, &(struct result_function){module, name});
            result_writer_symbols(writer, location, &(struct result_line){function}, 1);
            recorder->last_location = location;
        }
        stack = result_writer_stack(writer, stack, location);
    }
    return stack;
}

static void write_header(struct result_writer *writer)
{
    Result__Event event = RESULT__EVENT__INIT;
    event.id = 1;
    event.name = "cpu-clock";
    event.sampled = event.measures_time = true;
    Result__Recording recording = RESULT__RECORDING__INIT;
    recording.events = (Result__Event *[]){&event};
    recording.n_events = 1;
    result_writer_add(writer, &recording.base, RESULT_TWICE);
    Result__Thread thread = RESULT__THREAD__INIT;
    thread.id = thread.pid = thread.tid = 1;
    result_writer_add(writer, &thread.base, RESULT_TWICE);
    result_writer_scale(writer, 1, 1, 1);
}

// Gives the code of the writer's failure, or CODE_COUNT.
static enum code record(int fd, uint64_t limit_bytes, int choices)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autoptr(result_writer_guard) writer = result_writer_create(dup(fd), limit_bytes);
    struct recorder recorder = {writer, random};
    write_header(writer);
    while (recorder.samples < FRAMES * SAMPLES_PER_FRAME) {
        struct result_sample sample = {.event_id = 1, .thread_id = 1, .period = NS_PER_MS};
        sample.stack_id = random_stack(&recorder, choices);
        sample.time_ns = recorder.samples * NS_PER_MS + g_rand_int_range(random, 0, 20000);
        result_writer_sample(writer, &sample);
        if (++recorder.samples % SAMPLES_PER_FRAME == 0)
            result_writer_flush(writer);
    }
    Result__Status status = RESULT__STATUS__INIT;
    status.state = RESULT__STATE__FINISHED;
    result_writer_finish(writer, &status);
    return result_writer_failure(writer) ? result_writer_failure(writer)->code : CODE_COUNT;
}

static struct profile *open_profile(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct profile *profile = NULL;
    assert_ok(profile_open(path, &profile));
    return profile;
}

static uint64_t count_intact_samples(struct profile *profile)
{
    struct query query = QUERY_DEFAULTS;
    AUTO_SELECTION selection = NULL;
    assert_ok(selection_create(profile, &query, 0, &selection));
    const GArray *sums = selection_sums(selection, BY_STACK);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    uint64_t count = 0;
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *stack = &g_array_index(sums, struct keyed_sum, i);
        selection_frames(selection, stack->key, frames);
        bool intact = frames->len == DEPTH;
        for (unsigned depth = 0; depth < frames->len; depth++) {
            uint32_t function = g_array_index(frames, struct frame, depth).function;
            intact &= *profile->functions.at[function].name == (char)('0' + depth);
        }
        count += intact ? stack->sum.samples : 0;
    }
    return count;
}

static uint64_t size_of(int fd)
{
    return lseek(fd, 0, SEEK_END);
}

static void every_sample_comes_back_and_costs_a_few_bytes(UNUSED_STATE)
{
    AUTO_FD int fd = memfd_create("result", MFD_CLOEXEC);
    assert_int_equal(record(fd, 0, 3), CODE_COUNT);
    AUTO_PROFILE profile = open_profile(fd);
    assert_int_equal(profile->state, PROFILE_FINISHED);
    assert_int_equal(count_intact_samples(profile), FRAMES * SAMPLES_PER_FRAME);
    assert_in_range(size_of(fd), 1, 3 * FRAMES * SAMPLES_PER_FRAME);
}

static void a_damaged_frame_costs_little_more_than_itself(UNUSED_STATE)
{
    AUTO_FD int fd = memfd_create("result", MFD_CLOEXEC);
    record(fd, 0, 40);
    size_t size = size_of(fd), frames = 0;
    uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    for (size_t start = 0, length; start < size; start += length, frames++) {
        length = ZSTD_findFrameCompressedSize(bytes + start, size - start);
        assert_false(ZSTD_isError(length));
        bytes[start + length / 2] ^= 0xff;
        AUTO_PROFILE profile = open_profile(fd);
        assert_in_range(count_intact_samples(profile), (FRAMES - 1.7) * SAMPLES_PER_FRAME,
                        FRAMES * SAMPLES_PER_FRAME);
        bytes[start + length / 2] ^= 0xff;
    }
    assert_true(frames > FRAMES);
    munmap(bytes, size);
}

static void assert_ended_by(int fd, const char *code)
{
    AUTO_PROFILE profile = open_profile(fd);
    assert_int_equal(profile->state, PROFILE_FINISHED);
    assert_int_equal(profile->damaged_bytes + profile->damaged_frames + profile->cut_bytes, 0);
    const GPtrArray *diagnoses = profile_records(profile, &result__diagnosis__descriptor);
    assert_int_equal(diagnoses->len, 1);
    assert_string_equal(((Result__Diagnosis *)diagnoses->pdata[0])->code, code);
    assert_in_range(count_intact_samples(profile), SAMPLES_PER_FRAME,
                    FRAMES * SAMPLES_PER_FRAME - 1);
}

static void the_limit_is_nearly_reached_and_never_passed(UNUSED_STATE)
{
    for (uint64_t limit = 16000; limit < 30000; limit += 3571) {
        AUTO_FD int fd = memfd_create("result", MFD_CLOEXEC);
        assert_int_equal(record(fd, limit, 40), CODE_DATA_LIMIT);
        assert_in_range(size_of(fd), limit * 2 / 3, limit);
        assert_ended_by(fd, "data-limit");
    }
}

static void a_failed_write_leaves_whole_frames(UNUSED_STATE)
{
    AUTO_FD int fd = memfd_create("result", MFD_CLOEXEC);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, before.rlim_max});
    enum code code = record(fd, 0, 40);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(code, CODE_DISK_FULL);
    assert_ended_by(fd, "disk-full");
}

static void a_closed_pipe_is_a_failure_and_no_signal(UNUSED_STATE)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    close(ends[0]);
    assert_int_equal(record(ends[1], 0, 3), CODE_DISK_FULL);
    close(ends[1]);
}

static void nothing_new_writes_nothing(UNUSED_STATE)
{
    g_autoptr(result_writer_guard) writer = result_writer_create(memfd_create("result", 0), 0);
    write_header(writer);
    result_writer_sync(writer);
    uint64_t bytes = result_writer_bytes(writer);
    result_writer_sync(writer);
    assert_true(bytes > 0);
    assert_int_equal(result_writer_bytes(writer), bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_comes_back_and_costs_a_few_bytes),
        cmocka_unit_test(a_damaged_frame_costs_little_more_than_itself),
        cmocka_unit_test(the_limit_is_nearly_reached_and_never_passed),
        cmocka_unit_test(a_failed_write_leaves_whole_frames),
        cmocka_unit_test(a_closed_pipe_is_a_failure_and_no_signal),
        cmocka_unit_test(nothing_new_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
