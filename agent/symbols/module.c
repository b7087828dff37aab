#include "symbols/module.h"

#include "base/cleanup.h"
#include "symbols/debug_info.h"

struct module *module_create(struct opener *opener, const struct module_description *description)
{
    struct module *module = g_new0(struct module, 1);
    module->description = *description;
    module->description.name = g_strdup(description->name);
    module->description.path = g_strdup(description->path);
    module->opener = opener;
    module->files = debug_search(opener, description);
    module->go = go_table_read(module->files.binary);
    module->go_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    module->symtab = symtab_create(
        &(struct symtab_inputs){module->files.binary, module->files.debug, module->files.mini_debug,
                                module->go, module->description.name});
    return module;
}

void module_destroy(struct module *module)
{
    debug_info_destroy(module->debug_info);
    symtab_destroy(module->symtab);
    go_table_destroy(module->go);
    g_hash_table_unref(module->go_names);
    found_files_clear(&module->files);
    g_free((char *)module->description.name);
    g_free((char *)module->description.path);
    g_free(module->package);
    g_free(module);
}

bool module_is_current(struct module *module, const struct module_description *description)
{
    if (module->description.id != description->id ||
        module->description.version != description->version)
        return false;
    g_autofree char *path = NULL;
    AUTO_FD int fd =
        module->opener->open(module->opener, &(struct file_request){PLACE_BINARY, ""}, &path);
    const struct stat *then = module->files.binary ? &module->files.binary->status : NULL;
    struct stat now;
    return !then || fstat(fd, &now) != 0 || now.st_ino != then->st_ino ||
           (now.st_size == then->st_size && written_unix_ns(&now) == written_unix_ns(then));
}

uint64_t module_elf_addr(const struct module *module, uint64_t address)
{
    const struct mapped_elf *file = module->files.binary ?: module->files.debug;
    return module->description.has_file_offsets && file
               ? mapped_elf_address_of_offset(file, address)
               : address;
}

struct debug_info *module_debug_info(struct module *module)
{
    if (!module->tried_debug_info && found_files_dwarf(&module->files))
        module->debug_info = debug_info_create(module->opener, &module->files,
                                               module->description.path, module->symtab);
    module->tried_debug_info = true;
    return module->debug_info;
}

void module_line(struct module *module, uint64_t elf_addr, const char **path, uint32_t *line)
{
    *path = NULL;
    *line = 0;
    if (module_debug_info(module)) {
        debug_info_line(module->debug_info, elf_addr, path, line);
    } else if (module->go) {
        struct go_frame frames[GO_DEEPEST_CHAIN];
        size_t depth = go_table_chain(module->go, elf_addr, frames);
        *path = depth ? frames[depth - 1].path : NULL;
        *line = depth ? frames[depth - 1].line : 0;
    }
}

static void add_go_chain(struct module *module, uint64_t elf_addr, GArray *links)
{
    struct go_frame frames[GO_DEEPEST_CHAIN];
    size_t depth = go_table_chain(module->go, elf_addr, frames);
    for (const struct go_frame *frame = frames; frame < frames + depth; frame++) {
        char *name = (char *)frame->name;
        struct demangled *names = g_hash_table_lookup(module->go_names, name);
        if (name && !names) {
            names = g_memdup2(&(struct demangled){name, name}, sizeof *names);
            g_hash_table_insert(module->go_names, name, names);
        }
        struct chain_link link = {names, name ? frame->path : NULL, frame->first_line, frame->path,
                                  frame->line};
        g_array_append_val(links, link);
    }
}

// Whether debug info describes another function than the symbol's, which has the same code. Names
// that start with an underscore are mere aliases.
static bool is_folded(struct module *module, const struct function *function,
                      const struct demangled *described)
{
    return *described->name != '_' &&
           strcmp(described->full_name, function->names.full_name) != 0 &&
           symtab_has_alias(module->symtab, function, described->name);
}

const struct function *module_chain(struct module *module, uint64_t elf_addr, bool with_lines,
                                    GArray *links)
{
    const struct function *function = symtab_function(module->symtab, elf_addr);
    g_array_set_size(links, 0);
    if (with_lines && module_debug_info(module))
        debug_info_chain(module->debug_info, elf_addr, links);
    else if (with_lines && module->go)
        add_go_chain(module, elf_addr, links);
    if (!links->len) {
        struct chain_link link = {0};
        if (with_lines)
            module_line(module, elf_addr, &link.path, &link.line);
        g_array_append_val(links, link);
    }
    // clang wraps the body of an OpenMP region in a second function, which the source knows nothing
    // of.
    if (links->len > 1 &&
        strstr(g_array_index(links, struct chain_link, links->len - 2).names->name,
               ".omp_outlined"))
        g_array_set_size(links, links->len - 1);
    // The symbol's name is the one that stays the same with and without debug info.
    struct chain_link *outermost = &g_array_index(links, struct chain_link, links->len - 1);
    if (!outermost->names || (function->symbol && !is_folded(module, function, outermost->names)))
        outermost->names = &function->names;
    if (with_lines && !outermost->defined_in)
        module_line(module, function->start, &outermost->defined_in, &outermost->defined_at);
    return function;
}
