#include "record/loop.h"

#include <poll.h>

#include "base/clock.h"
#include "record/collector.h"
#include "record/control_server.h"
#include "record/intake.h"
#include "record/progress.h"
#include "record/signals.h"
#include "result/file.h"

#define POLL_NS (50 * NS_PER_MS)
#define POLLS_PER_TICK 5
// With the time that a sample takes to get its name, this keeps a kill's loss within a second.
#define TICKS_PER_FRAME 3
// A frame that does not fit is lost whole, so those near the data limit are kept small.
#define NEAR_LIMIT_BYTES 1000000

struct loop {
    struct recording *recording;
    uint64_t next_poll_ns, resume_at_ns;
    unsigned polls, ticks;
};

static bool frame_is_due(const struct loop *loop)
{
    const struct recording *recording = loop->recording;
    uint64_t room = recording->options->data_limit_bytes - result_writer_bytes(recording->writer);
    return loop->ticks % TICKS_PER_FRAME == 0 || room < NEAR_LIMIT_BYTES ||
           result_is_followed(recording->result_fd);
}

static void tick(struct loop *loop)
{
    struct recording *recording = loop->recording;
    loop->ticks++;
    intake_refresh(recording);
    if (recording->paused) {
        members_read_time(recording->members, false);
        pipeline_flush(recording->pipeline, THREADS_NONE, clock_now_ns());
    } else if (frame_is_due(loop)) {
        progress_write_frame(recording);
    }
}

static bool target_has_ended(struct recording *recording)
{
    if (recording->launch.pid)
        return launch_has_ended(&recording->launch);
    return recording->target.kind == TARGET_PIDS && members_have_ended(recording->members);
}

static void stop_if_over(struct recording *recording)
{
    const struct error *failure = result_writer_failure(recording->writer);
    if (signals_take())
        progress_finish(recording, "stopped");
    else if (failure)
        progress_finish(recording, code_name(failure->code));
    else if (target_has_ended(recording))
        progress_finish(recording, "target-exited");
}

// When the duration is up; never, while paused.
static uint64_t end_time_ns(const struct recording *recording)
{
    uint64_t duration_ns = recording->options->duration_ns;
    if (!duration_ns || recording->paused)
        return UINT64_MAX;
    return recording->start_ns + recording->earlier_pauses_ns + duration_ns;
}

static void keep_time(struct loop *loop, void (*show)(const struct recording *recording))
{
    struct recording *recording = loop->recording;
    uint64_t now_ns = clock_now_ns();
    // Whoever resumes by hand has taken over from the timer.
    if (recording->resumed_ns || now_ns >= loop->resume_at_ns) {
        if (!recording->resumed_ns)
            progress_resume(recording);
        loop->resume_at_ns = UINT64_MAX;
    }
    if (now_ns >= end_time_ns(recording)) {
        progress_finish(recording, "duration");
        return;
    }
    if (now_ns < loop->next_poll_ns)
        return;
    loop->next_poll_ns = MAX(loop->next_poll_ns + POLL_NS, now_ns + POLL_NS / 2);
    naming_poll(pipeline_naming(recording->pipeline));
    COLLECTORS_CALL(recording, poll);
    if (++loop->polls % POLLS_PER_TICK == 0) {
        tick(loop);
        if (show)
            show(recording);
    }
    stop_if_over(recording);
}

void loop_run(struct recording *recording, void (*show)(const struct recording *recording))
{
    uint64_t resume_after_ns = recording->options->resume_after_ns;
    struct loop loop = {
        .recording = recording,
        .next_poll_ns = recording->start_ns + POLL_NS,
        .resume_at_ns = resume_after_ns ? recording->start_ns + resume_after_ns : UINT64_MAX,
    };
    struct drain *drain = capture_drain(recording->capture);
    while (!recording->stop_reason) {
        struct pollfd watched[] = {{drain_ready_fd(drain), POLLIN},
                                   {signals_fd(), POLLIN},
                                   {recording->control_fd, POLLIN}};
        uint64_t now_ns = clock_now_ns();
        uint64_t wake_ns = MIN(MIN(loop.next_poll_ns, loop.resume_at_ns), end_time_ns(recording));
        struct timespec wait = {.tv_nsec = (long)(MAX(wake_ns, now_ns) - now_ns)};
        ppoll(watched, G_N_ELEMENTS(watched), &wait, NULL);
        if (watched[1].revents)
            stop_if_over(recording);
        else if (watched[2].revents)
            control_server_answer(recording->control_fd, recording);
        if (watched[0].revents && !recording->stop_reason)
            drain_deliver(drain);
        if (!recording->stop_reason)
            keep_time(&loop, show);
    }
}
