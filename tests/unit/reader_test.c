// Results that are cut, damaged, growing, hostile or many.
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "check.h"
#include "result/file.h"
#include "synthetic.h"
#include "views/views.h"

#define SAMPLES 400
#define FRAME_SAMPLES 50

static const struct synthetic_plan small = {3, SAMPLES, 6, 2, FRAME_SAMPLES};

static char *path_of(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

static int made_file(const struct synthetic_plan *plan)
{
    int fd = memfd_create("result", 0);
    struct synthetic truth = synthetic_write(dup(fd), plan);
    synthetic_clear(&truth);
    return fd;
}

static GByteArray *made_bytes(void)
{
    AUTO_FD int fd = made_file(&small);
    g_autofree char *path = path_of(fd);
    char *data = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &data, &size, NULL));
    return g_byte_array_new_take((uint8_t *)data, size);
}

static struct error *open_bytes(const void *data, size_t size, struct profile **profile)
{
    AUTO_FD int fd = memfd_create("result", 0);
    assert_int_equal(write(fd, data, size), size);
    g_autofree char *path = path_of(fd);
    return profile_open(path, profile);
}

static uint64_t samples_in(const struct profile *profile)
{
    return profile->events.at[profile->time_event].samples->total.samples;
}

static json_t *hotspots_of(struct profile *profile, const struct query *query)
{
    const struct view *view = NULL;
    json_t *reply = NULL;
    assert_ok(view_find("hotspots", &view));
    assert_ok(view_run(view, profile, query, &reply));
    return reply;
}

static void drop_field(json_t *reply, const char *field)
{
    for (size_t i = 0; i < json_array_size(json_object_get(reply, "rows")); i++)
        json_object_del(json_array_get(json_object_get(reply, "rows"), i), field);
}

// Utilisation is estimated over a window that depends on all that was loaded, and ids on its order.
static void assert_same_rows(json_t *one, json_t *other)
{
    const char *const varying[] = {"id", "idle_s", "poor_s", "ok_s", "ideal_s", "over_s"};
    for (size_t i = 0; i < G_N_ELEMENTS(varying); i++) {
        drop_field(one, varying[i]);
        drop_field(other, varying[i]);
    }
    assert_true(json_array_size(json_object_get(one, "rows")));
    assert_true(json_equal(json_object_get(one, "rows"), json_object_get(other, "rows")));
}

static bool says(struct profile *profile, const char *code)
{
    g_autoptr(json_t) reply = hotspots_of(profile, &QUERY_DEFAULTS);
    const json_t *diagnostics = json_object_get(reply, "diagnostics");
    for (size_t i = 0; i < json_array_size(diagnostics); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(diagnostics, i), "code")),
                   code) == 0)
            return true;
    return false;
}

static void every_prefix_opens_with_its_whole_frames(UNUSED_STATE)
{
    g_autoptr(GByteArray) bytes = made_bytes();
    uint64_t before = 0;
    for (size_t size = 0; size <= bytes->len; size++) {
        AUTO_PROFILE profile = NULL;
        assert_ok(open_bytes(bytes->data, size, &profile));
        assert_in_range(samples_in(profile), before, before + FRAME_SAMPLES);
        assert_int_equal(says(profile, "interrupted"), size < bytes->len);
        assert_int_equal(profile->damaged_frames, 0);
        before = samples_in(profile);
    }
    assert_int_equal(before, SAMPLES);
}

static void a_flipped_byte_costs_one_frame_and_is_reported(UNUSED_STATE)
{
    g_autoptr(GByteArray) bytes = made_bytes();
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t at = 0; at < bytes->len; at++) {
        uint8_t flip = g_rand_int_range(random, 1, 256);
        bytes->data[at] ^= flip;
        AUTO_PROFILE profile = NULL;
        assert_ok(open_bytes(bytes->data, bytes->len, &profile));
        assert_in_range(samples_in(profile), SAMPLES - FRAME_SAMPLES, SAMPLES);
        // A frame's header has bits that mean nothing, and a longer last frame looks like a cut
        // one.
        if (samples_in(profile) < SAMPLES)
            assert_true(says(profile, "result-damaged"));
        else if (profile->state != PROFILE_FINISHED)
            assert_true(says(profile, "interrupted"));
        bytes->data[at] ^= flip;
    }
}

