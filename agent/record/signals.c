#include "record/signals.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/refusal.h"

// timeout(1) and sudo pass one signal on twice, which is not to insist.
#define ECHO_NS NS_PER_S

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
// These reach us only beside the command, from Ctrl-\ or `pkill -f`, and it may well live on.
static const int commands_signals[] = {SIGQUIT, SIGUSR1, SIGUSR2};

static struct {
    sigset_t handled;
    bool launches;
    int wake_fd;
    void (*_Atomic tidy_terminal)(void);
    _Atomic int untaken; // the signal that asked for the end
    _Atomic bool yields;
} signals;

void signals_block(bool launches, sigset_t *previous)
{
    signals.launches = launches;
    sigemptyset(&signals.handled);
    sigaddset(&signals.handled, SIGINT);
    sigaddset(&signals.handled, SIGTERM);
    sigaddset(&signals.handled, SIGCHLD);
    for (size_t i = 0; launches && i < G_N_ELEMENTS(commands_signals); i++)
        sigaddset(&signals.handled, commands_signals[i]);
    if (isatty(STDERR_FILENO))
        sigaddset(&signals.handled, SIGTSTP);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals.handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals.handled, previous);
}

void signals_unblock(void)
{
    pthread_sigmask(SIG_UNBLOCK, &signals.handled, NULL);
}

static void obey(int number)
{
    void (*tidy_terminal)(void) = signals.tidy_terminal;
    if (tidy_terminal)
        tidy_terminal();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void ask_for_end(int number, uint64_t *first_ns)
{
    *first_ns = *first_ns ?: clock_now_ns();
    signals.untaken = number;
    bool insists = clock_now_ns() - *first_ns >= ECHO_NS;
    if (number == SIGTERM ? insists || signals.yields
                          : number == SIGINT && insists && !signals.launches)
        obey(number);
}

static G_GNUC_NORETURN void *watch(G_GNUC_UNUSED void *context)
{
    for (uint64_t first_ns = 0;;) {
        int number = sigwaitinfo(&signals.handled, NULL);
        if (number == SIGTSTP)
            obey(number);
        else if (number == SIGINT || number == SIGTERM || number == SIGHUP)
            ask_for_end(number, &first_ns);
        eventfd_write(signals.wake_fd, 1);
    }
}

struct error *signals_watch(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        if (sigismember(&pending, ending_signals[i]))
            return error_new(CODE_INTERRUPTED, "run it again",
                             "SIG%s came before the recording had begun",
                             sigabbrev_np(ending_signals[i]));
    signals.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (signals.wake_fd < 0)
        return refusal_explain(REQUEST_THREAD, errno, 0);
    g_autoptr(GThread) thread = g_thread_try_new("signals", watch, NULL, NULL);
    return thread ? NULL : refusal_explain(REQUEST_THREAD, EAGAIN, 0);
}

void signals_on_leaving(void (*tidy_terminal)(void))
{
    signals.tidy_terminal = tidy_terminal;
}

int signals_fd(void)
{
    return signals.wake_fd;
}

bool signals_take(void)
{
    eventfd_t wakeups = 0;
    eventfd_read(signals.wake_fd, &wakeups);
    return atomic_exchange(&signals.untaken, 0) != 0;
}

void signals_yield_to_terminate(void)
{
    signals.yields = true;
    if (signals.untaken == SIGTERM)
        obey(SIGTERM);
}
