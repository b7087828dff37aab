// Counts samples by stack, which is all that a sample can afford, and spreads the counts over
// locations now and then.
#pragma once

#include <glib.h>
#include <stdint.h>

struct heat;

struct heat *heat_create(void);
void heat_destroy(struct heat *heat);

// A stack's parent has a lower id.
void heat_add_stack(struct heat *heat, uint32_t stack_id, uint32_t parent_id, uint32_t location_id);
void heat_count(struct heat *heat, uint32_t stack_id, uint64_t samples);
uint64_t heat_samples(const struct heat *heat);

// Sets `self` and `total` in an array of struct naming_location. Recursion counts at each level.
void heat_spread(const struct heat *heat, GArray *locations);

// The sum of `self` for each module id.
uint64_t *heat_by_module(const GArray *locations, size_t module_count);
