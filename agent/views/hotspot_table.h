// The figures of every hotspot under every event, and their order. Only a page of them becomes
// JSON.
#pragma once

#include "views/reply.h"

struct calls {
    uint64_t count;
    bool known;
    uint64_t start_ns, end_ns; // of the counting
};

struct hotspot_table {
    struct selection *selection;
    enum group_by group_by;
    struct groups **by_event; // NULL for an event that is not shown
    struct groups *shown;
    struct calls *calls; // by function, or NULL
};

// A function or line that only another event, or a count of calls, knows of still gets its row.
struct hotspot_table hotspot_table_of(struct selection *selection, enum group_by group_by);
void hotspot_table_clear(struct hotspot_table *table);

// The rows of `shown` that the query wants, in its order.
struct error *hotspot_table_rank(const struct hotspot_table *table, struct ranked **order,
                                 size_t *count);

const struct profile_function *hotspot_function(const struct hotspot_table *table,
                                                const struct tally_row *row);

// The row's name, less any number that follows it.
const char *hotspot_name(const struct hotspot_table *table, const struct tally_row *row);

// The same row under another event.
const struct tally_row *hotspot_in_event(const struct hotspot_table *table, size_t event,
                                         const struct tally_row *row);

// The same row in time, which may be another event's; NULL if none measures it.
const struct tally_row *hotspot_time(const struct hotspot_table *table,
                                     const struct tally_row *row);
