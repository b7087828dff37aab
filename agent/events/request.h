// One event as people write it, turned into attributes that have not been tried yet.
//
//   cycles:u   Page_Faults   MEM_LOAD_RETIRED.L2_MISS:pp   skl::INST_RETIRED:ANY_P   r01c2
//   cpu/event=0xd1,umask=2/k   sched:sched_switch   instructions/period=100000/   branches:sa=5000
#pragma once

#include "events/machine.h"

struct request {
    struct plan_event event; // its period is 0 unless one was given
    unsigned pace;           // as in struct generic_event
    unsigned group;
    unsigned precision; // the most that is wanted
    bool user_only, kernel_only;
    bool occurs_in_kernel;
    bool is_clock;
    bool samples_loads;
};

void request_clear(struct request *request);

typedef struct request request_guard;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request_guard, request_clear)
#define AUTO_REQUEST g_auto(request_guard)

void plan_event_clear(struct plan_event *event);

// The events in one use of -e. Those between one pair of braces have the same number, above 0, in
// `groups`, a GArray of unsigned.
GStrv request_split(const char *text, GArray *groups);

// `request` starts empty.
struct error *request_parse(const struct machine *machine, const char *text,
                            struct request *request);
