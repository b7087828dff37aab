// The limit on the results folder's size. Whatever is about to write there first claims room, so
// that recordings and uploads which run together cannot pass the limit between them. The files are
// counted anew each time, since others may add and delete them. Threads may share a quota.
#pragma once

#include <stdint.h>

#include "diagnose/error.h"

struct quota;
struct claim;

struct quota *quota_create(const char *folder, uint64_t limit_bytes);
void quota_destroy(struct quota *quota);

// What the results in the folder take now.
struct error *quota_usage(const struct quota *quota, uint64_t *bytes, unsigned *count);

// A claim to nothing yet.
struct claim *claim_create(struct quota *quota);

// Raises the claim to `least_bytes` or fails, and then towards `wanted_bytes` as far as leaves half
// of the free room to others.
struct error *claim_raise(struct claim *claim, uint64_t least_bytes, uint64_t wanted_bytes);
uint64_t claim_bytes(const struct claim *claim);

// Gives the claim to a result: it shrinks as that grows, and ends when nobody records it any more.
void claim_hand_over(struct claim *claim, const char *result_path);

void claim_release(struct claim *claim); // accepts NULL
typedef struct claim claim_guard;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(claim_guard, claim_release)
#define AUTO_CLAIM g_autoptr(claim_guard)
