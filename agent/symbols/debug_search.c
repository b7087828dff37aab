#include "symbols/debug_search.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>

#include "base/cleanup.h"

#define LARGEST_MINI_DEBUG (256 << 20)

struct symbol_file {
    char *name;
    struct build_id build_id;
    uint32_t number;
};

struct search {
    struct opener *opener;
    struct found_files *files;
    struct build_id build_id;
    const char *link_name; // "" without a debug link
    uint32_t link_checksum;
    // Takes over a file of the right build and its path, and tells whether the search is over.
    bool (*take)(struct search *search, struct mapped_elf *file, char *path);
    struct mapped_elf *shared;
};

struct file_request request_by(const struct mapped_elf *author, enum place place, const char *path)
{
    return (struct file_request){place, path, .author_uid = author ? author->status.st_uid : 0,
                                 .author_gid = author ? author->status.st_gid : 0};
}

const struct mapped_elf *found_files_dwarf(const struct found_files *files)
{
    if (mapped_elf_has_dwarf(files->binary))
        return files->binary;
    return mapped_elf_has_dwarf(files->debug) ? files->debug : NULL;
}

static void note(GPtrArray *list, char *text)
{
    if (g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(list, text);
}

// NULL if it is of the same build.
static char *why_not_same_build(const struct search *search, const struct mapped_elf *file)
{
    if (search->build_id.size) {
        g_autofree char *found = build_id_text(&file->build_id);
        return build_id_equal(&file->build_id, &search->build_id)
                   ? NULL
                   : g_strdup_printf("has build id %s", *found ? found : "none");
    }
    if (!*search->link_name)
        return g_strdup("cannot be checked, for want of a build id or a debug link");
    size_t size = 0;
    const void *contents = g_bytes_get_data(file->contents, &size);
    return libdeflate_crc32(0, contents, size) == search->link_checksum
               ? NULL
               : g_strdup("fails the checksum in the binary's debug link");
}

static bool try_file(struct search *search, struct file_request request)
{
    g_autofree char *path = NULL;
    AUTO_MAPPED_ELF file = mapped_elf_open(search->opener->open(search->opener, &request, &path));
    if (path)
        note(search->files->looked_in, g_strdup(path));
    if (!file || !path)
        return false;
    g_autofree char *reason = why_not_same_build(search, file);
    if (!reason)
        return search->take(search, g_steal_pointer(&file), g_steal_pointer(&path));
    note(search->files->mismatches, g_strdup_printf("%s %s", path, reason));
    return false;
}

// Takes over `path`.
static bool try_path(struct search *search, char *path)
{
    g_autofree char *owned = path;
    const struct mapped_elf *author = found_files_dwarf(search->files) ?: search->files->binary;
    // A container's debug packages may be installed in it or on its host.
    return try_file(search, request_by(author, PLACE_TARGET, owned)) ||
           (g_str_has_prefix(owned, SYSTEM_DEBUG_FOLDER) &&
            try_file(search, request_by(author, PLACE_SYSTEM_DEBUG, owned)));
}

static bool try_build_id_path(struct search *search)
{
    g_autofree char *id = build_id_text(&search->build_id);
    return *id && try_path(search, g_strdup_printf(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
                                                   id, id + 2));
}

static void symbol_file_clear(void *file)
{
    g_free(((struct symbol_file *)file)->name);
}

static const GArray *symbol_files(struct opener *opener)
{
    if (opener->symbol_files)
        return opener->symbol_files;
    opener->symbol_files = g_array_new(false, false, sizeof(struct symbol_file));
    g_array_set_clear_func(opener->symbol_files, symbol_file_clear);
    for (struct file_request request = {PLACE_SYMBOL_FOLDERS, ""};; request.number++) {
        g_autofree char *path = NULL;
        AUTO_MAPPED_ELF file = mapped_elf_open(opener->open(opener, &request, &path));
        if (!path)
            return opener->symbol_files;
        if (!file)
            continue;
        struct symbol_file entry = {g_path_get_basename(path), file->build_id, request.number};
        g_array_append_val(opener->symbol_files, entry);
    }
}

// Files of any name are known by their build id, and those of a likely name are worth a complaint.
static bool try_symbol_folders(struct search *search, const char *name)
{
    const GArray *files = symbol_files(search->opener);
    g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
    const char *likely_names[] = {name, debug_name, search->link_name, NULL};
    for (unsigned i = 0; i < files->len; i++) {
        const struct symbol_file *file = &g_array_index(files, struct symbol_file, i);
        bool is_same = search->build_id.size && build_id_equal(&file->build_id, &search->build_id);
        if ((is_same || g_strv_contains(likely_names, file->name)) &&
            try_file(search, (struct file_request){PLACE_SYMBOL_FOLDERS, "", file->number}))
            return true;
    }
    return false;
}

static unsigned worth(const struct mapped_elf *file)
{
    return 2 * mapped_elf_has_dwarf(file) + (mapped_elf_section(file, ".symtab", NULL).left > 0);
}

static void read_debug_link(struct search *search)
{
    struct bytes link = mapped_elf_section(search->files->binary, ".gnu_debuglink", NULL);
    search->link_name = bytes_string(&link);
    bytes_take(&link, link.left - sizeof(uint32_t));
    search->link_checksum = bytes_u32(&link);
}

static bool take_module_file(struct search *search, struct mapped_elf *file, char *path)
{
    struct found_files *files = search->files;
    g_autofree char *owned_path = path;
    if (!files->binary && mapped_elf_has_code(file)) {
        files->binary = file;
        read_debug_link(search);
    } else if (worth(file) > MAX(worth(files->binary), worth(files->debug))) {
        mapped_elf_destroy(files->debug);
        g_free(files->debug_path);
        files->debug = file;
        files->is_system_debug = g_str_has_prefix(path, SYSTEM_DEBUG_FOLDER "/");
        files->debug_path = g_steal_pointer(&owned_path);
    } else {
        mapped_elf_destroy(file);
    }
    return files->binary && found_files_dwarf(files);
}

// Where debuggers look.
static bool try_debug_link(struct search *search, const char *module_path)
{
    const char *name = search->link_name;
    g_autofree char *folder = g_path_get_dirname(module_path);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    if (!*name)
        return false;
    return (strcmp(beside, module_path) != 0 && try_path(search, g_steal_pointer(&beside))) ||
           try_path(search, g_build_filename(folder, ".debug", name, NULL)) ||
           try_path(search, g_build_filename(SYSTEM_DEBUG_FOLDER, folder, name, NULL));
}

static struct mapped_elf *unpack_mini_debug(const struct mapped_elf *binary)
{
    struct bytes packed = mapped_elf_section(binary, ".gnu_debugdata", NULL);
    lzma_ret outcome = LZMA_BUF_ERROR;
    for (size_t room = 16 * packed.left;
         room && room <= LARGEST_MINI_DEBUG && outcome == LZMA_BUF_ERROR; room *= 4) {
        g_autofree uint8_t *contents = g_malloc(room);
        size_t size = 0;
        outcome = lzma_stream_buffer_decode(&(uint64_t){LARGEST_MINI_DEBUG}, 0, NULL, packed.at,
                                            &(size_t){0}, packed.left, contents, &size, room);
        if (outcome == LZMA_OK)
            return mapped_elf_from_bytes(g_bytes_new_take(g_steal_pointer(&contents), size));
    }
    return NULL;
}

static void open_binary(struct search *search, const struct module_description *module)
{
    g_autofree char *path = NULL;
    struct file_request request = {PLACE_BINARY, ""};
    AUTO_MAPPED_ELF binary = mapped_elf_open(search->opener->open(search->opener, &request, &path));
    // It may have been overwritten in place since it was opened.
    if (binary &&
        (module->build_id.size ? build_id_equal(&binary->build_id, &module->build_id)
                               : written_unix_ns(&binary->status) == module->written_unix_ns)) {
        search->files->binary = g_steal_pointer(&binary);
        g_ptr_array_add(search->files->looked_in, g_strdup(module->path));
        read_debug_link(search);
    } else if (module->build_id.size && *module->path == '/') {
        try_path(search, g_strdup(module->path));
        g_ptr_array_set_size(search->files->mismatches, 0);
    }
}

struct found_files debug_search(struct opener *opener, const struct module_description *module)
{
    struct found_files files = {.looked_in = g_ptr_array_new_with_free_func(g_free),
                                .mismatches = g_ptr_array_new_with_free_func(g_free)};
    struct search search = {opener, &files, module->build_id, "", .take = take_module_file};
    open_binary(&search, module);
    bool is_complete = found_files_dwarf(&files) || try_symbol_folders(&search, module->name) ||
                       try_build_id_path(&search) || try_debug_link(&search, module->path);
    if (!is_complete && !found_files_dwarf(&files)) {
        try_file(&search, (struct file_request){PLACE_DOWNLOAD, ""});
        files.is_downloaded = found_files_dwarf(&files) != NULL;
    }
    if (!files.debug)
        files.mini_debug = unpack_mini_debug(files.binary);
    return files;
}

void found_files_clear(struct found_files *files)
{
    mapped_elf_destroy(files->binary);
    mapped_elf_destroy(files->debug);
    mapped_elf_destroy(files->mini_debug);
    g_free(files->debug_path);
    g_ptr_array_unref(files->looked_in);
    g_ptr_array_unref(files->mismatches);
}

static bool take_shared_file(struct search *search, struct mapped_elf *file, char *path)
{
    search->shared = file;
    g_free(path);
    return true;
}

struct mapped_elf *debug_search_shared(struct opener *opener, struct found_files *files,
                                       const char *module_path, char **missing)
{
    struct bytes link = mapped_elf_section(found_files_dwarf(files), ".gnu_debugaltlink", NULL);
    const char *path = bytes_string(&link);
    if (!*path)
        return NULL;
    struct search search = {opener, files, build_id_from(link.at, link.left), "",
                            .take = take_shared_file};
    g_autofree char *folder = g_path_get_dirname(files->debug_path ?: module_path);
    g_autofree char *name = g_path_get_basename(path);
    if (!try_path(&search, *path == '/' ? g_strdup(path) : g_build_filename(folder, path, NULL)) &&
        !try_symbol_folders(&search, name) && !try_build_id_path(&search))
        *missing = g_strdup(path);
    return search.shared;
}
