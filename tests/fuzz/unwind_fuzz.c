// Damages a real program's headers, code and unwind tables, and unwinds a stack through it.
// The input is a list of edits, which keeps it small and the file nearly sound.
#include <sys/mman.h>

#include "../unit/mapped.h"
#include "base/bytes.h"
#include "base/cleanup.h"
#include "process/registers.h"
#include "unwind/unwinder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { BIAS = 0x100000, STACK = 0x7000000, WORDS = 64 };

static void walk(struct unwinder *unwinder, const struct process *process,
                 const struct binary *binary, GRand *random)
{
    const struct mapping *code = &g_array_index(process->mappings, struct mapping, 0);
    uint64_t words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = i % 4 ? code->start + g_rand_int(random) % (code->end - code->start)
                         : STACK + g_rand_int(random) % WORDS * sizeof *words;
    struct stack_segment segment = {STACK, sizeof words, (const uint8_t *)words};
    struct snapshot snapshot = {.segments = &segment,
                                .segment_count = 1,
                                .frame_pointer_chain = words + 1,
                                .frame_pointer_count = 3};
    enum architecture architecture =
        binary->architecture == ARCHITECTURE_AARCH64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64;
    registers_from_sp_and_pc(&snapshot.registers, architecture, STACK, words[1]);
    snapshot.registers.values[register_roles_of(architecture)->frame_pointer] = words[0];
    snapshot.registers.known |= g_rand_int(random);
    unwinder_walk(unwinder, process, &snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *image = NULL;
    size_t image_size = 0;
    if (!g_file_get_contents("/bin/true", &image, &image_size, NULL))
        abort();
    struct bytes edits = bytes_of(data, size);
    g_autoptr(GRand) random = g_rand_new_with_seed(bytes_u16(&edits));
    while (!edits.failed) {
        size_t at = bytes_u16(&edits) % image_size;
        image[at] = (char)(image[at] ^ bytes_u8(&edits));
    }
    AUTO_FD int fd = memfd_create("program", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    if (write(fd, image, image_size) < 0)
        abort();

    struct processes *processes = processes_create(PROCESSES_IMPORTED);
    struct unwinder *unwinder = unwinder_create();
    const struct binary *binary = mapped_add(processes, 1, path, BIAS);
    for (int i = 0; binary && i < 16; i++)
        walk(unwinder, processes_get(processes, 1), binary, random);
    unwinder_destroy(unwinder);
    processes_destroy(processes);
    return 0;
}

// libelf loses a few bytes on some damaged section tables. The unit tests watch for our own leaks.
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}
