// Decides whether SIGQUIT would do no more to a process than open its attach socket. It goes by
// /proc as it is now, since the records that told of a JVM may be older than an exec.
#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "host/files.h"
#include "runtimes/jvm.h"

static bool runs_code_of(pid_t pid, const char *library)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autoptr(FILE) maps = fopen(path, "re");
    g_autofree char *line = NULL;
    for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
        if (strstr(line, " r-xp ") && strstr(line, library))
            return true;
    }
    return false;
}

// The service thread starts only after the JVM has got ready to be attached to.
static bool has_hotspot_threads(pid_t pid)
{
    static const char *const names[] = {"VM Thread", "Signal Dispatch", "Service Thread"};
    unsigned lacking = (1U << G_N_ELEMENTS(names)) - 1;
    g_auto(GStrv) tids = host_list("/proc/%d/task", pid);
    for (char **tid = tids; *tid && lacking; tid++) {
        g_autofree char *name = host_read("/proc/%d/task/%s/comm", pid, *tid);
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            lacking &= ~((unsigned)(g_strcmp0(name, names[i]) == 0) << i);
    }
    return !lacking;
}

static bool would_catch_quit_now(pid_t pid)
{
    g_autofree char *status = host_read("/proc/%d/status", pid);
    const char *state = host_field(status, "State") ?: "T";
    return g_ascii_toupper(state[0]) != 'T' &&
           g_ascii_strtoull(host_field(status, "SigCgt") ?: "", NULL, 16) >> (SIGQUIT - 1) & 1;
}

struct jvm_failure jvm_check_signal(pid_t pid, const struct identity *identity)
{
    if (jvm_flag_is_on(pid, identity, "DisableAttachMechanism"))
        return (struct jvm_failure){JVM_REFUSED, "its attach mechanism is switched off"};
    if (!runs_code_of(pid, "/libjvm.so") || !has_hotspot_threads(pid) || !would_catch_quit_now(pid))
        return (struct jvm_failure){JVM_NOT_READY,
                                    "it is not a running HotSpot JVM that takes signals"};
    // That is the launcher's library. A program that embeds a JVM may have taken SIGQUIT back.
    if (!runs_code_of(pid, "/libjli.so"))
        return (struct jvm_failure){JVM_NOT_READY, "a JVM within another program is asked only if "
                                                   "it has -XX:+StartAttachListener"};
    return (struct jvm_failure){0};
}
