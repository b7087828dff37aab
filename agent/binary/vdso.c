#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "binary/binaries.h"

int vdso_open_own(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        errno = ENOENT;
        return -1;
    }
    // The section headers are the last thing in the image.
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    AUTO_FD int fd = memfd_create("vdso", MFD_CLOEXEC);
    return fd >= 0 && write(fd, header, size) == (ssize_t)size ? g_steal_fd(&fd) : -1;
}
