#include "profile/utilisation.h"

#include <math.h>

#include "base/clock.h"
#include "profile/threading_runtimes.h"

#define POOR_UP_TO 0.5
#define OK_UP_TO 0.85
#define IDEAL_UP_TO 1.15
#define MOST_THREADS 4096U
#define BLOCK_ROWS 32768
// The window follows the mean weight of a sample. While a result grows it does so only once that
// has moved by this factor.
#define WINDOW_DRIFT 1.2

const char *const time_class_names[] = {"idle", "poor", "ok",       "ideal",
                                        "over", "spin", "overhead", "wait"};

// From this moment on, so many threads wanted a CPU; 0 if they did not have to queue for one.
struct demand {
    uint64_t start_ns;
    unsigned threads;
};

// The histogram of BLOCK_ROWS rows, so that a range of time need not visit each.
struct block {
    uint64_t first_ns, last_ns;
    GArray *wall_ns;
};

struct utilisation {
    uint64_t symbols_generation;
    uint64_t window_us;
    unsigned cpu_limit;
    bool was_growing;
    TABLE(uint8_t) roles;    // by slot
    TABLE(uint16_t) threads; // by row: those working, or in the class Over, those wanting to
    TABLE(struct demand) demands;
    TABLE(struct block) blocks;
};

static void drop_blocks(struct utilisation *state, size_t kept)
{
    for (size_t i = kept; i < state->blocks.count; i++)
        g_array_unref(state->blocks.at[i].wall_ns);
    TABLE_RESIZE(state->blocks, MIN(kept, state->blocks.count));
}

void utilisation_destroy(struct utilisation *utilisation)
{
    if (!utilisation)
        return;
    drop_blocks(utilisation, 0);
    TABLE_FREE(utilisation->roles);
    TABLE_FREE(utilisation->threads);
    TABLE_FREE(utilisation->demands);
    TABLE_FREE(utilisation->blocks);
    g_free(utilisation);
}

static struct series *time_series(const struct profile *profile)
{
    return profile->events.at[profile->time_event].samples;
}

unsigned utilisation_cpu_limit(const struct profile *profile)
{
    double usable = profile->recording->usable_cpus;
    if (!(usable > 0))
        usable = MAX(profile->recording->platform->logical_cpus, time_series(profile)->cpu_count);
    return (unsigned)CLAMP(ceil(usable), 1, MOST_THREADS);
}

static enum time_class class_of(unsigned threads, unsigned limit)
{
    if (threads == 0)
        return TIME_IDLE;
    if (threads <= POOR_UP_TO * limit)
        return TIME_POOR;
    if (threads <= OK_UP_TO * limit)
        return TIME_OK;
    return threads <= IDEAL_UP_TO * limit ? TIME_IDEAL : TIME_OVER;
}

enum time_class utilisation_class(const struct profile *profile, unsigned threads)
{
    return class_of(threads, utilisation_cpu_limit(profile));
}

// True if a stack that was known has changed its role.
static bool update_roles(struct profile *profile, const struct series *series)
{
    struct utilisation *state = profile->utilisation;
    size_t known = state->roles.count;
    size_t first = state->symbols_generation == profile->symbols_generation ? known : 0;
    state->symbols_generation = profile->symbols_generation;
    TABLE_RESIZE(state->roles, series->stacks.count);
    AUTO_RUNTIME_INDEX index = runtime_index_create(profile);
    bool changed = false;
    for (size_t slot = first; slot < series->stacks.count; slot++) {
        enum runtime_role role = runtime_role_of_stack(index, series->stacks.at[slot]);
        changed |= slot < known && role != state->roles.at[slot];
        state->roles.at[slot] = role;
    }
    return changed;
}

struct load {
    double running_us, runnable_us;
    double busiest_us, most_runnable_us; // of any one thread
};

