#include "symbols/dwarf_split.h"

#include <dwarf.h>

#include "symbols/dwarf_package.h"
#include "symbols/sandbox.h"

// What libdw takes for the binary's own folder: see sandbox.h.
#define OWN_FOLDER "/proc/self/fd/"

// At its path, or by its name below --symbols or beside the binary.
static int open_by_name(const struct split_search *search, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(search->module_path);
    const char *name = strrchr(path, '/') ?: path;
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    g_autofree char *placed = g_str_has_prefix(path, OWN_FOLDER)
                                  ? g_build_filename(folder, path + strlen(OWN_FOLDER), NULL)
                                  : g_strdup(path);
    const struct file_request requests[] = {request_by(search->author, PLACE_TARGET, placed),
                                            {PLACE_SYMBOL_FOLDERS, name},
                                            request_by(search->author, PLACE_TARGET, beside)};
    int fd = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(requests) && fd < 0; i++) {
        g_autofree char *found = NULL;
        fd = search->opener->open(search->opener, &requests[i], &found);
    }
    return fd;
}

// libdw checks the id of what it is given.
static int open_split_file(void *context, const char *path)
{
    struct split_search *search = context;
    if (!search->tried_package) {
        g_autofree char *package_path = g_strconcat(search->module_path, ".dwp", NULL);
        search->package = mapped_elf_open(open_by_name(search, package_path));
        search->tried_package = true;
    }
    int fd = dwarf_package_extract(search->package, search->unit_id);
    return fd < 0 ? open_by_name(search, path) : fd;
}

bool split_find(struct split_search *search, Dwarf_Die *unit, Dwarf_Die *whole)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &search->unit_id, NULL, NULL);
    if (type == DW_UT_skeleton) {
        sandbox_route_opens(open_split_file, search);
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        sandbox_route_opens(NULL, NULL);
    }
    *whole = split.addr ? split : *unit;
    return type != DW_UT_skeleton || split.addr;
}
