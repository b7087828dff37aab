#include "runtimes/code_map.h"

#include <glib.h>
#include <string.h>

// The largest programs have a few hundred thousand compiled functions at a time.
enum { MAX_BYTES = 128 << 20, BYTES_PER_RANGE = 96 };

struct code_map {
    GTree *by_end;
    size_t bytes;
    uint64_t version;
};

static int compare_addresses(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct code_map *code_map_create(void)
{
    struct code_map *map = g_new0(struct code_map, 1);
    map->by_end = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
    return map;
}

void code_map_destroy(struct code_map *map)
{
    g_tree_unref(map->by_end);
    g_free(map);
}

void code_map_clear(struct code_map *map)
{
    g_tree_remove_all(map->by_end);
    map->bytes = 0;
    map->version++;
}

static struct code_range *first_overlap(const struct code_map *map, uint64_t start, uint64_t end)
{
    GTreeNode *node = g_tree_upper_bound(map->by_end, GSIZE_TO_POINTER(start));
    struct code_range *range = node ? g_tree_node_value(node) : NULL;
    return range && range->start < end ? range : NULL;
}

static void remove_range(struct code_map *map, const struct code_range *range)
{
    map->bytes -= BYTES_PER_RANGE + strlen(range->name);
    g_tree_remove(map->by_end, GSIZE_TO_POINTER(range->end));
}

void code_map_add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
                  size_t name_size)
{
    uint64_t end = start + size;
    name_size = strnlen(name, MIN(name_size, CODE_MAX_NAME_BYTES));
    if (end <= start)
        return;
    map->version++;
    for (const struct code_range *old; (old = first_overlap(map, start, end));)
        remove_range(map, old);
    if (map->bytes > MAX_BYTES || !name_size)
        return;
    struct code_range *range = g_malloc0(sizeof *range + name_size + 1);
    range->start = start;
    range->end = end;
    memcpy(range->name, name, name_size);
    map->bytes += BYTES_PER_RANGE + name_size;
    g_tree_insert(map->by_end, GSIZE_TO_POINTER(end), range);
}

void code_map_move(struct code_map *map, uint64_t from, uint64_t to)
{
    const struct code_range *range = code_map_find(map, from);
    if (!range)
        return;
    g_autofree char *name = g_strdup(range->name);
    uint64_t size = range->end - range->start;
    remove_range(map, range);
    code_map_add(map, to, size, name, strlen(name));
}

struct code_range *code_map_find(const struct code_map *map, uint64_t runtime_addr)
{
    return first_overlap(map, runtime_addr, runtime_addr + 1);
}

uint64_t code_map_version(const struct code_map *map)
{
    return map->version;
}