static struct load load_of(const Result__ThreadTimes *times)
{
    struct load load = {0};
    for (size_t i = 0; i < times->n_thread_ids; i++) {
        double running_us = (double)times->running_us[i],
               runnable_us = (double)times->runnable_us[i];
        load.running_us += running_us;
        load.runnable_us += runnable_us;
        load.busiest_us = MAX(load.busiest_us, running_us + runnable_us);
        load.most_runnable_us = MAX(load.most_runnable_us, runnable_us);
    }
    return load;
}

// Measured over the time that the busiest thread wanted a CPU, so that a burst is not averaged
// away.
static unsigned demand_of(const Result__ThreadTimes *times)
{
    struct load load = load_of(times);
    if (load.runnable_us <= (IDEAL_UP_TO - 1) * load.running_us)
        return 0;
    return (unsigned)MIN(round((load.running_us + load.runnable_us) / load.busiest_us),
                         MOST_THREADS);
}

struct contention utilisation_contention(const struct profile *profile, uint64_t from_ns,
                                         uint64_t to_ns)
{
    const GPtrArray *all = profile_records(profile, &result__thread_times__descriptor);
    struct contention contention = {0};
    for (unsigned i = 0; i < all->len; i++) {
        const Result__ThreadTimes *times = all->pdata[i];
        if (times->start_ns < from_ns || times->end_ns > to_ns)
            continue;
        struct load load = load_of(times);
        // Only as much as would have fitted on the target's CPUs: the rest is its own queue.
        double room_us = load.busiest_us * profile->recording->usable_cpus - load.running_us;
        contention.lost_ns += CLAMP(room_us, 0, load.runnable_us) * NS_PER_US;
        contention.delayed_ns += load.most_runnable_us * NS_PER_US;
    }
    return contention;
}

// Gives the time from which the demands are new.
static uint64_t update_demands(struct profile *profile)
{
    struct utilisation *state = profile->utilisation;
    const GPtrArray *all = profile_records(profile, &result__thread_times__descriptor);
    uint64_t since_ns = UINT64_MAX;
    for (size_t i = state->demands.count; i < all->len; i++) {
        const Result__ThreadTimes *times = all->pdata[i];
        TABLE_APPEND(state->demands, {times->start_ns, demand_of(times)});
        since_ns = MIN(since_ns, times->start_ns);
    }
    return since_ns;
}

static uint64_t work_ns(const struct utilisation *state, const struct series *series, size_t row)
{
    return state->roles.at[series->slots.at[row]] == ROLE_WORK ? series_weight(series, row)->ns : 0;
}

// Running sums over the rows before `row`. They wrap, and their differences are still exact.
struct edge {
    size_t row;
    uint64_t work, moment;
};

static void advance(const struct utilisation *state, const struct series *series, struct edge *edge,
                    uint64_t until_us)
{
    for (; edge->row < series->count; edge->row++) {
        uint64_t time_us = series->times_ns.at[edge->row] / NS_PER_US;
        if (time_us >= until_us)
            break;
        uint64_t work = work_ns(state, series, edge->row);
        edge->work += work;
        edge->moment += work * time_us;
    }
}

struct window {
    struct edge left, middle, right;
};

// Each neighbour counts by how much its span overlaps the row's, which timer jitter hardly changes.
static unsigned busy_around(const struct utilisation *state, const struct series *series,
                            struct window *window, uint64_t time_us)
{
    uint64_t width_us = state->window_us;
    struct edge *left = &window->left, *middle = &window->middle, *right = &window->right;
    advance(state, series, left, MAX(time_us, width_us) - width_us);
    advance(state, series, middle, time_us);
    advance(state, series, right, time_us + width_us);
    uint64_t before =
        middle->moment - left->moment - (middle->work - left->work) * (time_us - width_us);
    uint64_t after =
        (right->work - middle->work) * (time_us + width_us) - (right->moment - middle->moment);
    double busy =
        (double)(int64_t)(before + after) / ((double)width_us * (double)width_us * NS_PER_US);
    return (unsigned)CLAMP(busy + 0.5, 1, state->cpu_limit);
}

