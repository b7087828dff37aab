#include "symbols/package.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "host/files.h"

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._"
// Packages whose names start as the binary's does are tried first.
#define LIKELY_PREFIX 4

static GMappedFile *map_target_file(struct module *module, const char *path)
{
    g_autofree char *found = NULL;
    struct file_request request = request_by(module->files.binary, PLACE_TARGET, path);
    AUTO_FD int fd = module->opener->open(module->opener, &request, &found);
    return fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, false, NULL);
}

static bool lists_binary(struct module *module, const char *package)
{
    g_autofree char *list_path = g_strdup_printf("/var/lib/dpkg/info/%s.list", package);
    g_autoptr(GMappedFile) list = map_target_file(module, list_path);
    // Where /usr is merged, a package may know /usr/lib as /lib.
    const char *path = module->description.path;
    g_autofree char *line =
        g_strconcat(path + (g_str_has_prefix(path, "/usr/") ? 4 : 0), "\n", NULL);
    return list && g_mapped_file_get_length(list) &&
           memmem(g_mapped_file_get_contents(list), g_mapped_file_get_length(list), line,
                  strlen(line));
}

// As dpkg names their lists: with the architecture, if several can be installed at once.
static GPtrArray *installed_packages(struct module *module, enum package_search search)
{
    GPtrArray *packages = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMappedFile) status = map_target_file(module, "/var/lib/dpkg/status");
    g_autofree char *text =
        status ? g_strndup(g_mapped_file_get_contents(status), g_mapped_file_get_length(status))
               : NULL;
    for (char *entry = text, *end = NULL; entry && (end = strstr(entry, "\n\n")); entry = end + 2) {
        *end = '\0';
        g_autofree char *name = host_field_text(entry, "Package");
        bool is_likely = name && strncmp(name, module->description.name, LIKELY_PREFIX) == 0;
        if (!name || (!is_likely && search != SEARCH_ALL_PACKAGES))
            continue;
        g_autofree char *architecture = host_field_text(entry, "Architecture");
        if (g_strcmp0(architecture, "all") == 0)
            continue;
        char *package =
            g_strconcat(name, strstr(entry, "\nMulti-Arch: same") ? ":" : NULL, architecture, NULL);

        g_ptr_array_insert(packages, is_likely ? 0 : -1, package);
    }
    return packages;
}

static char *apt_command(const char *package)
{
    int length = (int)strspn(package, NAME_LETTERS);
    if (g_str_has_prefix(package, "libc6") || g_str_has_prefix(package, "libc-"))
        return g_strdup("sudo apt install libc6-dbg");
    const char *python = strstr(package, "python3.");
    if (python)
        return g_strdup_printf("sudo apt install python3.%d-dbg",
                               (int)g_ascii_strtoll(python + strlen("python3."), NULL, 10));
    return g_strdup_printf("sudo apt install %.*s-dbgsym (from the distribution's debug archive)",
                           length, package);
}

// Fedora and others note the package in each binary.
static char *rpm_command(const struct mapped_elf *binary)
{
    struct bytes note = mapped_elf_note(binary, "FDO", NT_FDO_PACKAGING_METADATA);
    g_autoptr(json_t) package = json_loads(bytes_string(&note), 0, NULL);
    const char *name = json_string_value(json_object_get(package, "name"));
    if (!name || g_strcmp0(json_string_value(json_object_get(package, "type")), "rpm") != 0)
        return NULL;
    return g_strdup_printf("sudo dnf debuginfo-install %.*s", (int)strspn(name, NAME_LETTERS),
                           name);
}

char *package_debug_command(struct module *module, enum package_search search)
{
    // Packagers leave a link to the debug file that they split off.
    if (!mapped_elf_section(module->files.binary, ".gnu_debuglink", NULL).left)
        return NULL;
    char *command = rpm_command(module->files.binary);
    g_autoptr(GPtrArray) packages = command ? NULL : installed_packages(module, search);
    for (unsigned i = 0; !command && i < packages->len; i++)
        if (lists_binary(module, packages->pdata[i]))
            command = apt_command(packages->pdata[i]);
    return command;
}
