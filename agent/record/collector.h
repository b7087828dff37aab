// Whatever a recording gathers beside its samples is a collector: a file, and a row in collector.c.
// Every hook is optional, and runs on the recorder's thread.
#pragma once

#include "record/recording.h"

struct collector_type {
    // The size of its state, which begins as zeros and is passed to every hook.
    size_t state_size;
    // Before anything starts: `options`, `plan` and `target` are set. NULL means always.
    bool (*wanted)(const struct recording *recording);
    // Before a command is forked, to give it a setting that it needs. Start no thread here.
    void (*prepare_launch)(void *state, struct recording *recording,
                           struct launch_settings *settings);
    // Once capture is ready, paused, and before any process is added. An error refuses the whole
    // recording; a collector that can do without adds a diagnosis instead.
    struct error *(*start)(void *state, struct recording *recording);
    // A process that was not forked by one already in the target: the launched one, before its
    // exec, and each one attached to, with its mappings loaded. Never called for --system.
    void (*add_process)(void *state, struct recording *recording, uint32_t pid);
    // Each of the target's records other than samples, after the pipeline has had it.
    void (*observe)(void *state, struct recording *recording, const struct capture_record *record);
    // A recording begins paused, so the first call resumes. A pause is followed by one flush.
    void (*set_paused)(void *state, struct recording *recording, bool paused);
    // About every 50 ms, also during a pause, when it must write nothing.
    void (*poll)(void *state, struct recording *recording);
    // Before each frame, with the stream caught up to about `now_ns`. `stop_reason` is set for the
    // last.
    void (*flush)(void *state, struct recording *recording, uint64_t now_ns);
    // After the drain has stopped, and also if `start` failed or never ran.
    void (*destroy)(void *state);
};

struct collector {
    const struct collector_type *type;
    void *state;
};

// The wanted ones, as struct collector. Freeing the array destroys them.
GPtrArray *collectors_create(const struct recording *recording);

// Calls a hook that returns nothing, on every collector that has it.
#define COLLECTORS_CALL(recording, hook, ...)                                       \
    for (unsigned each_ = 0; each_ < (recording)->collectors->len; each_++) {       \
        const struct collector *collector_ = (recording)->collectors->pdata[each_]; \
        if (collector_->type->hook)                                                 \
            collector_->type->hook(collector_->state, (recording), ##__VA_ARGS__);  \
    }