static size_t first_row_at(const struct series *series, size_t end, uint64_t time_ns)
{
    while (end > 0 && series->times_ns.at[end - 1] >= time_ns)
        end--;
    return end;
}

static void classify_from(struct utilisation *state, struct series *series, size_t first)
{
    uint64_t width_ns = state->window_us * NS_PER_US;
    struct edge start = {
        first_row_at(series, first, MAX(series->times_ns.at[first], width_ns) - width_ns)};
    struct window window = {start, start, start};
    size_t next_demand = 0;
    for (size_t row = first; row < series->count; row++) {
        enum runtime_role role = state->roles.at[series->slots.at[row]];
        if (role != ROLE_WORK) {
            series->classes.at[row] = role == ROLE_SPIN ? TIME_SPIN : TIME_OVERHEAD;
            state->threads.at[row] = 0;
            continue;
        }
        uint64_t time_ns = series->times_ns.at[row];
        while (next_demand < state->demands.count &&
               state->demands.at[next_demand].start_ns <= time_ns)
            next_demand++;
        unsigned threads = busy_around(state, series, &window, time_ns / NS_PER_US);
        unsigned wanting = next_demand ? state->demands.at[next_demand - 1].threads : 0;
        if (class_of(threads, state->cpu_limit) == TIME_IDEAL &&
            class_of(wanting, state->cpu_limit) == TIME_OVER)
            threads = wanting;
        series->classes.at[row] = class_of(threads, state->cpu_limit);
        state->threads.at[row] = threads;
    }
}

unsigned utilisation_busy_cpus(const struct profile *profile, size_t row)
{
    return MIN(profile->utilisation->threads.at[row], profile->utilisation->cpu_limit);
}

static void add_to_bin(GArray *wall_ns, unsigned bin, double ns)
{
    if (bin >= wall_ns->len)
        g_array_set_size(wall_ns, bin + 1);
    g_array_index(wall_ns, double, bin) += ns;
}

static void add_row(const struct profile *profile, size_t row, GArray *wall_ns)
{
    unsigned busy = utilisation_busy_cpus(profile, row);
    if (busy)
        add_to_bin(wall_ns, profile->utilisation->threads.at[row],
                   (double)series_weight(time_series(profile), row)->ns / busy);
}

static void update_blocks(struct profile *profile, const struct series *series,
                          size_t first_changed)
{
    struct utilisation *state = profile->utilisation;
    drop_blocks(state, first_changed / BLOCK_ROWS);
    for (size_t row = state->blocks.count * BLOCK_ROWS; row + BLOCK_ROWS <= series->count;) {
        struct block block = {UINT64_MAX, 0, g_array_new(FALSE, TRUE, sizeof(double))};
        for (size_t end = row + BLOCK_ROWS; row < end; row++) {
            block.first_ns = MIN(block.first_ns, series->times_ns.at[row]);
            block.last_ns = MAX(block.last_ns, series->times_ns.at[row]);
            add_row(profile, row, block.wall_ns);
        }
        TABLE_APPEND(state->blocks, block);
    }
}

// True if all rows must be classified again.
static bool update_scale(struct profile *profile, const struct series *series)
{
    struct utilisation *state = profile->utilisation;
    double mean_us = (double)series->total.ns / (double)MAX(series->total.samples, 1) / NS_PER_US;
    uint64_t window_us = (uint64_t)MAX(round(mean_us), 1);
    double drift = (double)window_us / (double)MAX(state->window_us, 1);
    unsigned limit = utilisation_cpu_limit(profile);
    bool is_growing = profile->state == PROFILE_RECORDING || profile->state == PROFILE_PAUSED;
    bool has_just_ended = state->was_growing && !is_growing;
    state->was_growing = is_growing;
    bool is_near = is_growing ? drift < WINDOW_DRIFT && drift > 1 / WINDOW_DRIFT
                              : window_us == state->window_us;
    // Done afresh at the end, a result that was followed is the same as one read at once.
    if (limit == state->cpu_limit && is_near && !has_just_ended)
        return false;
    state->window_us = window_us;
    state->cpu_limit = limit;
    return true;
}

