#include "unwind/landmarks.h"

#include <glib.h>
#include <string.h>

#define CODE(bytes) bytes, sizeof(bytes) - 1

static const struct {
    enum architecture architecture;
    enum landmark landmark;
    const char *code;
    size_t size;
} patterns[] = {
    // mov $SYS_rt_sigreturn, %rax; syscall
    {ARCHITECTURE_X86_64, LANDMARK_SIGNAL_RETURN, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05")},
    {ARCHITECTURE_X86_64, LANDMARK_SIGNAL_RETURN, CODE("\xb8\x0f\0\0\0\x0f\x05")},
    // glibc's makecontext: mov %rbx, %rsp; mov (%rsp), %rdi
    {ARCHITECTURE_X86_64, LANDMARK_FIBER_ROOT, CODE("\x48\x89\xdc\x48\x8b\x3c\x24")},
    {ARCHITECTURE_X86_64, LANDMARK_FIBER_ROOT,
     CODE("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24")},
    // Boost.Context: xor %rdi, %rdi; call _exit
    {ARCHITECTURE_X86_64, LANDMARK_FIBER_ROOT, CODE("\x48\x31\xff\xe8")},
    // musl's clone: mov %eax, %edi; xor %eax, %eax; mov $SYS_exit, %al; syscall
    {ARCHITECTURE_X86_64, LANDMARK_THREAD_ROOT, CODE("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05")},
    // mov %eax, %edi; call exit
    {ARCHITECTURE_X86_64, LANDMARK_LAUNCHER, CODE("\x89\xc7\xe8")},
    // glibc keeps a thread's result: mov %rax, %fs:0x630
    {ARCHITECTURE_X86_64, LANDMARK_LAUNCHER, CODE("\x64\x48\x89\x04\x25\x30\x06\0\0")},
    // mov x8, SYS_rt_sigreturn; svc 0
    {ARCHITECTURE_AARCH64, LANDMARK_SIGNAL_RETURN, CODE("\x68\x11\x80\xd2\x01\0\0\xd4")},
    // glibc's makecontext: nop; mov x0, x19
    {ARCHITECTURE_AARCH64, LANDMARK_FIBER_ROOT, CODE("\x1f\x20\x03\xd5\xe0\x03\x13\xaa")},
    // musl's clone: mov x8, SYS_exit; svc 0
    {ARCHITECTURE_AARCH64, LANDMARK_THREAD_ROOT, CODE("\xa8\x0b\x80\xd2\x01\0\0\xd4")},
};

static bool is_c_library(const char *name)
{
    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2.") ||
           g_str_has_prefix(name, "libpthread") || g_str_has_prefix(name, "ld-musl-");
}

enum landmark landmark_at(const struct binary *binary, uint64_t elf_addr)
{
    uint8_t code[16];
    size_t size = binary_read(binary, elf_addr, code, sizeof code);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (patterns[i].architecture == binary->architecture && patterns[i].size <= size &&
            memcmp(code, patterns[i].code, patterns[i].size) == 0 &&
            (patterns[i].landmark != LANDMARK_LAUNCHER || is_c_library(binary->name)))
            return patterns[i].landmark;
    }
    return LANDMARK_NONE;
}

bool landmark_is_signal_return_at(const struct binary *binary, uint64_t elf_addr)
{
    enum { LONGEST = 9 };
    uint8_t code[2 * LONGEST];
    size_t size = binary_read(binary, elf_addr - LONGEST, code, sizeof code);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (patterns[i].architecture != binary->architecture ||
            patterns[i].landmark != LANDMARK_SIGNAL_RETURN)
            continue;
        size_t start = LONGEST - patterns[i].size, end = MIN(size, LONGEST + patterns[i].size);
        if (start < end && memmem(code + start, end - start, patterns[i].code, patterns[i].size))
            return true;
    }
    return false;
}
