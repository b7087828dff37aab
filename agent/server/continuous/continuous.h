// Keeps a recorder running at a low rate on the machine, or on each chosen cgroup, and replaces it
// by a new one for each segment (segments.h). A recorder's memory thus cannot grow with the weeks,
// and each segment stands alone when those before it are deleted.
#pragma once

#include "diagnose/diagnosis.h"
#include "server/recorders.h"
#include "server/serve_options.h"

struct continuous;

// Fails if the first recorders cannot start. Later failures are printed and tried again.
struct error *continuous_start(const struct serve_options *options, const char *results_folder,
                               struct recorders *recorders, struct continuous **out);

// Begins no more segments. The present ones end with the other recorders.
void continuous_stop(struct continuous *continuous);
void continuous_destroy(struct continuous *continuous); // accepts NULL

// Adds why nothing is being recorded, for each target where that is so. Any thread may call it.
void continuous_diagnose(struct continuous *continuous, GPtrArray *diagnoses);
