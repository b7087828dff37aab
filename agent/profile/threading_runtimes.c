#include "profile/threading_runtimes.h"

#include <fnmatch.h>
#include <string.h>

// The first row that matches holds.
static const struct runtime_function user_functions[] = {
    // glibc
    {"pthread_spin_*lock", ROLE_SPIN},
    {"sched_yield", ROLE_SPIN},
    {"pthread_mutex_*lock*", ROLE_OVERHEAD, "mutex"},
    {"lll_lock_*", ROLE_OVERHEAD, "mutex"},
    {"pthread_rwlock_*", ROLE_OVERHEAD, "rwlock", .futex_offset = 8},
    {"pthread_cond_*", ROLE_OVERHEAD, "condition", .futex_offset = 40},
    {"pthread_barrier_wait", ROLE_OVERHEAD, "barrier", .futex_offset = 4},
    {"pthread_*join*", ROLE_OVERHEAD, "join"},
    {"new_sem_*", ROLE_OVERHEAD, "semaphore"},
    {"sem_wait", ROLE_OVERHEAD, "semaphore"},
    {"sem_timedwait", ROLE_OVERHEAD, "semaphore"},
    {"sem_clockwait", ROLE_OVERHEAD, "semaphore"},
    {"sem_post", ROLE_OVERHEAD},
    {"pthread_create*", ROLE_OVERHEAD},
    {"futex_*", ROLE_NEUTRAL},
    {"do_futex_wait*", ROLE_NEUTRAL},
    {"lll_mutex_*", ROLE_NEUTRAL},
    // The C++ library
    {"gthread_*", ROLE_NEUTRAL},
    {"std::this_thread::yield", ROLE_NEUTRAL},
    {"std::*_barrier*::wait*", ROLE_OVERHEAD, "barrier"},
    {"std::*atomic*", ROLE_NEUTRAL},
    {"std::counting_semaphore*acquire*", ROLE_OVERHEAD, "semaphore"},
    {"std::latch::*wait", ROLE_OVERHEAD, "barrier"},
    // libgomp
    {"do_spin", ROLE_SPIN},
    {"cpu_relax", ROLE_SPIN},
    {"do_wait", ROLE_NEUTRAL},
    {"gomp_*barrier_wait*", ROLE_SPIN, "barrier", true},
    {"GOMP_barrier*", ROLE_SPIN, "barrier", true},
    {"gomp_mutex_lock*", ROLE_SPIN, "mutex", true},
    {"GOMP_critical*start", ROLE_SPIN, "mutex", true},
    {"omp_set_*lock*", ROLE_SPIN, "mutex", true},
    {"gomp_*", ROLE_OVERHEAD, NULL, true},
    {"GOMP_*", ROLE_OVERHEAD, NULL, true},
    // LLVM's and Intel's libomp
    {"kmp_acquire_*lock*", ROLE_SPIN, "mutex", true},
    {"kmpc_critical*", ROLE_SPIN, "mutex", true},
    {"kmp*_barrier*", ROLE_SPIN, "barrier", true},
    {"kmp_wait*", ROLE_SPIN, NULL, true},
    {"kmp_flag*::wait", ROLE_SPIN, NULL, true},
    {"kmp_yield", ROLE_SPIN, NULL, true},
    {"kmp_*", ROLE_OVERHEAD, NULL, true},
    {"kmpc_*", ROLE_OVERHEAD, NULL, true},
    // oneTBB
    {"tbb::*pause", ROLE_SPIN},
    {"tbb::*spin_wait*", ROLE_SPIN},
    {"tbb::*spin_*mutex::lock*", ROLE_SPIN},
    {"tbb::*receive_or_steal_task*", ROLE_SPIN},
    {"tbb::detail::r1::*", ROLE_OVERHEAD},
    {"mm_pause", ROLE_SPIN},
    // Rust's standard library
    {"std::sys*::Mutex*::lock_contended", ROLE_OVERHEAD, "mutex"},
    {"std::sys*::RwLock*::*_contended", ROLE_OVERHEAD, "rwlock"},
    {"std::sys*::Condvar*::wait*", ROLE_OVERHEAD, "condition"},
    {"std::sys*::futex_wait", ROLE_NEUTRAL},
    {0},
};

static const struct runtime_function kernel_functions[] = {
    {"*queued_spin_lock_slowpath", ROLE_SPIN},
    {"queued_*_lock_slowpath", ROLE_SPIN},
    {"osq_lock", ROLE_SPIN},
    {"*_spin_on_owner", ROLE_SPIN},
    {"*", ROLE_NEUTRAL},
    {0},
};

// For the other functions of a library, by its name. Distributions strip these, and what an OpenMP
// runtime does outside its exported functions is nearly all waiting.
static const struct runtime_function libraries[] = {
    {"libgomp*.so*", ROLE_SPIN, NULL, true},
    {"libomp*.so*", ROLE_SPIN, NULL, true},
    {"libiomp5*.so*", ROLE_SPIN, NULL, true},
    {"libtbb.so*", ROLE_OVERHEAD},
    {"libc[.-]*", ROLE_NEUTRAL},
    {"libpthread[.-]*", ROLE_NEUTRAL},
    {"?vdso?", ROLE_NEUTRAL},
    {0},
};

static const struct runtime_function own_code = {"*", ROLE_WORK};

struct runtime_index {
    const struct profile *profile;
    const struct runtime_function **by_function;
};

struct runtime_index *runtime_index_create(const struct profile *profile)
{
    struct runtime_index *index = g_new(struct runtime_index, 1);
    *index = (struct runtime_index){
        profile, g_new0(const struct runtime_function *, profile->functions.count)};
    return index;
}

void runtime_index_destroy(struct runtime_index *index)
{
    g_free(index->by_function);
    g_free(index);
}

static const struct runtime_function *find(const struct runtime_function *rows, const char *name)
{
    for (; rows->pattern; rows++)
        if ((*rows->pattern == *name || strchr("*?", *rows->pattern)) &&
            fnmatch(rows->pattern, name, 0) == 0)
            return rows;
    return NULL;
}

static const struct runtime_function *look_up(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions.at[id];
    const struct profile_module *module = &profile->modules.at[function->module];
    const char *name = function->name + strspn(function->name, "_");
    // glibc's internal alias of an exported function.
    if (g_str_has_prefix(name, "GI_"))
        name += strlen("GI") + strspn(name + strlen("GI"), "_");
    if (module->code_kind == KIND_KERNEL)
        return find(kernel_functions, name);
    // An outlined body is the program's code, whatever the function that it came from is called.
    const struct runtime_function *row =
        strstr(name, "._omp_fn") ? NULL : find(user_functions, name);
    if (!row && !g_str_has_prefix(name, "omp_get_"))
        row = find(libraries, module->name);
    return row ? row : &own_code;
}

const struct runtime_function *runtime_function_of(struct runtime_index *index, uint32_t function)
{
    if (!index->by_function[function])
        index->by_function[function] = look_up(index->profile, function);
    return index->by_function[function];
}

enum runtime_role runtime_role_of_stack(struct runtime_index *index, uint32_t stack)
{
    for (struct climb at = {stack}; climb_next(index->profile, &at);) {
        enum runtime_role role = runtime_function_of(index, at.function)->role;
        if (role != ROLE_NEUTRAL)
            return role;
    }
    return ROLE_WORK;
}
