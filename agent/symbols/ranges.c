#include "symbols/ranges.h"

#include <stdbool.h>

GArray *ranges_new(void)
{
    return g_array_new(false, false, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint32_t value)
{
    struct range range = {.start = start, .end = end, .value = value};
    if (start < end)
        g_array_append_val(ranges, range);
}

static int outer_first(const void *a, const void *b)
{
    const struct range *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

// Goes outwards from the range numbered `number`, counting from 1, to one that reaches `address`.
static uint32_t reaching(const GArray *ranges, uint32_t number, uint64_t address)
{
    const struct range *all = (const struct range *)ranges->data;
    while (number && all[number - 1].end <= address)
        number = all[number - 1].enclosing;
    return number;
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, outer_first);
    for (uint32_t i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->enclosing = reaching(ranges, i, range->start);
    }
}

static uint32_t count_started(const GArray *ranges, uint64_t address)
{
    uint32_t low = 0, high = ranges->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (g_array_index(ranges, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    uint32_t number = reaching(ranges, count_started(ranges, address), address);
    return number ? &g_array_index(ranges, struct range, number - 1) : NULL;
}

void ranges_narrow_gap(const GArray *ranges, uint64_t address, struct range *gap)
{
    const struct range *all = (const struct range *)ranges->data;
    uint32_t started = count_started(ranges, address);
    if (started < ranges->len)
        gap->end = MIN(gap->end, all[started].start);
    for (uint32_t number = started; number; number = all[number - 1].enclosing)
        gap->start = MAX(gap->start, all[number - 1].end);
}

const struct range *ranges_previous_twin(const GArray *ranges, const struct range *range)
{
    bool has_twin = range > (const struct range *)ranges->data && range[-1].start == range->start &&
                    range[-1].end == range->end;
    return has_twin ? range - 1 : NULL;
}