static void a_growing_file_ends_up_as_if_read_at_once(UNUSED_STATE)
{
    g_autoptr(GByteArray) bytes = made_bytes();
    g_autofree char *folder = g_dir_make_tmp("hotline-XXXXXX", NULL);
    g_autofree char *path = result_path(folder, "r");
    AUTO_FD int fd = -1;
    AUTO_PROFILE live = NULL;
    assert_ok(result_create(path, &fd));
    assert_ok(profile_open(path, &live));
    for (size_t at = 0; at < bytes->len; at += 37) {
        assert_int_equal(live->state, PROFILE_RECORDING);
        assert_true(write(fd, bytes->data + at, MIN(37, bytes->len - at)) > 0);
        assert_ok(profile_update(live));
        assert_false(says(live, "result-damaged"));
    }
    AUTO_PROFILE at_once = NULL;
    assert_ok(profile_open(path, &at_once));
    g_autoptr(json_t) followed = hotspots_of(live, &QUERY_DEFAULTS);
    g_autoptr(json_t) whole = hotspots_of(at_once, &QUERY_DEFAULTS);
    assert_int_equal(live->state, PROFILE_FINISHED);
    assert_true(json_equal(followed, whole));

    // What was read is not read again.
    assert_int_equal(pwrite(fd, "spoilt", 6, 0), 6);
    assert_ok(profile_update(live));
    assert_int_equal(samples_in(live), SAMPLES);
    assert_int_equal(live->damaged_frames, 0);
    assert_int_equal(unlink(path) | rmdir(folder), 0);
}

static void several_results_are_one_on_the_wall_clock(UNUSED_STATE)
{
    struct synthetic_plan later = small;
    later.seed++;
    later.started_later_s = 60;
    later.samples = SAMPLES / 2;
    AUTO_FD int first = made_file(&small);
    AUTO_FD int second = made_file(&later);
    g_autofree char *first_path = path_of(first);
    g_autofree char *second_path = path_of(second);
    AUTO_PROFILE both = NULL;
    AUTO_PROFILE alone = NULL;
    assert_ok(profile_open_within("both", (const char *[]){first_path, second_path}, 2, 0, &both));
    assert_ok(profile_open(second_path, &alone));
    assert_int_equal(samples_in(both), SAMPLES + SAMPLES / 2);
    assert_int_equal(both->threads.count, alone->threads.count);
    assert_int_equal(both->elapsed_ns, 60 * NS_PER_S + alone->elapsed_ns);

    struct query query = QUERY_DEFAULTS;
    query.sort = "name";
    query.since_unix_s = SYNTHETIC_STARTED_UNIX_S + 30;
    g_autoptr(json_t) part = hotspots_of(both, &query);
    g_autoptr(json_t) whole = hotspots_of(alone, &query);
    assert_same_rows(part, whole);
    query.since_unix_s = 0;
    g_autoptr(json_t) merged = hotspots_of(both, &query);
    assert_in_range(json_integer_value(json_object_get(merged, "row_count")), 1, small.functions);
}

static void append_frame(GByteArray *file, const void *packed, size_t size)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    g_autofree uint8_t *frame = g_malloc(ZSTD_compressBound(size));
    g_byte_array_append(file, frame,
                        ZSTD_compress2(context, frame, ZSTD_compressBound(size), packed, size));
    ZSTD_freeCCtx(context);
}

