#include "server/results/quota.h"

#include "result/file.h"
#include "server/locked.h"
#include "server/results/fileset.h"

struct claim {
    struct quota *quota;
    uint64_t bytes;
    char *result_path; // once it has been handed over
};

struct quota {
    const char *folder;
    uint64_t limit_bytes;
    GMutex lock;
    GPtrArray *claims; // owns them
};

static void claim_free(void *claim)
{
    g_free(((struct claim *)claim)->result_path);
    g_free(claim);
}

struct quota *quota_create(const char *folder, uint64_t limit_bytes)
{
    struct quota *quota = g_new(struct quota, 1);
    *quota = (struct quota){.folder = folder,
                            .limit_bytes = limit_bytes,
                            .claims = g_ptr_array_new_with_free_func(claim_free)};
    return quota;
}

void quota_destroy(struct quota *quota)
{
    g_ptr_array_unref(quota->claims);
    g_free(quota);
}

struct error *quota_usage(const struct quota *quota, uint64_t *bytes, unsigned *count)
{
    g_autoptr(GPtrArray) entries = NULL;
    TRY(result_list(quota->folder, &entries));
    *bytes = 0;
    *count = entries->len;
    for (unsigned i = 0; i < entries->len; i++)
        *bytes += ((struct result_entry *)entries->pdata[i])->bytes;
    return NULL;
}

struct claim *claim_create(struct quota *quota)
{
    struct claim *claim = g_new(struct claim, 1);
    *claim = (struct claim){.quota = quota};
    LOCKED(&quota->lock);
    g_ptr_array_add(quota->claims, claim);
    return claim;
}

// What is claimed and not yet in a result. The claims of recordings that are over go.
static uint64_t settle_claims(struct quota *quota)
{
    uint64_t unwritten_bytes = 0;
    for (unsigned i = quota->claims->len; i-- > 0;) {
        const struct claim *claim = quota->claims->pdata[i];
        AUTO_FILESET file = claim->result_path ? fileset_peek(claim->result_path) : NULL;
        if (file && !file->live)
            g_ptr_array_remove_index_fast(quota->claims, i);
        else
            unwritten_bytes += claim->bytes - MIN(claim->bytes, file ? file->bytes : 0);
    }
    return unwritten_bytes;
}

static struct error *no_room(const struct quota *quota, uint64_t used_bytes, uint64_t others_bytes)
{
    g_autofree char *used = g_format_size(used_bytes), *others = g_format_size(others_bytes),
                    *limit = g_format_size(quota->limit_bytes);
    return error_new(CODE_DISK_FULL,
                     "delete some results, or start the agent with a larger --results-limit",
                     "there is no room for this result: the folder's limit is %s, it holds %s, and "
                     "recordings and uploads under way may add %s",
                     limit, used, others);
}

struct error *claim_raise(struct claim *claim, uint64_t least_bytes, uint64_t wanted_bytes)
{
    struct quota *quota = claim->quota;
    LOCKED(&quota->lock);
    // In this order, what is written between the two counts twice rather than not at all.
    uint64_t others_bytes = settle_claims(quota) - claim->bytes, used_bytes = 0;
    TRY(quota_usage(quota, &used_bytes, &(unsigned){0}));
    uint64_t room_bytes = quota->limit_bytes - MIN(used_bytes + others_bytes, quota->limit_bytes);
    if (room_bytes < least_bytes)
        return no_room(quota, used_bytes, others_bytes);
    claim->bytes = MAX(least_bytes, MIN(wanted_bytes, room_bytes / 2));
    return NULL;
}

uint64_t claim_bytes(const struct claim *claim)
{
    return claim->bytes;
}

void claim_hand_over(struct claim *claim, const char *result_path)
{
    LOCKED(&claim->quota->lock);
    claim->result_path = g_strdup(result_path);
}

void claim_release(struct claim *claim)
{
    if (!claim)
        return;
    struct quota *quota = claim->quota;
    LOCKED(&quota->lock);
    g_ptr_array_remove_fast(quota->claims, claim);
}
