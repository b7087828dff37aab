// What a managed runtime hands over: its perf map, its jitdump, its names and Python's frames.
#include <sys/mman.h>

#include "base/cleanup.h"
#include "runtimes/jit_files.h"
#include "runtimes/jit_names.h"
#include "runtimes/python_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_files(const uint8_t *data, size_t size)
{
    const uint32_t jitdump_header[10] = {0x4A695444, 1, sizeof jitdump_header};
    AUTO_FD int fd = memfd_create("input", 0);
    if (write(fd, jitdump_header, sizeof jitdump_header) < 0 || write(fd, data, size) < 0)
        abort();
    struct code_map *map = code_map_create();
    perf_map_read(&(struct jit_file){fd, sizeof jitdump_header}, size % 2, map);
    jitdump_read(&(struct jit_file){fd}, UINT64_MAX, map);
    code_map_destroy(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_files(data, size);
    g_autofree char *name = g_strndup((const char *)data, size);
    for (enum runtime_kind kind = 0; kind < RUNTIME_KINDS; kind++) {
        struct managed_function function = jit_name_parse(kind, name ?: "");
        managed_function_clear(&function);
    }
    struct bytes bytes = bytes_of(data, size);
    struct python_function *function = python_function_read(&bytes);
    if (function) {
        python_function_line(function, (int32_t)size);
        python_function_free(function);
    }
    return 0;
}
