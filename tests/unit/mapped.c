#include "mapped.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "binary/elf_headers.h"

enum { PAGE = 4096 };

struct mmap_record mapped_record(const char *path, uint64_t start)
{
    struct stat file = {0};
    stat(path, &file);
    return (struct mmap_record){.start = start,
                                .size = PAGE,
                                .path = path,
                                .device_major = major(file.st_dev),
                                .device_minor = minor(file.st_dev),
                                .inode = file.st_ino};
}

struct binary *mapped_add(struct processes *processes, pid_t pid, const char *path, uint64_t bias)
{
    AUTO_FD int fd = open(path, O_RDONLY);
    struct elf_summary summary;
    if (!elf_headers_summarise(fd, &summary))
        return NULL;
    g_autoptr(GArray) segments = summary.segments;
    for (unsigned i = 0; i < segments->len; i++) {
        const struct elf_segment *segment = &g_array_index(segments, struct elf_segment, i);
        struct mmap_record record = mapped_record(path, bias + (segment->elf_addr & -PAGE));
        record.file_offset = segment->file_offset & -PAGE;
        record.size = (segment->file_offset % PAGE + segment->file_size + PAGE - 1) & -PAGE;
        const struct mapping *mapping =
            segment->executable ? processes_mmap(processes, pid, &record) : NULL;
        if (mapping)
            return mapping->binary;
    }
    return NULL;
}

GArray *mapped_symbols(const struct binary *binary)
{
    GArray *found = g_array_new(false, false, sizeof(struct mapped_symbol));
    g_autoptr(Elf) elf = elf_headers_open(binary_fd(binary));
    GElf_Shdr header;
    Elf_Data *table = elf_getdata(elf_headers_section(elf, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        struct mapped_symbol each = {"", symbol.st_value, symbol.st_size,
                                     GELF_ST_TYPE(symbol.st_info) == STT_FUNC};
        g_strlcpy(each.name, elf_strptr(elf, header.sh_link, symbol.st_name), sizeof each.name);
        g_array_append_val(found, each);
    }
    return found;
}
