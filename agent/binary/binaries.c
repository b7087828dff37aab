#include "binary/binaries.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "binary/stored_binary.h"

struct binaries {
    GPtrArray *all;
    GHashTable *by_key;   // a binary may have a key for its build id, and several for inodes
    GHashTable *versions; // how many binaries have had a path and build id
    GQueue idle;
};

static void destroy_binary(void *data)
{
    struct stored_binary *stored = data;
    stored_binary_close(stored);
    g_clear_pointer(&stored->segments, g_array_unref);
    g_free((char *)stored->binary.path);
    g_free((char *)stored->binary.name);
    g_free(stored);
}

struct binaries *binaries_create(void)
{
    struct binaries *binaries = g_new0(struct binaries, 1);
    binaries->all = g_ptr_array_new_with_free_func(destroy_binary);
    binaries->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    binaries->versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return binaries;
}

void binaries_destroy(struct binaries *binaries)
{
    g_hash_table_unref(binaries->versions);
    g_hash_table_unref(binaries->by_key);
    g_ptr_array_unref(binaries->all);
    g_free(binaries);
}

static char *build_key(const char *path, const struct build_id *build_id)
{
    g_autofree char *text = build_id_text(build_id);
    return g_strconcat(text, " ", path, NULL);
}

static char *claim_key(const struct file_claim *claim)
{
    if (claim->build_id.size)
        return build_key(claim->path, &claim->build_id);
    return g_strdup_printf("%u:%u:%" PRIu64 ":%" PRIu64 " %s", claim->device_major,
                           claim->device_minor, claim->inode, claim->inode_generation, claim->path);
}

static struct stored_binary *add_binary(struct binaries *binaries, const char *path,
                                        const struct build_id *build_id)
{
    // A result knows a module by path and build id, so files that differ must differ in those.
    char *key = build_key(path, build_id);
    unsigned version = GPOINTER_TO_UINT(g_hash_table_lookup(binaries->versions, key)) + 1;
    g_hash_table_insert(binaries->versions, key, GUINT_TO_POINTER(version));

    struct stored_binary *stored = g_new0(struct stored_binary, 1);
    stored->binary = (struct binary){
        .path = version == 1 ? g_strdup(path) : g_strdup_printf("%s (%u)", path, version),
        .name = g_path_get_basename(path),
        .build_id = *build_id,
        .is_vdso = strcmp(path, VDSO_PATH) == 0,
        .architecture = ARCHITECTURE_UNSUPPORTED,
    };
    stored->fd = -1;
    stored->idle = &binaries->idle;
    g_ptr_array_add(binaries->all, stored);
    return stored;
}

static enum binary_state state_from_errno(void)
{
    if (errno == EACCES)
        return BINARY_FORBIDDEN;
    return errno == EMFILE || errno == ENFILE ? BINARY_NO_RESOURCE : BINARY_MISSING;
}

static enum binary_state examine(const struct file_claim *claim, int fd,
                                 struct elf_summary *summary)
{
    bool by_build_id = claim->build_id.size;
    bool is_own_vdso = strcmp(claim->path, VDSO_PATH) == 0;
    if (!by_build_id && !is_own_vdso && !claim_matches_inode(claim, fd))
        return claim->inode ? BINARY_REPLACED : BINARY_MISSING;
    if (!elf_headers_summarise(fd, summary))
        return by_build_id ? BINARY_REPLACED : BINARY_MALFORMED;
    if (!by_build_id || build_id_equal(&summary->build_id, &claim->build_id))
        return BINARY_READABLE;
    g_clear_pointer(&summary->segments, g_array_unref);
    return BINARY_REPLACED;
}

// The descriptor and summary of the claimed file, or -1 and the most telling reason.
static int search_file(const struct file_claim *claim, const struct file_search *search,
                       struct elf_summary *summary, enum binary_state *failure)
{
    *failure = BINARY_MISSING;
    for (unsigned place = 0; place < search->place_count; place++) {
        AUTO_FD int fd = search->open_place(search->context, place);
        enum binary_state state = fd < 0 ? state_from_errno() : examine(claim, fd, summary);
        if (state == BINARY_READABLE)
            return g_steal_fd(&fd);
        *failure = MAX(*failure, state);
    }
    log_debug("%s %s", claim->path, binary_state_text(*failure));
    return -1;
}

// The binary that an opened file is, be it one whose descriptor was closed or a new one.
static struct stored_binary *adopt(struct binaries *binaries, const char *path,
                                   struct stored_binary *known, int fd, struct elf_summary *summary)
{
    g_autoptr(GArray) segments = summary->segments;
    g_autofree char *key = summary->build_id.size ? build_key(path, &summary->build_id) : NULL;
    if (key)
        known = g_hash_table_lookup(binaries->by_key, key);
    else if (known && !stored_binary_is_unchanged(known, fd))
        known = NULL;

    if (!known || !known->segments) {
        known = add_binary(binaries, path, &summary->build_id);
        known->segments = g_steal_pointer(&segments);
        known->binary.architecture = summary->architecture;
        known->binary.entry_elf_addr = summary->entry_elf_addr;
        known->binary.is_go = summary->is_go;
    }
    if (binary_fd(&known->binary) < 0)
        stored_binary_open(known, fd);
    else
        close(fd);
    if (key)
        g_hash_table_insert(binaries->by_key, g_steal_pointer(&key), known);
    return known;
}

struct binary *binaries_get(struct binaries *binaries, const struct file_claim *claim,
                            const struct file_search *search)
{
    g_autofree char *key = claim_key(claim);
    struct stored_binary *known = g_hash_table_lookup(binaries->by_key, key);
    // A build id that is claimed needs no second look, but a known inode may have changed hands.
    if (known && binary_fd(&known->binary) >= 0 &&
        (claim->build_id.size || known->binary.is_vdso || claim_matches_inode(claim, known->fd)))
        return binary_hold(&known->binary);

    struct elf_summary summary;
    enum binary_state failure;
    int fd = search_file(claim, search, &summary, &failure);
    if (fd >= 0) {
        known = adopt(binaries, claim->path, known, fd, &summary);
    } else if (!known || (known->segments && !claim->build_id.size)) {
        known = add_binary(binaries, claim->path, &claim->build_id);
        known->binary.state = failure;
    } else if (known->fd < 0) {
        known->binary.state = failure;
    }
    g_hash_table_insert(binaries->by_key, g_steal_pointer(&key), known);
    return binary_hold(&known->binary);
}
