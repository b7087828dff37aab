#include "host/library.h"

#include <dlfcn.h>

struct error *library_load(const char *soname, const char *const *names, void **functions)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    (void)locked;
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; names[i]; i++) {
        if (library && !functions[i])
            functions[i] = dlsym(library, names[i]);
        if (!functions[i])
            return error_with_fix(error_new(CODE_NOT_FOUND, NULL, "cannot load %s", dlerror()),
                                  "install the package that provides %s", soname);
    }
    return NULL;
}
