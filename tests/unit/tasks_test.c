#include "base/clock.h"
#include "check.h"
#include "record/tasks/ring.h"
#include "record/tasks/tracker.h"

static void note_span(void *text, const struct task_span *span)
{
    g_string_append_printf(text, "%s %u %u-%u;", span->name, span->tid, (unsigned)span->start_ns,
                           (unsigned)span->end_ns);
}

static void a_task_ends_with_its_thread_and_strangers_have_none(UNUSED_STATE)
{
    g_autoptr(GString) spans = g_string_new(NULL);
    struct task_tracker *tracker = task_tracker_create(note_span, spans);
    task_tracker_begin_thread(tracker, 7, 8);
    task_tracker_end_thread(tracker, 8, 50);
    const struct itt_event events[] = {
        {0, 10, 7, 8, ITT_TASK_BEGIN, 0, "outer"},
        {0, 20, 7, 8, ITT_TASK_BEGIN, 1, "inner"},
        {0, 30, 7, 8, ITT_TASK_END, 1},
        {0, 10, 7, 9, ITT_TASK_BEGIN, 0, "of no thread"},
        {0, 10, 6, 8, ITT_TASK_BEGIN, 0, "of another process"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        task_tracker_follow(tracker, &events[i]);
    task_tracker_sweep(tracker, 100);
    task_tracker_cut(tracker, 100);
    assert_string_equal(spans->str, "inner 8 20-30;outer 8 10-50;");
    assert_false(task_tracker_knows(tracker, 7, 8));
    task_tracker_destroy(tracker);
}

static void a_slot_that_is_never_filled_holds_the_ring_up_only_for_a_while(UNUSED_STATE)
{
    static struct itt_channel shared;
    shared.head = 2;
    shared.events[1] = (struct itt_event){.turn = 2, .time_ns = NS_PER_S, .tid = 5};
    struct itt_reader reader = {&shared};
    struct itt_event event;
    assert_false(itt_reader_take(&reader, NS_PER_S + NS_PER_MS, &event));
    assert_true(itt_reader_take(&reader, 3 * NS_PER_S, &event));
    assert_int_equal(event.tid, 5);
    assert_false(itt_reader_has_events(&reader));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_ends_with_its_thread_and_strangers_have_none),
        cmocka_unit_test(a_slot_that_is_never_filled_holds_the_ring_up_only_for_a_while),
    };
    return cmocka_run_group_tests_name("tasks", tests, NULL, NULL);
}
