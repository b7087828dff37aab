#include "host/container.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "host/files.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define HEX_DIGITS "0123456789abcdef"
#define LARGEST_ENGINE_FILE (16 << 20)
#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/*"

// "ID", "docker-ID.scope", "libpod-ID", "cri-containerd-ID.scope"... but not a container's monitor.
static char *id_in_cgroup_name(const char *name)
{
    const char *start = name + strlen(name);
    if (g_str_has_suffix(name, ".scope"))
        start -= strlen(".scope");
    if (start - name < ID_LENGTH || strstr(name, "conmon"))
        return NULL;
    start -= ID_LENGTH;
    bool whole = start == name || start[-1] == '-' || start[-1] == ':';
    return whole && strspn(start, HEX_DIGITS) == ID_LENGTH ? g_strndup(start, ID_LENGTH) : NULL;
}

char *container_id_of(uint32_t pid)
{
    g_autofree char *membership = host_read("/proc/%u/cgroup", pid);
    g_auto(GStrv) names = g_strsplit_set(membership ?: "", "/\n", -1);
    char *id = NULL;
    // From the end, so that the innermost container is found.
    for (unsigned i = g_strv_length(names); !id && i-- > 0;)
        id = id_in_cgroup_name(names[i]);
    return id;
}

// Files in home folders are their owners' to shape, so they may be devices, or huge.
static json_t *read_json(const char *path)
{
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    g_autofree char *text = host_read_start(path, LARGEST_ENGINE_FILE, NULL);
    return text ? json_loads(text, 0, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void add_name(GHashTable *names, const char *id, const char *name)
{
    if (id && name && !g_hash_table_contains(names, id))
        g_hash_table_insert(names, g_strdup(id), g_strdup(name + (*name == '/')));
}

static void add_docker(GHashTable *names, const json_t *config, G_GNUC_UNUSED const char *folder)
{
    add_name(names, text_at(config, "ID"), text_at(config, "Name"));
}

static void add_podman(GHashTable *names, const json_t *list, G_GNUC_UNUSED const char *folder)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *container = json_array_get(list, i);
        const json_t *name = json_array_get(json_object_get(container, "names"), 0);
        add_name(names, text_at(container, "id"), json_string_value(name));
    }
}

static void add_containerd(GHashTable *names, const json_t *config, const char *folder)
{
    const json_t *notes = json_object_get(config, "annotations");
    const char *pod = text_at(notes, "io.kubernetes.cri.sandbox-name");
    const char *member = text_at(notes, "io.kubernetes.cri.container-name");
    g_autofree char *in_pod = pod && member ? g_strconcat(pod, "/", member, NULL) : NULL;
    add_name(names, folder, in_pod ?: text_at(notes, "nerdctl/name"));
}

static void add_files(GHashTable *names, const char *pattern,
                      void (*add)(GHashTable *names, const json_t *file, const char *folder))
{
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autoptr(json_t) file = read_json(found.gl_pathv[i]);
        g_autofree char *folder = g_path_get_dirname(found.gl_pathv[i]);
        add(names, file, strrchr(folder, '/') + 1);
    }
    globfree(&found);
}

// From id to name, for stopped containers too. The system's engines come first, so that no user can
// rename their containers. `id` narrows the search, and may be "*".
static GHashTable *read_names(const char *id)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(json_t) settings = read_json("/etc/docker/daemon.json");
    const char *docker_root = text_at(settings, "data-root") ?: "/var/lib/docker";
    g_autofree char *tasks = g_strdup_printf("/run/{,k3s/}" CONTAINERD_TASKS "/%s/config.json", id);
    add_files(names, tasks, add_containerd);
    const char *const places[][2] = {
        {docker_root, "/var/lib"},
        {"/home/*/.local/share/docker", "/home/*/.local/share"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *docker =
            g_strdup_printf("%s/containers/%s/config.v2.json", places[i][0], id);
        g_autofree char *podman = g_strdup_printf(
            "%s/containers/storage/*-containers/{,volatile-}containers.json", places[i][1]);
        add_files(names, docker, add_docker);
        add_files(names, podman, add_podman);
    }
    return names;
}

char *container_label(const char *id)
{
    g_autoptr(GHashTable) names = read_names(id);
    return g_strdup(g_hash_table_lookup(names, id)) ?: g_strndup(id, SHORT_ID_LENGTH);
}

struct wanted {
    const char *text;
    GHashTable *names;
};

static bool name_matches(const char *name, const char *text)
{
    const char *member = name ? strchr(name, '/') : NULL;
    return g_strcmp0(name, text) == 0 || (member && g_str_equal(member + 1, text));
}

static gboolean is_wanted_name(G_GNUC_UNUSED void *id, void *name, void *text)
{
    return name_matches(name, text);
}

static bool has_name(const char *cgroup_name, const void *data)
{
    const struct wanted *wanted = data;
    g_autofree char *id = id_in_cgroup_name(cgroup_name);
    return id && name_matches(g_hash_table_lookup(wanted->names, id), wanted->text);
}

static bool has_id_prefix(const char *cgroup_name, const void *data)
{
    const struct wanted *wanted = data;
    g_autofree char *id = id_in_cgroup_name(cgroup_name);
    return id && g_ascii_strncasecmp(id, wanted->text, strlen(wanted->text)) == 0;
}

static bool is_named(const char *cgroup_name, const void *data)
{
    const struct wanted *wanted = data;
    return g_str_equal(cgroup_name, wanted->text);
}

// containerd's own client lets any word be an id, and names the cgroup after it.
static bool is_containerd_task(const char *text)
{
    g_auto(GStrv) spaces = host_list("/run/containerd/io.containerd.runtime.v2.task");
    for (char **space = spaces; *space; space++) {
        g_auto(GStrv) tasks = host_list("/run/containerd/io.containerd.runtime.v2.task/%s", *space);
        if (g_strv_contains((const char *const *)tasks, text))
            return true;
    }
    return false;
}

struct error *container_find(const char *name_or_id, struct cgroup **out)
{
    const char *scheme = strstr(name_or_id, "://");
    const char *text = scheme ? scheme + strlen("://") : name_or_id + (*name_or_id == '/');
    if (!*text)
        return error_new(CODE_USAGE, "give its name or id", "no container was named");
    g_autoptr(GHashTable) names = read_names("*");
    struct wanted wanted = {text, names};
    bool known = g_hash_table_find(names, is_wanted_name, (void *)text);
    g_autoptr(GPtrArray) found = cgroups_matching(known ? has_name : has_id_prefix, &wanted);
    if (!found->len && is_containerd_task(text)) {
        g_ptr_array_unref(found);
        found = cgroups_matching(is_named, &wanted);
    }
    if (found->len > 1)
        return error_new(CODE_USAGE, "give its full id", "'%s' fits %u running containers", text,
                         found->len);
    if (found->len) {
        *out = g_ptr_array_steal_index(found, 0);
        return NULL;
    }
    if (known)
        return error_new(CODE_TARGET_NOT_FOUND,
                         "start it; from inside another container, share the "
                         "host's pid and cgroup namespaces",
                         "container '%s' exists, but is not running here", text);
    return error_new(CODE_TARGET_NOT_FOUND,
                     "give the id that docker ps, podman ps or crictl ps shows; only root can "
                     "look names up",
                     "no running container has the name or id '%s'", text);
}
