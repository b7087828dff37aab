// The CPU vendors' own event names, from libpfm, which is loaded on first use.
#pragma once

#include <glib.h>

#include <stdbool.h>

struct perf_event_attr;

// Whether libpfm can be loaded and has a table for this CPU.
bool vendor_knows_cpu(void);

// Sets the type and configuration of an event of this CPU. For another CPU's event it returns false
// and describes that CPU in `other_model`, which is otherwise NULL. The first call must come while
// the process has one thread.
bool vendor_encode(const char *name, struct perf_event_attr *attr, const char **other_model);

// Calls `visit` for each event of this CPU, named EVENT.UMASK. Any thread may call it.
void vendor_list(void (*visit)(const char *name, const char *description, void *context),
                 void *context);
