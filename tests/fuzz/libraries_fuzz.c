// The dynamic section of a launched program, which says where its libraries are.
#include <elf.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "record/calls/files.h"

#define ENTRIES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    Elf64_Dyn entries[ENTRIES];
    char strings[256];
};

// A sound file, in which the input may then overwrite any byte.
static struct image sound_image(void)
{
    return (struct image){
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct image, sections),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .sections = {[1] = {.sh_type = SHT_STRTAB,
                            .sh_offset = offsetof(struct image, strings),
                            .sh_size = sizeof(((struct image *)0)->strings)},
                     [2] = {.sh_name = 1,
                            .sh_type = SHT_DYNAMIC,
                            .sh_offset = offsetof(struct image, entries),
                            .sh_size = ENTRIES * sizeof(Elf64_Dyn),
                            .sh_link = 1}},
        .entries = {{DT_NEEDED, {10}}, {DT_NEEDED, {20}}, {DT_NEEDED, {25}}, {DT_RUNPATH, {30}}},
        .strings = "\0.dynamic\0libc.so.6\0null\0/dev\0/dev:$ORIGIN/lib:${ORIGIN}",
    };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image = sound_image();
    for (size_t i = 0; i + 3 <= size; i += 3)
        ((uint8_t *)&image)[(size_t)(data[i] << 8 | data[i + 1]) % sizeof(image)] = data[i + 2];
    AUTO_FD int fd = memfd_create("program", MFD_CLOEXEC);
    if (write(fd, &image, sizeof(image)) != sizeof(image))
        abort();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    calls_add_libraries(fd, "/nowhere/program", NULL, paths);
    g_assert(size >= 3 || paths->len == 1);
    for (unsigned i = 0; i < paths->len; i++)
        g_assert(g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR));
    return 0;
}
