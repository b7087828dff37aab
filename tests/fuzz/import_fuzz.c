// Imports the input in whichever format it seems to be. What is accepted must open and export.
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "export/export.h"
#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The link puts these in place of the two that would start a symbolizer for each input.
void __wrap_naming_poll(struct naming *naming);
void __wrap_naming_finish(struct naming *naming, uint64_t timeout_ns);

void __wrap_naming_poll(G_GNUC_UNUSED struct naming *naming)
{
}

void __wrap_naming_finish(G_GNUC_UNUSED struct naming *naming, G_GNUC_UNUSED uint64_t timeout_ns)
{
}

static void export_all(int result)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", result);
    AUTO_PROFILE profile = NULL;
    AUTO_ERROR error = profile_open(path, &profile);
    g_assert_null(error);
    g_autoptr(FILE) nowhere = fopen("/dev/null", "we");
    for (const struct export_format *format = export_formats; format->name; format++) {
        struct query query = QUERY_DEFAULTS;
        AUTO_SELECTION selection = NULL;
        AUTO_ERROR refusal = export_select(format, profile, &query, &selection);
        // The page is only the views, which are slow here and have a fuzzer of their own.
        if (!refusal && !g_str_equal(format->name, "html"))
            format->write(selection, nowhere);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FD int input = memfd_create("input", MFD_CLOEXEC);
    AUTO_FD int result = memfd_create("result", MFD_CLOEXEC);
    if (pwrite(input, data, size, 0) != (ssize_t)size)
        abort();
    g_autoptr(result_writer_guard) writer = result_writer_create(dup(result), 0);
    AUTO_ERROR error = import_profile(input, "input", &(struct import_options){0}, writer);
    if (!error)
        export_all(result);
    return 0;
}
