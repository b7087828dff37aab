#include "symbols/source_text.h"

#include <errno.h>

#include "base/cleanup.h"
#include "symbols/debug_info.h"

#define LARGEST_SOURCE (256 << 20)
#define LONGEST_LINE 1000
#define MOST_FOLDERS_UP 2

struct source {
    const char *path;
    char *found_path;
    bool is_offered; // below --sources or from debuginfod, where its age means nothing
    struct stat status;
    GMappedFile *contents;
    GPtrArray *diagnoses;
};

static const char *why_unread(enum place place)
{
    if (errno == EACCES && place == PLACE_TARGET)
        return "Permission denied to the user who runs or owns the program";
    return errno == EINVAL ? "not a regular file" : strerror(errno);
}

static int try_place(struct module *module, struct source *source, struct file_request request,
                     GString *tried)
{
    g_clear_pointer(&source->found_path, g_free);
    int fd = module->opener->open(module->opener, &request, &source->found_path);
    source->is_offered = request.place != PLACE_TARGET;
    if (fd < 0 && source->found_path && tried)
        g_string_append_printf(tried, "; %s: %s", source->found_path, why_unread(request.place));
    return fd;
}

// How many parts of its path a file below --sources must share. A library's malloc.c or src/lib.rs
// is not the one in the user's project.
static uint32_t parts_to_match(const struct module *module, const char *path)
{
    static const char *const library_homes[] = {
        "/usr/include/", "/usr/lib/", "/usr/local/go/", "/rustc/",         "/rust/deps/",
        "/.cargo/",      "/.rustup/", "/pkg/mod/",      "/site-packages/", "/node_modules/"};
    bool is_library = module->files.is_system_debug;
    for (size_t i = 0; i < G_N_ELEMENTS(library_homes); i++)
        is_library |= strstr(path, library_homes[i]) != NULL;
    if (!is_library)
        return 1;
    uint32_t parts = 1;
    for (const char *at = g_strrstr(path, "/src/") ?: strrchr(path, '/') ?: ""; *at; at++)
        parts += *at == '/';
    return parts;
}

// A build that hides its folder leaves paths that start at the binary's folder or one above it.
static int open_near_binary(struct module *module, struct source *source,
                            const struct mapped_elf *author, GString *tried)
{
    g_autofree char *folder = g_path_get_dirname(module->description.path);
    g_autoptr(GString) above = g_string_new(folder);
    int fd = -1;
    for (int up = 0; fd < 0 && up <= MOST_FOLDERS_UP; up++, g_string_append(above, "/..")) {
        g_autofree char *path = g_canonicalize_filename(source->path, above->str);
        fd = try_place(module, source, request_by(author, PLACE_TARGET, path), up ? NULL : tried);
    }
    return fd;
}

static int open_source(struct module *module, struct source *source, GString *tried)
{
    const struct mapped_elf *author = found_files_dwarf(&module->files) ?: module->files.binary;
    struct file_request offered = {PLACE_SOURCE_FOLDERS, source->path,
                                   parts_to_match(module, source->path)};
    int fd = try_place(module, source, offered, tried);
    if (fd < 0)
        fd = try_place(module, source, (struct file_request){PLACE_DOWNLOAD, source->path}, tried);
    if (fd >= 0)
        return fd;
    if (*source->path == '/')
        return try_place(module, source, request_by(author, PLACE_TARGET, source->path), tried);
    return *module->description.path == '/' && !module->files.is_system_debug
               ? open_near_binary(module, source, author, tried)
               : -1;
}

static void read_source(struct module *module, struct source *source)
{
    g_autoptr(GString) tried = g_string_new(NULL);
    AUTO_FD int fd = open_source(module, source, tried);
    if (fd >= 0 && fstat(fd, &source->status) == 0 && source->status.st_size <= LARGEST_SOURCE)
        source->contents = g_mapped_file_new_from_fd(fd, false, NULL);
    if (source->contents)
        return;
    if (fd >= 0)
        g_string_append_printf(tried, "; %s is over %d MiB", source->found_path,
                               LARGEST_SOURCE >> 20);
    diagnoses_add(
        source->diagnoses, CODE_NO_SOURCE, SEVERITY_WARNING,
        module->files.is_system_debug
            ? "unpack its source package (apt source, dnf download --source) in a folder and run: "
              "hotline resolve RESULT --sources DIR"
            : "where the sources are, run: hotline resolve RESULT --sources DIR (or --sources "
              "BUILD_DIR=DIR to map one folder to another)",
        "%s was compiled from %s, which could not be read%s", module->description.name,
        source->path, tried->str);
}

static void check_source(struct module *module, struct source *source, struct bytes text)
{
    static const char fix[] = "rebuild and record again, or put the text that was compiled in a "
                              "folder and run: hotline resolve RESULT --sources DIR";
    const struct mapped_elf *built = module->files.binary ?: module->files.debug;
    uint8_t wanted[MD5_SIZE], found[MD5_SIZE];
    if (module->debug_info && debug_info_checksum(module->debug_info, source->path, wanted)) {
        g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
        g_checksum_update(checksum, text.at, (gssize)text.left);
        g_checksum_get_digest(checksum, found, &(size_t){sizeof found});
        if (memcmp(wanted, found, sizeof found) != 0)
            diagnoses_add(source->diagnoses, CODE_SOURCE_CHANGED, SEVERITY_WARNING, fix,
                          "%s is not the text that %s was compiled from: its checksum differs, so "
                          "times may stand beside the wrong lines",
                          source->found_path, module->description.name);
    } else if (built && written_unix_ns(&source->status) > written_unix_ns(&built->status) &&
               !module->files.is_downloaded) {
        diagnoses_add(source->diagnoses, CODE_SOURCE_CHANGED,
                      source->is_offered ? SEVERITY_INFO : SEVERITY_WARNING, fix,
                      "%s is newer than %s, so times may stand beside the wrong lines",
                      source->found_path, module->description.name);
    }
}

static void put_lines(struct bytes text, uint32_t first, uint32_t last, GByteArray *answer)
{
    if (text.left >= 3 && memcmp(text.at, "\xef\xbb\xbf", 3) == 0)
        bytes_take(&text, 3);
    for (uint32_t number = 1; text.left && number <= last; number++) {
        const uint8_t *end = memchr(text.at, '\n', text.left);
        size_t length = end ? (size_t)(end - text.at) : text.left;
        const char *line = (const char *)bytes_take(&text, length + (end != NULL));
        if (number < first)
            continue;
        length -= length && line[length - 1] == '\r';
        g_autofree char *valid = g_utf8_make_valid(line, (gssize)MIN(length, LONGEST_LINE));
        wire_string(answer, valid);
    }
}

void source_text_put(struct module *module, struct bytes arguments, GByteArray *answer)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    struct source source = {.path = bytes_string(&arguments), .diagnoses = diagnoses};
    uint32_t first = bytes_u32(&arguments), last = bytes_u32(&arguments);
    read_source(module, &source);
    struct bytes text = bytes_of(NULL, 0);
    if (source.contents) {
        text = bytes_of(g_mapped_file_get_contents(source.contents),
                        g_mapped_file_get_length(source.contents));
        check_source(module, &source, text);
    }
    wire_u8(answer, source.contents != NULL);
    wire_u8(answer, diagnoses->len);
    if (diagnoses->len)
        diagnosis_put(answer, diagnoses->pdata[0]);
    put_lines(text, first, last, answer);
    g_clear_pointer(&source.contents, g_mapped_file_unref);
    g_free(source.found_path);
}
