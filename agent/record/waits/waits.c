// The threading analysis: chooses a source of waits, and keeps it and the ledger in step with the
// recording.
#include "record/collector.h"
#include "record/waits/ledger.h"

#define LONG_WAIT_NS NS_PER_MS
#define LONGEST_THRESHOLD_NS NS_PER_S
// The threshold for long waits doubles as often as the rate must halve to come under this. It
// halves again below a quarter of it.
#define MOST_ROWS_PER_S 10000

struct waits {
    struct wait_source *source;
    struct ledger *ledger;
    bool is_on;
    uint64_t paced_ns, paced_rows;
};

static void observe(void *state, G_GNUC_UNUSED struct recording *recording,
                    const struct capture_record *record)
{
    struct waits *waits = state;
    ledger_observe(waits->ledger, record);
    if (waits->source->observe)
        waits->source->observe(waits->source, record);
}

// With 0, it stops.
static void restart(struct waits *waits, uint64_t now_ns)
{
    waits->is_on = now_ns != 0;
    waits->paced_ns = now_ns;
    waits->paced_rows = ledger_row_count(waits->ledger);
    ledger_set_on(waits->ledger, waits->is_on);
    waits->source->restart(waits->source, now_ns);
}

// A pause takes effect at its flush, which still needs the source.
static void set_paused(void *state, struct recording *recording, bool paused)
{
    if (!paused)
        restart(state, recording->resumed_ns);
}

static void write_waits(struct waits *waits, struct recording *recording, uint64_t now_ns)
{
    waits->source->report_threads(waits->source, now_ns,
                                  recording->paused ? now_ns : now_ns - LASTING_NS);
    // A wait that went on past the pause may have ended before the report.
    if (recording->paused)
        drain_catch_up(capture_drain(recording->capture));
    ledger_flush(waits->ledger, now_ns);
    if (recording->paused)
        restart(waits, 0);
}

static void flush(void *state, struct recording *recording, uint64_t now_ns)
{
    struct waits *waits = state;
    if (waits->is_on)
        write_waits(waits, recording, now_ns);
    uint64_t lost = recording->stop_reason ? waits->source->lost(waits->source) : 0;
    if (lost)
        diagnoses_add(recording->diagnoses, CODE_SAMPLES_LOST, SEVERITY_WARNING,
                      "record as root with the bpf source, on a machine with a CPU to spare",
                      "%" G_GUINT64_FORMAT " records of waits came faster than they could be read, "
                      "so the waits add up to too little.",
                      lost);
}

static void pace(void *state, G_GNUC_UNUSED struct recording *recording)
{
    const uint64_t round_ns = 200 * NS_PER_MS;
    struct waits *waits = state;
    uint64_t now_ns = clock_now_ns();
    if (!waits->is_on || now_ns - waits->paced_ns < round_ns)
        return;
    double rate = (double)(ledger_row_count(waits->ledger) - waits->paced_rows) /
                  seconds_from_ns(now_ns - waits->paced_ns);
    __u64 *long_ns = &waits->source->threshold->long_ns;
    if (rate < MOST_ROWS_PER_S / 4.0 && *long_ns > LONG_WAIT_NS)
        *long_ns /= 2;
    while (rate > MOST_ROWS_PER_S && *long_ns < LONGEST_THRESHOLD_NS) {
        *long_ns *= 2;
        rate /= 2;
    }
    waits->paced_ns = now_ns;
    waits->paced_rows = ledger_row_count(waits->ledger);
}

static void add_process(void *state, struct recording *recording, uint32_t pid)
{
    struct waits *waits = state;
    AUTO_ERROR error = waits->source->add_process(waits->source, pid);
    if (error)
        diagnoses_add(recording->diagnoses, error->code, SEVERITY_WARNING, error->fix,
                      "The waits of pid %u are not recorded: %s.", pid, error->message);
}

static struct error *open_source(struct waits *waits, struct recording *recording)
{
    struct wait_sink sink = ledger_sink(waits->ledger);
    bool everything = recording->target.kind == TARGET_SYSTEM;
    AUTO_ERROR refusal =
        capture_bpf(recording->capture)
            ? waits_bpf_create(recording->capture, everything, sink, &waits->source)
            : NULL;
    if (waits->source)
        return NULL;
    TRY(waits_switches_create(recording->capture, everything, sink, &waits->source));
    diagnoses_add(recording->diagnoses, CODE_CAPTURE_FALLBACK, SEVERITY_WARNING,
                  refusal
                      ? refusal->fix
                      : "record as root, with the bpf source: sudo hotline record -a threading ...",
                  "Waits were timed from switch records%s%s. Their durations are exact, but there "
                  "are no wakers or kernel frames, "
                  "the stacks and kinds of waits under a few milliseconds are estimated or "
                  "unknown, and the time "
                  "from a wake-up until the thread runs counts as blocked.",
                  refusal ? ", because " : "", refusal ? refusal->message : "");
    return NULL;
}

static struct error *start(void *state, struct recording *recording)
{
    struct waits *waits = state;
    waits->ledger = ledger_create(recording);
    TRY(open_source(waits, recording));
    *waits->source->threshold = (struct wait_threshold){LONG_WAIT_NS, LONG_WAIT_NS};
    return NULL;
}

static void destroy(void *state)
{
    struct waits *waits = state;
    if (waits->source)
        waits->source->destroy(waits->source);
    g_clear_pointer(&waits->ledger, ledger_destroy);
}

static bool wanted(const struct recording *recording)
{
    return recording->plan->analysis->records_waits;
}

const struct collector_type waits_collector = {
    .state_size = sizeof(struct waits),
    .wanted = wanted,
    .start = start,
    .add_process = add_process,
    .observe = observe,
    .set_paused = set_paused,
    .poll = pace,
    .flush = flush,
    .destroy = destroy,
};
