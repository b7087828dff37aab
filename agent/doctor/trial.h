// A trial is a real, short recording by a child `hotline record`, kept in memory. So the doctor
// tries the very code that a user's recording runs, and a crash in it is a finding like any other.
#pragma once

#include "profile/profile.h"

// What the doctor's own workload calls, and how often.
#define TRIAL_FUNCTION "trial_call"
#define TRIAL_CALLS 1000
void trial_call(void);

struct trial {
    struct profile *profile; // NULL if it failed
    struct error *error;
    char *log;
};

// `options` ends with NULL. With a `pid` of 0 it records the doctor's workload.
struct trial *trial_run(const char *const *options, uint32_t pid);
void trial_destroy(struct trial *trial);

// The reply of a view, with no filter. NULL if the trial failed.
json_t *trial_view(const struct trial *trial, const char *name);

// The diagnosis with this code among a reply's, or NULL.
const json_t *reply_diagnosis(const json_t *reply, enum code code);

// Calls, computes and sleeps, for about a tenth of a second.
void trial_workload(void);
