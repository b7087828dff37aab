#include "base/clock.h"
#include "capture/drain.h"
#include "check.h"

#define RINGS 7
#define RECORDS_EACH 3000
#define LARGEST_RECORD_WORDS 40000

// Its records lie in the past and the near future, and each is filled with its own time.
struct scripted_ring {
    struct drain_ring ring;
    uint64_t times_ns[RECORDS_EACH];
    size_t taken;
};

struct arrivals {
    uint64_t last_ns;
    size_t count;
};

static size_t words_of(uint64_t time_ns)
{
    return time_ns % 997 == 0 ? LARGEST_RECORD_WORDS : 1 + time_ns % 50;
}

static void take(struct drain_ring *ring, uint64_t until_ns, struct drain_batch *batch)
{
    struct scripted_ring *script = (struct scripted_ring *)ring;
    for (; script->taken < RECORDS_EACH && script->times_ns[script->taken] <= until_ns;
         script->taken++) {
        uint64_t time_ns = script->times_ns[script->taken];
        uint64_t *words =
            drain_batch_add(batch, ring, 0, time_ns, words_of(time_ns) * sizeof(uint64_t));
        for (size_t i = 0; i < words_of(time_ns); i++)
            words[i] = time_ns;
    }
}

static void destroy(struct drain_ring *ring)
{
    g_free(ring);
}

static void receive(void *context, G_GNUC_UNUSED uint32_t cpu, const void *record, size_t size)
{
    struct arrivals *arrivals = context;
    const uint64_t *words = record;
    assert_true(words[0] >= arrivals->last_ns);
    assert_int_equal(size, words_of(words[0]) * sizeof(uint64_t));
    assert_int_equal(words[size / sizeof(uint64_t) - 1], words[0]);
    arrivals->last_ns = words[0];
    arrivals->count++;
}

static void records_of_all_rings_arrive_whole_and_in_order(UNUSED_STATE)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct arrivals arrivals = {0};
    struct drain *drain = drain_create(NS_PER_MS);
    g_assert_null(drain_start(drain));
    // Far enough ahead that no round passes a record's time before its ring is added.
    uint64_t start_ns = clock_now_ns() + 200 * NS_PER_MS;
    for (int i = 0; i < RINGS; i++) {
        struct scripted_ring *script = g_new0(struct scripted_ring, 1);
        script->ring = (struct drain_ring){take, destroy, {receive, &arrivals}};
        for (size_t j = 0; j < RECORDS_EACH; j++)
            script->times_ns[j] = (j ? script->times_ns[j - 1] : start_ns) +
                                  (uint64_t)g_rand_int_range(random, 0, 150000);
        drain_add_ring(drain, &script->ring);
    }
    while (arrivals.count < RINGS * RECORDS_EACH) {
        g_usleep((gulong)g_rand_int_range(random, 0, 30000));
        drain_catch_up(drain);
        assert_true(arrivals.last_ns <= clock_now_ns());
    }
    assert_int_equal(arrivals.count, RINGS * RECORDS_EACH);
    drain_destroy(drain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_all_rings_arrive_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
