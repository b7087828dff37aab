// What views have in common when they build a reply.
#pragma once

#include "profile/groups.h"
#include "views/views.h"

// To six decimals.
json_t *json_decimal(double number);
json_t *json_whole(uint64_t count);
// ISO 8601 in UTC; null for 0.
json_t *json_date(int64_t unix_ns);
// Rounded to the microsecond.
json_t *json_seconds(uint64_t ns);
// 0 when the whole is 0.
json_t *json_share(uint64_t part, uint64_t whole);
// Seconds or a count, as the selection measures.
json_t *json_value(const struct selection *selection, uint64_t value);
// Half the width of the 95% interval of a value made of `samples`; null for waits, which are timed.
json_t *json_margin(const struct selection *selection, uint64_t value, uint64_t samples);

// Sets `function`, `function_full`, `module`, `file` and `kind`.
void reply_set_function(json_t *row, const struct profile *profile, uint32_t function);
// Sets `pid`, `tid`, `name` and `process`.
void reply_set_thread(json_t *row, const struct profile *profile, uint32_t thread);
// Sets `start_s` and `end_s`.
void reply_set_life(json_t *row, const struct profile *profile, uint32_t thread);
// Sets `self`, `self_s`, `self_share`, `samples` and `margin`, and the same for the total.
void reply_set_figures(json_t *row, struct selection *selection, const struct tally_row *tally);
// Sets `idle_s` to `overhead_s`, and `wait_s`.
void reply_set_classes(json_t *row, const struct sum *sum);
// Only the time of the profile's time event is divided into classes.
bool reply_has_classes(const struct selection *selection);
extern const char *const time_class_fields[TIME_CLASS_COUNT];

// [{time_s, text}]
json_t *reply_marks(const struct profile *profile);

// The stack as [{function, module, file, line, kind, inlined}], the leaf first.
json_t *reply_stack(const struct selection *selection, uint32_t stack);

struct page {
    size_t first;
    size_t end;
};

// The rows that `offset` and `limit` ask for. Sets the reply's `row_count` and `offset`.
struct page reply_page(json_t *reply, const struct query *query, size_t count,
                       size_t default_limit);

// A row's place in a list: texts from A to Z, then numbers and then ties from the largest down.
struct ranked {
    const char *text; // may be NULL
    double number;
    uint64_t tie;
    size_t index;
};

void reply_rank(struct ranked *rows, size_t count, bool reverse);

// struct ranked for the selection's threads, the busiest first, given its sums by thread. Idle ones
// are among them, unless a filter on code or tasks is what left them nothing.
GArray *reply_rank_threads(const struct selection *selection, struct groups *sums);

// `sort` as a field's name, or NULL; and the error for one that the view does not have.
char *reply_sort_field(const struct query *query);
struct error *reply_bad_sort(const struct query *query, const char *choices);

// Fills `order`, which has room for each row: by `sort`, or else as they are.
struct error *reply_rank_rows(const struct query *query, const json_t *rows, struct ranked *order);

// Sorts the rows by `sort`, or leaves their order, and sets the page of them as the reply's `rows`.
struct error *reply_set_rows(json_t *reply, const struct query *query, const json_t *rows,
                             size_t default_limit);

// Adds a diagnosis that the recorder stored, unless the list has it.
void diagnoses_add_stored(GPtrArray *diagnoses, const Result__Diagnosis *stored);
