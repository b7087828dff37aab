#include "import/importer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/version.h"

#define HEAD_BYTES 512
#define READ_BYTES (256U << 10)

static const struct import_format {
    const char *name;
    bool (*recognise)(const uint8_t *head, size_t size); // NULL takes anything
    struct error *(*run)(struct import *import);
} formats[] = {
    {"perf.data", perf_data_recognise, perf_data_import},
    {"pprof", pprof_recognise, pprof_import},
    {"folded", NULL, folded_import},
};

// Leaves `fd` to the caller.
static gzFile open_input(int fd)
{
    gzFile input = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
    if (input)
        gzbuffer(input, READ_BYTES);
    return input;
}

size_t import_read(struct import *import, void *buffer, size_t size)
{
    return gzfread(buffer, 1, size, import->input);
}

struct error *import_check_input(struct import *import)
{
    int code = Z_OK;
    const char *message = gzerror(import->input, &code);
    if (code == Z_OK)
        return NULL;
    // zlib opens its message with a name of its own for the descriptor.
    const char *cause = strstr(message, ": ");
    return error_new(code == Z_ERRNO ? CODE_IO : CODE_BAD_INPUT, "copy the file again",
                     "cannot read %s: %s", import->name, cause ? cause + 2 : message);
}

struct error *import_read_all(struct import *import, size_t limit, GByteArray **bytes)
{
    g_autoptr(GByteArray) all = g_byte_array_new();
    for (size_t got = READ_BYTES; got == READ_BYTES;) {
        size_t start = all->len;
        g_byte_array_set_size(all, start + READ_BYTES);
        got = import_read(import, all->data + start, READ_BYTES);
        g_byte_array_set_size(all, start + got);
        if (all->len > limit)
            return error_new(CODE_TOO_LARGE, "filter or split it first",
                             "%s holds more than the %zu MiB that a file of its kind may",
                             import->name, limit >> 20);
    }
    TRY(import_check_input(import));
    *bytes = g_steal_pointer(&all);
    return NULL;
}

static bool copy_input(struct import *import, const void *head, size_t head_size, FILE *copy)
{
    g_autofree uint8_t *buffer = g_malloc(READ_BYTES);
    fwrite(head, 1, head_size, copy);
    for (size_t size; !ferror(copy) && (size = import_read(import, buffer, READ_BYTES));)
        fwrite(buffer, 1, size, copy);
    return fflush(copy) == 0 && !ferror(copy);
}

struct error *import_spool(struct import *import, const void *head, size_t head_size)
{
    int fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    g_autoptr(FILE) copy = fd < 0 ? NULL : fdopen(fd, "w");
    gzFile input = NULL;
    if (copy && copy_input(import, head, head_size, copy) && lseek(fd, 0, SEEK_SET) == 0)
        input = open_input(fd);
    if (!input)
        return error_new(CODE_IO, "name the file instead of piping it, or set TMPDIR",
                         "cannot keep a copy of %s in %s: %m", import->name, g_get_tmp_dir());
    gzclose(import->input);
    import->input = input;
    gzseek(input, (z_off_t)head_size, SEEK_SET);
    return NULL;
}

void import_write_header(struct import *import, Result__Event *events, size_t count)
{
    g_autofree Result__Event **pointers = g_new(Result__Event *, count);
    for (size_t i = 0; i < count; i++)
        pointers[i] = &events[i];
    Result__Recording header = import->recording;
    header.events = pointers;
    header.n_events = count;
    result_writer_add(import->writer, &header.base, RESULT_TWICE);
}

void import_write_thread(struct import *import, uint32_t id, uint32_t pid, uint32_t tid,
                         const char *name, const char *process_name)
{
    Result__Thread thread = RESULT__THREAD__INIT;
    thread.id = id;
    thread.pid = pid;
    thread.tid = tid;
    thread.name = (char *)name;
    thread.process_name = (char *)process_name;
    result_writer_add(import->writer, &thread.base, RESULT_TWICE);
}

void import_warn(struct import *import, enum code code, const char *fix, char *message)
{
    struct diagnosis diagnosis = {code, SEVERITY_WARNING, message, (char *)fix};
    result_writer_diagnosis(import->writer, &diagnosis, fix);
    g_free(message);
}

uint32_t import_root_named(const char *name)
{
    if (g_str_equal(name, "[truncated]"))
        return STACK_ROOT_TRUNCATED;
    return g_str_equal(name, "[no user stack]") ? STACK_ROOT_NO_USER : 0;
}

static struct error *choose_format(struct import *import, const struct import_format **format)
{
    uint8_t head[HEAD_BYTES];
    size_t size = import_read(import, head, sizeof head);
    if (!size) {
        TRY(import_check_input(import));
        return error_new(CODE_BAD_INPUT, "check the command that made it", "%s is empty",
                         import->name);
    }
    struct bytes start = bytes_of(head, size);
    if (bytes_u32(&start) == ZSTD_MAGICNUMBER)
        return error_new(CODE_BAD_INPUT,
                         "open a result with 'hotline report', or unpack it with 'zstd -d'",
                         "%s is a result already, or is compressed with zstd", import->name);
    for (size_t i = size; i-- > 0;)
        gzungetc(head[i], import->input);
    for (*format = formats; (*format)->recognise && !(*format)->recognise(head, size);)
        ++*format;
    return NULL;
}

static struct error *run(struct import *import)
{
    const struct import_format *format = NULL;
    TRY(choose_format(import, &format));
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *file_name = g_filename_display_basename(import->name);
    g_autofree char *target = g_strconcat("imported from ", file_name, NULL);
    import->recording.uuid = uuid;
    import->recording.hotline_version = HOTLINE_VERSION;
    import->recording.analysis = "hotspots";
    import->recording.capture = (char *)format->name;
    import->recording.target = target;
    TRY(format->run(import));
    if (!import->status.samples)
        return error_new(CODE_BAD_INPUT, "profile for longer, or while the program is busy",
                         "%s holds no samples", import->name);

    import->status.state = RESULT__STATE__FINISHED;
    import->status.stop_reason = "imported";
    result_writer_finish(import->writer, &import->status);
    const struct error *failure = result_writer_failure(import->writer);
    return failure ? error_new(failure->code, failure->fix, "%s", failure->message) : NULL;
}

struct error *import_profile(int fd, const char *name, const struct import_options *options,
                             struct result_writer *writer)
{
    struct import import = {
        .name = name,
        .options = options,
        .input = open_input(fd),
        .writer = writer,
        .recording = RESULT__RECORDING__INIT,
        .status = RESULT__STATUS__INIT,
    };
    if (!import.input)
        return error_new(CODE_IO, "name a file that you can read", "cannot read %s: %m", name);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        import.modified_unix_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
    struct error *error = run(&import);
    gzclose(import.input);
    return error;
}
