// Address ranges that may nest, in a GArray that is sorted once so that finding the innermost one
// around an address is a binary search.
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t enclosing; // one more than the index of the range that holds `start`; 0 for none
};

GArray *ranges_new(void);

// An empty range is ignored.
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint32_t value);

// Of two equal ranges, the one added later is the inner one.
void ranges_sort(GArray *ranges);

// NULL if no range holds the address.
const struct range *ranges_find(const GArray *ranges, uint64_t address);

// Narrows `gap`, which holds an address that no range does, until it overlaps none.
void ranges_narrow_gap(const GArray *ranges, uint64_t address, struct range *gap);

// The range before it with the same bounds, or NULL. A search finds the last of such twins.
const struct range *ranges_previous_twin(const GArray *ranges, const struct range *range);
