#include "record/progress.h"

#include "base/clock.h"
#include "base/log.h"
#include "record/collector.h"

// Names that have not come by then wait for the resume, or are given up.
#define PAUSE_NAMING_NS NS_PER_S
#define FINISH_NAMING_NS (20 * NS_PER_S)

Result__Status progress_status(const struct recording *recording)
{
    bool finished = recording->stop_reason != NULL;
    uint64_t now_ns = finished ? recording->paused_ns : clock_now_ns();
    Result__Status status = RESULT__STATUS__INIT;
    if (recording->paused)
        status.state = finished ? RESULT__STATE__FINISHED : RESULT__STATE__PAUSED;
    status.elapsed_ns = now_ns - recording->start_ns;
    status.paused_ns = recording_paused_ns(recording, now_ns);
    status.samples = recording->samples;
    status.lost_samples = capture_lost_samples(recording->capture, recording->paused);
    status.throttled_ns = capture_throttled_ns(recording->capture);
    status.user_ns = recording->cpu_time.user_ns;
    status.system_ns = recording->cpu_time.system_ns;
    if (finished)
        status.stop_reason = (char *)recording->stop_reason;
    const siginfo_t *end = &recording->launch.end;
    status.exited = recording->launch.has_ended;
    if (status.exited)
        *(end->si_code == CLD_EXITED ? &status.exit_code : &status.exit_signal) =
            (uint32_t)end->si_status;
    return status;
}

static void ease_rate(struct recording *recording)
{
    uint64_t interval_ns = capture_ease_rate(recording->capture);
    if (interval_ns)
        diagnoses_add(recording->diagnoses, CODE_THROTTLED, SEVERITY_WARNING,
                      "ask for a lower rate with -F, and record for longer",
                      "The stacks are so deep that copying them took over a quarter of the "
                      "target's time, so the rate "
                      "was lowered from %.0f to %.0f samples a second. Times are still right.",
                      1 / seconds_from_ns(recording->plan->interval_ns),
                      1 / seconds_from_ns(interval_ns));
}

// Hands the writer all that has happened up to now. `was_running` is false after a pause.
static void gather(struct recording *recording, bool was_running)
{
    drain_catch_up(capture_drain(recording->capture));
    uint64_t now_ns = recording->paused ? recording->paused_ns : clock_now_ns();
    struct cpu_time used = members_read_time(recording->members, recording->paused);
    if (was_running) {
        recording->cpu_time.user_ns += used.user_ns;
        recording->cpu_time.system_ns += used.system_ns;
        ease_rate(recording);
    }
    COLLECTORS_CALL(recording, flush, now_ns);
    bool all_threads = was_running && recording->target.kind != TARGET_SYSTEM;
    pipeline_flush(recording->pipeline, all_threads ? THREADS_ALL : THREADS_WITH_IDS, now_ns);
}

static void write_diagnoses(struct recording *recording)
{
    for (unsigned i = 0; i < recording->diagnoses->len; i++) {
        const struct diagnosis *diagnosis = recording->diagnoses->pdata[i];
        log_info("%s: %s", code_name(diagnosis->code), diagnosis->message);
        result_writer_diagnosis(recording->writer, diagnosis, diagnosis->message);
    }
    g_ptr_array_set_size(recording->diagnoses, 0);
}

static void write_status(struct recording *recording)
{
    write_diagnoses(recording);
    Result__Status status = progress_status(recording);
    result_writer_add(recording->writer, &status.base, RESULT_ONCE);
}

void progress_write_frame(struct recording *recording)
{
    gather(recording, true);
    write_status(recording);
    result_writer_flush(recording->writer);
}

static void write_pause(struct recording *recording, uint64_t end_ns)
{
    Result__Pause pause = RESULT__PAUSE__INIT;
    pause.start_ns = pipeline_time(recording->pipeline, recording->paused_ns);
    pause.end_ns = end_ns ? pipeline_time(recording->pipeline, end_ns) : 0;
    result_writer_add(recording->writer, &pause.base, end_ns ? RESULT_TWICE : RESULT_ONCE);
}

void progress_begin(struct recording *recording)
{
    recording->start_ns = recording->paused_ns = clock_now_ns();
    recording->paused = true;
    pipeline_set_start(recording->pipeline, recording->start_ns);
}

void progress_switch_on(struct recording *recording)
{
    capture_set_paused(recording->capture, false);
    recording->resumed_ns = recording->paused_ns;
    recording->paused = false;
    COLLECTORS_CALL(recording, set_paused, false);
}

static void switch_off(struct recording *recording)
{
    recording->paused_ns = clock_now_ns();
    recording->paused = true;
    capture_set_paused(recording->capture, true);
    COLLECTORS_CALL(recording, set_paused, true);
}

void progress_announce(struct recording *recording)
{
    if (recording->paused)
        write_pause(recording, 0);
    write_status(recording);
    result_writer_sync(recording->writer);
}

void progress_pause(struct recording *recording)
{
    if (recording->paused)
        return;
    switch_off(recording);
    gather(recording, true);
    naming_settle(pipeline_naming(recording->pipeline), PAUSE_NAMING_NS);
    progress_announce(recording);
}

// Closes the pause that began at `paused_ns`, and moves that to now.
static void end_pause(struct recording *recording)
{
    uint64_t now_ns = clock_now_ns();
    write_pause(recording, now_ns);
    recording->earlier_pauses_ns += now_ns - recording->paused_ns;
    recording->paused_ns = now_ns;
}

void progress_resume(struct recording *recording)
{
    if (!recording->paused)
        return;
    drain_catch_up(capture_drain(recording->capture));
    // What was used, begun and ended during the pause is no part of the result.
    members_read_time(recording->members, true);
    pipeline_flush(recording->pipeline, THREADS_NONE, clock_now_ns());
    end_pause(recording);
    progress_switch_on(recording);
    progress_announce(recording);
}

void progress_mark(struct recording *recording, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    Result__Mark mark = RESULT__MARK__INIT;
    mark.id = ++recording->marks;
    mark.time_ns = pipeline_time(recording->pipeline, clock_now_ns());
    mark.text = valid;
    result_writer_add(recording->writer, &mark.base, RESULT_TWICE);
    if (!recording->paused)
        gather(recording, true);
    progress_announce(recording);
}

void progress_finish(struct recording *recording, const char *stop_reason)
{
    if (recording->stop_reason)
        return;
    bool was_running = !recording->paused;
    if (was_running)
        switch_off(recording);
    else
        end_pause(recording);
    recording->stop_reason = stop_reason;
    gather(recording, was_running);
    write_diagnoses(recording);
    // The samples are safe before the wait for their last names.
    result_writer_flush(recording->writer);
    naming_finish(pipeline_naming(recording->pipeline), FINISH_NAMING_NS);
    Result__Status status = progress_status(recording);
    result_writer_finish(recording->writer, &status);
    log_info("finished: %s", stop_reason);
}
