// long_name SECONDS: a function whose name runs past 2,000 characters works on a thread called
// <script>, while the main thread waits for the lock that it holds.
#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "work.h"

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t lock_is_held;

template <typename T> using Twice = std::pair<T, T>;
using Nest = Twice<Twice<Twice<Twice<Twice<Twice<Twice<unsigned long>>>>>>>;

template <typename T> struct Ledger {
    KEEP_FRAME static void balance(double seconds)
    {
        WORK_FOR(seconds); // </script><img src=x onerror=alert(1)>
    }
};

static void *hold(void *seconds)
{
    pthread_setname_np(pthread_self(), "<script>");
    pthread_mutex_lock(&ledger_lock);
    pthread_barrier_wait(&lock_is_held);
    Ledger<Nest>::balance(*static_cast<double *>(seconds));
    pthread_mutex_unlock(&ledger_lock);
    return nullptr;
}

KEEP_FRAME void audit()
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], nullptr) : 1;
    pthread_t holder;
    pthread_barrier_init(&lock_is_held, nullptr, 2);
    pthread_create(&holder, nullptr, hold, &seconds);
    pthread_barrier_wait(&lock_is_held);
    audit();
    return pthread_join(holder, nullptr);
}