size_t utilisation_update(struct profile *profile)
{
    struct series *series = time_series(profile);
    if (!profile->time_event || series->count == 0)
        return 0;
    if (!profile->utilisation)
        profile->utilisation = g_new0(struct utilisation, 1);
    struct utilisation *state = profile->utilisation;
    bool roles_changed = update_roles(profile, series);
    size_t first = update_scale(profile, series) || roles_changed ? 0 : state->threads.count;
    uint64_t since_ns = update_demands(profile);
    if (first < series->count) {
        uint64_t width_ns = state->window_us * NS_PER_US;
        since_ns = MIN(since_ns, MAX(series->times_ns.at[first], width_ns) - width_ns);
    }
    first = first_row_at(series, first, since_ns);
    TABLE_RESIZE(state->threads, series->count);
    if (first < series->count)
        classify_from(state, series, first);
    update_blocks(profile, series, first);
    return first;
}

uint64_t utilisation_span_ns(const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    to_ns = MIN(to_ns, profile->elapsed_ns);
    uint64_t span_ns = to_ns - MIN(from_ns, to_ns);
    const GPtrArray *pauses = profile_records(profile, &result__pause__descriptor);
    for (unsigned i = 0; i < pauses->len; i++) {
        const Result__Pause *pause = pauses->pdata[i];
        uint64_t end_ns = pause->end_ns ? MIN(pause->end_ns, to_ns) : to_ns;
        span_ns -= MIN(span_ns, end_ns - MIN(MAX(pause->start_ns, from_ns), end_ns));
    }
    return span_ns;
}

static void add_range(const struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                      GArray *wall_ns)
{
    const struct utilisation *state = profile->utilisation;
    const uint64_t *times_ns = time_series(profile)->times_ns.at;
    for (size_t first = 0; state && first < state->threads.count; first += BLOCK_ROWS) {
        const struct block *block =
            first / BLOCK_ROWS < state->blocks.count ? &state->blocks.at[first / BLOCK_ROWS] : NULL;
        if (block && block->first_ns >= from_ns && block->last_ns < to_ns) {
            for (unsigned bin = 0; bin < block->wall_ns->len; bin++)
                add_to_bin(wall_ns, bin, g_array_index(block->wall_ns, double, bin));
        } else if (!block || (block->first_ns < to_ns && block->last_ns >= from_ns)) {
            for (size_t row = first; row < MIN(first + BLOCK_ROWS, state->threads.count); row++)
                if (times_ns[row] >= from_ns && times_ns[row] < to_ns)
                    add_row(profile, row, wall_ns);
        }
    }
}

GArray *utilisation_histogram(const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    GArray *wall_ns = g_array_new(FALSE, TRUE, sizeof(double));
    if (!profile->time_event || profile->recording->lacks_time)
        return wall_ns;
    g_array_set_size(wall_ns, utilisation_cpu_limit(profile) + 1);
    add_range(profile, from_ns, to_ns, wall_ns);
    double span_ns = (double)utilisation_span_ns(profile, from_ns, to_ns), busy_ns = 0;
    for (unsigned bin = 1; bin < wall_ns->len; bin++)
        busy_ns += g_array_index(wall_ns, double, bin);
    // The bins are estimates, and together may come to a little more than there was.
    for (unsigned bin = 1; busy_ns > span_ns && bin < wall_ns->len; bin++)
        g_array_index(wall_ns, double, bin) *= span_ns / busy_ns;
    g_array_index(wall_ns, double, 0) = MAX(span_ns - busy_ns, 0);
    return wall_ns;
}