static struct error *open_chunk(const Result__Chunk *chunk, unsigned copies)
{
    g_autofree uint8_t *packed = g_malloc(result__chunk__get_packed_size(chunk));
    g_autoptr(GByteArray) frame = g_byte_array_new();
    g_autoptr(GByteArray) file = g_byte_array_new();
    append_frame(frame, packed, result__chunk__pack(chunk, packed));
    while (copies--)
        g_byte_array_append(file, frame->data, frame->len);
    AUTO_PROFILE profile = NULL;
    return open_bytes(file->data, file->len, &profile);
}

static void what_is_no_result_is_refused_by_name(UNUSED_STATE)
{
    AUTO_PROFILE profile = NULL;
    assert_refused(open_bytes("PERFILE2 and so on", 18, &profile), CODE_BAD_INPUT,
                   "not a Hotline result");
    g_autoptr(GByteArray) compressed = g_byte_array_new();
    append_frame(compressed, "main;work 12\n", 13);
    assert_refused(open_bytes(compressed->data, compressed->len, &profile), CODE_BAD_INPUT,
                   "not a Hotline result");
    assert_refused(profile_open("/", &profile), CODE_BAD_INPUT, "not a regular file");
    Result__Chunk chunk = RESULT__CHUNK__INIT;
    chunk.format_version = RESULT_FORMAT_VERSION + 1;
    assert_refused(open_chunk(&chunk, 1), CODE_RESULT_TOO_NEW, "format version");
}

static void a_small_file_cannot_claim_much(UNUSED_STATE)
{
    Result__Chunk chunk = RESULT__CHUNK__INIT;
    chunk.format_version = RESULT_FORMAT_VERSION;
    Result__Stacks stacks = RESULT__STACKS__INIT;
    stacks.n_id_deltas = 1;
    stacks.id_deltas = (int64_t[]){INT32_MAX};
    chunk.n_stacks = 1;
    chunk.stacks = (Result__Stacks *[]){&stacks};
    assert_refused(open_chunk(&chunk, 1), CODE_TOO_LARGE, "claims more");

    Result__Status status = RESULT__STATUS__INIT;
    g_autofree char *padding = g_strnfill(8 << 20, 'x');
    status.stop_reason = padding;
    chunk.n_stacks = 0;
    chunk.n_statuses = 1;
    chunk.statuses = (Result__Status *[]){&status};
    assert_refused(open_chunk(&chunk, 100), CODE_TOO_LARGE, "expands to over");

    AUTO_FD int fd = made_file(&small);
    g_autofree char *path = path_of(fd);
    AUTO_PROFILE profile = NULL;
    assert_refused(profile_open_within("r", (const char *[]){path}, 1, 4000, &profile),
                   CODE_TOO_LARGE, "of memory");
}

static void a_list_row_says_what_a_full_load_does(UNUSED_STATE)
{
    struct synthetic_plan plan = {1, 30000, 20, 2, 1000};
    AUTO_FD int fd = made_file(&plan);
    g_autofree char *path = path_of(fd);
    for (off_t size = lseek(fd, 0, SEEK_END); size > 0; size -= size / 2 + 1) {
        assert_int_equal(ftruncate(fd, size), 0);
        AUTO_PROFILE profile = NULL;
        assert_ok(profile_open(path, &profile));
        g_autoptr(json_t) row = views_list_row(path);
        assert_string_equal(json_string_value(json_object_get(row, "state")),
                            profile_state_names[profile->state]);
        assert_int_equal(json_integer_value(json_object_get(row, "samples")), samples_in(profile));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prefix_opens_with_its_whole_frames),
        cmocka_unit_test(a_flipped_byte_costs_one_frame_and_is_reported),
        cmocka_unit_test(a_growing_file_ends_up_as_if_read_at_once),
        cmocka_unit_test(several_results_are_one_on_the_wall_clock),
        cmocka_unit_test(what_is_no_result_is_refused_by_name),
        cmocka_unit_test(a_small_file_cannot_claim_much),
        cmocka_unit_test(a_list_row_says_what_a_full_load_does),
    };
    return cmocka_run_group_tests_name("reader", tests, NULL, NULL);
}
