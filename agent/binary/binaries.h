// The set that owns every binary. It bounds the descriptors of those that nobody holds.
#pragma once

#include "binary/claim.h"

struct binaries;

struct binaries *binaries_create(void);
void binaries_destroy(struct binaries *binaries);

// The places where a claimed file may be, best first.
struct file_search {
    unsigned place_count;
    // A descriptor of a regular file, or -1 with errno.
    int (*open_place)(void *context, unsigned place);
    void *context;
};

// Never NULL, and held for the caller. It searches only if the file is not open already.
struct binary *binaries_get(struct binaries *binaries, const struct file_claim *claim,
                            const struct file_search *search);

// A copy of our own vDSO as a regular file, or -1 with errno.
int vdso_open_own(void);

#define VDSO_PATH "[vdso]"
