#include "views/threads.h"

#include "base/clock.h"
#include "profile/groups.h"
#include "views/diagnoses.h"

#define DEFAULT_ROWS 100

// As the scheduler accounts them.
struct scheduled {
    bool known;
    double running_us;
    double runnable_us;
    double blocked_us;
    double switches;
};

// By thread. A record that crosses an end of the selected time counts in proportion.
static struct scheduled *add_up_scheduling(const struct selection *selection)
{
    const GPtrArray *records =
        profile_records(selection->profile, &result__thread_times__descriptor);
    struct scheduled *threads = g_new0(struct scheduled, selection->profile->threads.count);
    for (unsigned i = 0; i < records->len; i++) {
        const Result__ThreadTimes *times = records->pdata[i];
        uint64_t end_ns = MAX(times->end_ns, times->start_ns + 1);
        if (times->start_ns >= selection->to_ns || end_ns <= selection->from_ns)
            continue;
        double share =
            (double)(MIN(end_ns, selection->to_ns) - MAX(times->start_ns, selection->from_ns)) /
            (double)(end_ns - times->start_ns);
        for (size_t row = 0; row < times->n_thread_ids; row++) {
            struct scheduled *thread =
                &threads[selection->profile->threads.at[times->thread_ids[row]].latest];
            thread->known = true;
            thread->running_us += share * (double)times->running_us[row];
            thread->runnable_us += share * (double)times->runnable_us[row];
            thread->blocked_us += share * (double)times->blocked_us[row];
            thread->switches += share * (double)times->switches[row];
        }
    }
    return threads;
}

static struct groups *sums_by_thread(const struct selection *selection, enum metric metric,
                                     uint32_t event)
{
    AUTO_SELECTION other = selection_like(selection, metric, event);
    return groups_create(other, GROUP_BY_THREAD);
}

static json_t *json_microseconds(double us)
{
    return json_decimal(us * NS_PER_US / NS_PER_S);
}

static void set_scheduling(json_t *row, const struct scheduled *thread)
{
    json_object_set_new(row, "running_s",
                        thread->known ? json_microseconds(thread->running_us) : json_null());
    json_object_set_new(row, "runnable_s",
                        thread->known ? json_microseconds(thread->runnable_us) : json_null());
    json_object_set_new(row, "blocked_s",
                        thread->known ? json_microseconds(thread->blocked_us) : json_null());
    json_object_set_new(row, "switches",
                        thread->known ? json_whole((uint64_t)MIN(thread->switches + 0.5, 0x1p62))
                                      : json_null());
    if (thread->known)
        json_object_set_new(row, "wait_s",
                            json_microseconds(thread->runnable_us + thread->blocked_us));
}

static json_t *thread_rows(struct selection *selection, struct groups *shown, const GArray *order)
{
    const struct profile *profile = selection->profile;
    AUTO_GROUPS cpu = sums_by_thread(selection, METRIC_CPU, profile->time_event);
    AUTO_GROUPS waits = sums_by_thread(selection, METRIC_WAIT, 0);
    g_autofree struct scheduled *scheduled = add_up_scheduling(selection);
    // The scheduler's figures know nothing of functions or tasks.
    bool narrowed = selection_filters_rows(selection);
    json_t *rows = json_array();
    for (unsigned i = 0; i < order->len; i++) {
        size_t thread = g_array_index(order, struct ranked, i).index;
        const struct sum *sum = &groups_find(shown, thread)->self;
        const struct sum *on_cpu = &groups_find(cpu, thread)->self;
        json_t *row = json_object();
        reply_set_thread(row, profile, thread);
        reply_set_life(row, profile, thread);
        json_object_update_new(
            row,
            json_pack("{s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "value", json_value(selection, sum->value),
                      "share", json_share(sum->value, selection_total(selection)->value), "samples",
                      json_whole(sum->samples), "margin",
                      json_margin(selection, sum->value, sum->samples), "cpu_s",
                      profile->time_event ? json_seconds(on_cpu->value) : json_null(), "spin_s",
                      json_seconds(on_cpu->class_ns[TIME_SPIN]), "wait_s",
                      profile_has_waits(profile)
                          ? json_seconds(groups_find(waits, thread)->self.value)
                          : json_null()));
        set_scheduling(row, narrowed ? &(struct scheduled){0} : &scheduled[thread]);
        json_array_append_new(rows, row);
    }
    return rows;
}

struct error *threads_rank(struct selection *selection, GArray **order)
{
    AUTO_GROUPS shown = groups_create(selection, GROUP_BY_THREAD);
    g_autoptr(GArray) busiest = reply_rank_threads(selection, shown);
    *order = g_array_copy(busiest);
    if (!selection->query->sort && !selection->query->reverse)
        return NULL;
    g_autoptr(json_t) rows = thread_rows(selection, shown, busiest);
    struct ranked *ranks = (struct ranked *)(*order)->data;
    TRY(reply_rank_rows(selection->query, rows, ranks));
    for (unsigned i = 0; i < busiest->len; i++)
        ranks[i] = g_array_index(busiest, struct ranked, ranks[i].index);
    return NULL;
}

static struct error *run(struct selection *selection, json_t *reply, GPtrArray *diagnoses)
{
    if (selection->profile->recording->lacks_threads)
        diagnose_lack(selection->profile, "threads", diagnoses);
    AUTO_GROUPS shown = groups_create(selection, GROUP_BY_THREAD);
    g_autoptr(GArray) busiest = reply_rank_threads(selection, shown);
    g_autoptr(json_t) rows = thread_rows(selection, shown, busiest);
    return reply_set_rows(reply, selection->query, rows, DEFAULT_ROWS);
}

static const struct column columns[] = {
    {"pid", "PID", CELL_ID},
    {"tid", "TID", CELL_ID},
    {"name", "Thread"},
    {"cpu_s", "CPU", CELL_SECONDS},
    {"share", "Share", CELL_SHARE},
    {"wait_s", "Wait", CELL_SECONDS},
    {"switches", "Switches", CELL_COUNT},
    {"samples", "Samples", CELL_COUNT, true},
    {"spin_s", "Spin", CELL_SECONDS, true},
    {"running_s", "Running", CELL_SECONDS, true},
    {"runnable_s", "Runnable", CELL_SECONDS, true},
    {"blocked_s", "Blocked", CELL_SECONDS, true},
    {"process", "Process", CELL_TEXT, true},
    {0},
};

const struct view threads_view = {
    .name = "threads",
    .summary = "each thread's CPU time, wait time and context switches",
    .shows_no_code = true,
    .run = run,
    .columns = columns,
};
