// GLib builds its locks on bare futexes, which ThreadSanitizer cannot see. The linker sends our
// calls through these wrappers, which tell it what each one orders.
#include <glib.h>
#include <sanitizer/tsan_interface.h>
#include <stdint.h>

// Every wrapped function takes at most three words, the first being the object, and gives at most
// one.
#define WRAP(name, before, after)                                    \
    intptr_t __real_##name(void *object, void *second, void *third); \
    intptr_t __wrap_##name(void *object, void *second, void *third); \
    intptr_t __wrap_##name(void *object, void *second, void *third)  \
    {                                                                \
        before;                                                      \
        intptr_t result = __real_##name(object, second, third);      \
        after;                                                       \
        return result;                                               \
    }

#define ACQUIRES(name, what) WRAP(name, (void)0, __tsan_acquire(what))
#define RELEASES(name, what) WRAP(name, __tsan_release(what), (void)0)
#define WAITS(name, what) WRAP(name, __tsan_release(what), __tsan_acquire(what))

ACQUIRES(g_mutex_lock, object)
RELEASES(g_mutex_unlock, object)
WAITS(g_cond_wait, second)
WAITS(g_cond_wait_until, second)
ACQUIRES(g_once_init_enter, object)
RELEASES(g_once_init_leave, object)
RELEASES(g_async_queue_push, object)
RELEASES(g_async_queue_push_front, object)
ACQUIRES(g_async_queue_pop, object)
ACQUIRES(g_async_queue_try_pop, object)
ACQUIRES(g_async_queue_timeout_pop, object)
WAITS(g_atomic_ref_count_dec, object)
WAITS(g_atomic_rc_box_release_full, object)
