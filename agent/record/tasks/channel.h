// The recorder's end of library/itt_channel.h.
#pragma once

#include "record/launch.h"
#include "record/tasks/library/itt_channel.h"

struct tasks_channel;

// If the command's own executable is instrumented, gives it the collector library and this
// channel. Otherwise NULL.
struct tasks_channel *tasks_channel_offer(struct launch_settings *settings);
void tasks_channel_destroy(struct tasks_channel *channel); // accepts NULL

// After the fork. A thread then passes the program's pauses and resumes to the control socket of
// the recording with this uuid, which must outlive the channel.
void tasks_channel_listen(struct tasks_channel *channel, const char *uuid);

// The next event, unless there is none or it is later than `until_ns`. The name ends in a NUL.
bool tasks_channel_take(struct tasks_channel *channel, uint64_t until_ns, struct itt_event *event);
bool tasks_channel_has_events(const struct tasks_channel *channel);

// Events that found the ring full.
uint64_t tasks_channel_lost(const struct tasks_channel *channel);
