// A JIT compiler in miniature: jitter map|dump|unlisted SECONDS. It runs "first_draft" and then, at
// the same address, "second_draft" for twice as long, and names them in a perf map or a jitdump.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

// Counts its argument down. It makes no frame, so only its code tells who called it.
#ifdef __x86_64__
static const uint8_t machine_code[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};
#else
static const uint32_t machine_code[] = {0x71000400, 0x54ffffe1, 0xd65f03c0};
#endif

enum { PAGE = 4096, NAME_BYTES = 16 };

static int map_fd = -1, dump_fd = -1;

static int create(const char *format)
{
    char path[64];
    snprintf(path, sizeof path, format, getpid());
    return open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
}

static void dump(const void *bytes, size_t size)
{
    if (write(dump_fd, bytes, size) != (ssize_t)size)
        exit(1);
}

static void open_dump(void)
{
    const uint32_t header[10] = {0x4A695444, 1, sizeof header, 0, 0, getpid()};
    dump_fd = create("jit-%d.dump");
    dump(header, sizeof header);
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump_fd, 0) == MAP_FAILED)
        exit(1);
}

static void announce(const void *code, const char *name)
{
    struct {
        uint32_t kind, size;
        uint64_t time_ns;
        uint32_t pid, tid;
        uint64_t vma, start, code_size, index;
        char name[NAME_BYTES];
    } load = {.size = sizeof load,
              .time_ns = (uint64_t)(clock_seconds(CLOCK_MONOTONIC) * 1e9),
              .start = (uintptr_t)code,
              .code_size = sizeof machine_code};
    snprintf(load.name, sizeof load.name, "%s", name);
    if (dump_fd >= 0)
        dump(&load, sizeof load);
    if (map_fd >= 0)
        dprintf(map_fd, "%lx %zx %s\n", (unsigned long)code, sizeof machine_code, name);
}

KEEP_FRAME static void run_compiled(void *code, const char *name, double seconds)
{
    announce(code, name);
    double end = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(int))code)(1000000);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    if (strcmp(words[1], "map") == 0)
        map_fd = create("/tmp/perf-%d.map");
    if (strcmp(words[1], "dump") == 0)
        open_dump();
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, machine_code, sizeof machine_code);
    __builtin___clear_cache(code, code + PAGE);
    run_compiled(code, "first_draft", strtod(words[2], NULL));
    run_compiled(code, "second_draft", 2 * strtod(words[2], NULL));
    printf("%d\n", getpid());
    return 0;
}
