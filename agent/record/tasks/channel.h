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

// For ring.h to read. It lives as long as the channel.
struct itt_channel *tasks_channel_memory(const struct tasks_channel *channel);
