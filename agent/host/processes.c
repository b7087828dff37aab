#include "host/processes.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/container.h"
#include "host/files.h"
#include "host/proc.h"

#define KERNEL_NAME_LENGTH 15
#define LONGEST_SHOWN_COMMAND 2000
#define SHORTEST_SPAN_NS (100 * NS_PER_MS)
#define LONGEST_SPAN_NS (30 * NS_PER_S)

static bool is_alive(const struct proc_stat *stat)
{
    return (stat->state != 'Z' && stat->state != 'X') || stat->threads > 1;
}

static bool path_has_name(const char *path, const char *name)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return g_strcmp0(path, name) == 0 || (slash && g_str_equal(slash + 1, name));
}

bool process_has_name(uint32_t pid, const char *name)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, 0, &stat) || !is_alive(&stat))
        return false;
    if (g_str_equal(stat.name, name))
        return true;
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    g_auto(GStrv) words = proc_command_line(pid);
    if (path_has_name(program, name) || (words && path_has_name(words[0], name)))
        return true;
    // A script with a long name: the kernel keeps its start, and the interpreter got the rest.
    bool cut = strlen(stat.name) == KERNEL_NAME_LENGTH && g_str_has_prefix(name, stat.name);
    for (char **word = words; cut && word && *word; word++)
        if (path_has_name(*word, name))
            return true;
    return false;
}

static struct error *no_such_name(const GArray *pids, const char *name)
{
    struct error *error =
        error_new(CODE_TARGET_NOT_FOUND, "look its name up with: ps -e -o pid,comm",
                  "no running process is named '%s'", name);
    unsigned nearest = MAX(2, strlen(name) / 3) + 1;
    for (unsigned i = 0; i < pids->len; i++) {
        struct proc_stat stat;
        if (!proc_read_stat(g_array_index(pids, uint32_t, i), 0, &stat) || !is_alive(&stat))
            continue;
        unsigned distance = strcasestr(stat.name, name) ? 1 : text_distance(stat.name, name);
        if (distance < nearest && !g_str_equal(stat.name, name)) {
            nearest = distance;
            g_autofree char *word = text_command_line((const char *[]){stat.name}, 1);
            error = error_with_fix(error, "did you mean --name %s?", word);
        }
    }
    return error;
}

struct error *processes_named(const char *name, GArray **pids)
{
    g_autoptr(GArray) all = proc_all_pids();
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (unsigned i = 0; i < all->len; i++) {
        uint32_t pid = g_array_index(all, uint32_t, i);
        if (pid != (uint32_t)getpid() && process_has_name(pid, name))
            g_array_append_val(named, pid);
    }
    if (!named->len)
        return no_such_name(all, name);
    *pids = g_steal_pointer(&named);
    return NULL;
}

struct reading {
    uint32_t pid;
    struct proc_stat stat;
    uint64_t cpu_ns;
    double cpus;
};

struct process_list {
    GMutex lock;
    GHashTable *readings; // pid to struct reading
    uint64_t read_ns;
};

struct process_list *process_list_create(void)
{
    struct process_list *list = g_new0(struct process_list, 1);
    g_mutex_init(&list->lock);
    list->readings = g_hash_table_new(NULL, NULL);
    return list;
}

void process_list_destroy(struct process_list *list)
{
    if (!list)
        return;
    g_hash_table_unref(list->readings);
    g_mutex_clear(&list->lock);
    g_free(list);
}

static void read_all(struct process_list *list)
{
    uint64_t now_ns = clock_now_ns();
    GHashTable *readings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) pids = proc_all_pids();
    for (unsigned i = 0; i < pids->len; i++) {
        struct reading now = {.pid = g_array_index(pids, uint32_t, i)};
        if (!proc_read_stat(now.pid, 0, &now.stat) || !is_alive(&now.stat))
            continue;
        if (!proc_cpu_ns(now.pid, &now.cpu_ns))
            now.cpu_ns = now.stat.user_ns + now.stat.system_ns;
        const struct reading *last = g_hash_table_lookup(list->readings, GUINT_TO_POINTER(now.pid));
        uint64_t before_ns =
            last && last->stat.started_ns == now.stat.started_ns ? last->cpu_ns : 0;
        now.cpus = (double)(MAX(now.cpu_ns, before_ns) - before_ns) / (now_ns - list->read_ns);
        g_hash_table_insert(readings, GUINT_TO_POINTER(now.pid), g_memdup2(&now, sizeof now));
    }
    g_hash_table_unref(list->readings);
    list->readings = readings;
    list->read_ns = now_ns;
}

// Names are looked up once for each listing: a user's may come over the network.
struct labels {
    GHashTable *users;
    GHashTable *containers;
};

static const char *user_label(struct labels *labels, uint32_t uid)
{
    if (!g_hash_table_contains(labels->users, GUINT_TO_POINTER(uid)))
        g_hash_table_insert(labels->users, GUINT_TO_POINTER(uid), proc_user_name(uid));
    return g_hash_table_lookup(labels->users, GUINT_TO_POINTER(uid));
}

static const char *container_of(struct labels *labels, uint32_t pid)
{
    g_autofree char *id = container_id_of(pid);
    if (id && !g_hash_table_contains(labels->containers, id))
        g_hash_table_insert(labels->containers, g_strdup(id), container_label(id));
    return id ? g_hash_table_lookup(labels->containers, id) : NULL;
}

static json_t *describe(const struct reading *reading, struct labels *labels)
{
    const struct proc_stat *stat = &reading->stat;
    struct proc_status status;
    if (!proc_read_status(reading->pid, &status))
        return NULL;
    g_auto(GStrv) words = stat->kernel_thread ? NULL : proc_command_line(reading->pid);
    g_autofree char *line = words ? g_strjoinv(" ", words) : g_strdup_printf("[%s]", stat->name);
    line[strnlen(line, LONGEST_SHOWN_COMMAND)] = '\0';
    return json_pack(
        "{sI sI so so so sf sf sI sI sb so}", "pid", (json_int_t)reading->pid, "parent_pid",
        (json_int_t)stat->parent_pid, "user", json_text(user_label(labels, status.effective_uid)),
        "name", json_text(stat->name), "command", json_text(line), "cpu", reading->cpus, "cpu_s",
        seconds_from_ns(reading->cpu_ns), "threads", (json_int_t)stat->threads, "resident_bytes",
        (json_int_t)stat->resident_bytes, "kernel", stat->kernel_thread, "container",
        json_text(container_of(labels, reading->pid)));
}

static int busiest_first(const void *left, const void *right)
{
    const struct reading *a = left;
    const struct reading *b = right;
    if (a->cpus != b->cpus)
        return a->cpus < b->cpus ? 1 : -1;
    return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

json_t *process_list_rows(struct process_list *list)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&list->lock);
    if (!list->read_ns || clock_now_ns() - list->read_ns > LONGEST_SPAN_NS) {
        read_all(list);
        g_usleep(SHORTEST_SPAN_NS / NS_PER_US);
    }
    if (clock_now_ns() - list->read_ns >= SHORTEST_SPAN_NS)
        read_all(list);

    g_autoptr(GHashTable) users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) containers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct labels labels = {users, containers};
    g_autoptr(GList) readings = g_list_sort(g_hash_table_get_values(list->readings), busiest_first);
    json_t *rows = json_array();
    for (const GList *each = readings; each; each = each->next) {
        json_t *row = describe(each->data, &labels);
        if (row)
            json_array_append_new(rows, row);
    }
    return rows;
}
