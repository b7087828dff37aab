// The processes that belong to the target, and the CPU time that they have used.
//
// Membership follows the stream of records, so a reused pid is a stranger from its fork on. Times
// come from /proc, and only for the processes that have shown life since the last reading.
#pragma once

#include "capture/record.h"

struct members;

struct cpu_time {
    uint64_t user_ns, system_ns;
};

// With `everything`, any process joins as soon as a record tells of it.
struct members *members_create(bool everything);
void members_destroy(struct members *members);

// Its records count from `since_ns` on, and its CPU time from now.
void members_add(struct members *members, uint32_t pid, uint64_t since_ns);
// Once, after attaching, so that the time of children that are not recorded stays out.
void members_note_earlier_children(struct members *members);
// Those of them that have not been waited for, as a GArray of uint32_t. Some may be members.
const GArray *members_earlier_children(const struct members *members);
// How many of those have been waited for so far, with figures that were never a member's. When this
// rises, the growth in the members' figures for their children is not to be trusted.
unsigned members_count_reaped_strangers(struct members *members);
// For a member that cannot be sampled: it stays known, but neither its records nor its time count.
void members_refuse(struct members *members, uint32_t pid);
// Adds it unless it is known, and tells whether it did.
bool members_adopt(struct members *members, uint32_t pid, uint64_t since_ns);
void members_remove(struct members *members, uint32_t pid);
bool members_contain(const struct members *members, uint32_t pid);

// Whether the record is the target's. It follows forks.
bool members_admit(struct members *members, const struct capture_record *record);

// Those not known to have ended, as a GArray of uint32_t in rising order.
GArray *members_living(const struct members *members);

// Whether none is left. It looks in /proc only as far as the first one that lives.
bool members_have_ended(const struct members *members);

// The time used since the last call. It also notices which processes have ended. Call it when the
// stream has caught up.
struct cpu_time members_read_time(struct members *members, bool read_all);
