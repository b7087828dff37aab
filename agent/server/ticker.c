#include "server/ticker.h"

#include <stdbool.h>

#include "base/clock.h"
#include "server/locked.h"

struct ticker {
    GThread *thread;
    int64_t interval_us;
    void (*tick)(void *context);
    void *context;

    GMutex lock;
    GCond changed;
    int64_t due_us;
    bool stopping;
};

static bool wait_until_due(struct ticker *ticker)
{
    LOCKED(&ticker->lock);
    while (!ticker->stopping && g_cond_wait_until(&ticker->changed, &ticker->lock, ticker->due_us))
        continue;
    int64_t now_us = g_get_monotonic_time();
    ticker->due_us += ticker->interval_us;
    if (ticker->due_us < now_us)
        ticker->due_us = now_us + ticker->interval_us;
    return !ticker->stopping;
}

static void *run(void *data)
{
    struct ticker *ticker = data;
    while (wait_until_due(ticker))
        ticker->tick(ticker->context);
    return NULL;
}

struct ticker *ticker_start(const char *name, uint64_t interval_ns, void (*tick)(void *context),
                            void *context)
{
    struct ticker *ticker = g_new0(struct ticker, 1);
    ticker->interval_us = (int64_t)(interval_ns / NS_PER_US);
    ticker->due_us = g_get_monotonic_time() + ticker->interval_us;
    ticker->tick = tick;
    ticker->context = context;
    ticker->thread = g_thread_new(name, run, ticker);
    return ticker;
}

void ticker_wake(struct ticker *ticker)
{
    LOCKED(&ticker->lock);
    ticker->due_us = g_get_monotonic_time();
    g_cond_signal(&ticker->changed);
}

void ticker_stop(struct ticker *ticker)
{
    if (!ticker)
        return;
    g_mutex_lock(&ticker->lock);
    ticker->stopping = true;
    g_cond_signal(&ticker->changed);
    g_mutex_unlock(&ticker->lock);
    g_thread_join(ticker->thread);
    g_free(ticker);
}
