// One process, as /proc shows it. It may end at any moment, so every reader can come back empty.
// Names and command lines are the process's own bytes, and may be anything.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Ids are GArrays of uint32_t, never NULL.
GArray *proc_all_pids(void);
GArray *proc_threads(uint32_t pid);

struct proc_stat {
    char name[64];
    char state; // 'R', 'S', 'D', 'Z'...
    bool kernel_thread;
    uint32_t parent_pid;
    uint32_t threads;
    uint32_t last_cpu;
    uint64_t started_ns; // on CLOCK_BOOTTIME; with the pid, it tells one process from another
    // Times move in steps of 10 ms. The children are those that have been waited for.
    uint64_t user_ns, system_ns, children_user_ns, children_system_ns;
    uint64_t minor_faults, major_faults, children_faults;
    uint64_t resident_bytes;
};

// For one thread, or with a `tid` of 0 for the whole process.
bool proc_read_stat(uint32_t pid, uint32_t tid, struct proc_stat *stat);
bool proc_parse_stat(const char *text, struct proc_stat *stat);

// The exact CPU time of a process's threads, living and dead.
bool proc_cpu_ns(uint32_t pid, uint64_t *ns);

struct proc_status {
    uint32_t pid;       // of the process, when a thread's id was given
    uint32_t inner_pid; // as the process sees itself
    uint32_t uid, effective_uid, saved_uid, gid, effective_gid, saved_gid;
    uint64_t capabilities; // the effective set
    bool seccomp;
    uint64_t voluntary_switches, involuntary_switches; // of that one thread
};

bool proc_read_status(uint32_t id, struct proc_status *status);

// The id that a thread has in its own pid namespace.
uint32_t proc_inner_tid(uint32_t tid);

struct proc_schedstat {
    uint64_t running_ns, runnable_ns, timeslices;
};

bool proc_read_schedstat(uint32_t pid, uint32_t tid, struct proc_schedstat *schedstat);

// NULL for a kernel thread, a zombie, or a process that is gone.
GStrv proc_command_line(uint32_t pid);

// The CPUs that any of its threads may run on (see host/cpus.h); empty if it is gone.
GArray *proc_affinity(uint32_t pid);

// How many CPUs it can keep busy, by affinity and cgroup quota.
double proc_usable_cpus(uint32_t pid);

// The user's name, or the number in digits.
char *proc_user_name(uint32_t uid);
