#include "record/exec_failure.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "host/files.h"

// The most of a script's first line that the kernel reads.
#define FIRST_LINE_BYTES 256

#ifdef __aarch64__
enum { MACHINE_64 = EM_AARCH64, MACHINE_32 = EM_ARM };
#else
enum { MACHINE_64 = EM_X86_64, MACHINE_32 = EM_386 };
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

#define cannot_run(fix, format, ...) \
    error_new(CODE_TARGET_EXEC_FAILED, fix, "cannot run " format, __VA_ARGS__)

static Elf *open_elf(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL);
}

// Unlike a search for a program, this also finds a file that may not be executed.
static char *find_file(const char *program)
{
    if (strchr(program, '/'))
        return g_file_test(program, G_FILE_TEST_EXISTS) ? g_strdup(program) : NULL;
    char *runnable = g_find_program_in_path(program);
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; !runnable && *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, program, NULL);
        if (*program && g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return runnable;
}

static int open_program(const char *path)
{
    return path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
}

static struct error *explain_absence(const char *program, int error_number)
{
    g_autofree char *folder = g_get_current_dir();
    if (strchr(program, '/'))
        return cannot_run("correct the path, or give the command's folder with --cwd",
                          "%s from %s: %s", program, folder, g_strerror(error_number));
    struct error *error =
        cannot_run("install it, or give its path", "%s: it is in none of the folders of PATH (%s)",
                   program, g_getenv("PATH") ? g_getenv("PATH") : "not set");
    if (g_file_test(program, G_FILE_TEST_IS_REGULAR))
        return error_with_fix(error, "it is in this folder, so write ./%s", program);
    return error;
}

static char *loader_of(int fd)
{
    g_autoptr(Elf) elf = open_elf(fd);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        char path[PATH_MAX] = "";
        if (header.p_type == PT_INTERP &&
            pread(fd, path, sizeof(path) - 1, (off_t)header.p_offset) > 0)
            return g_strdup(path);
    }
    return NULL;
}

// The file is there, so what is missing is something that the kernel needs to start it.
static struct error *explain_missing_helper(const char *path)
{
    AUTO_FD int fd = open_program(path);
    char line[FIRST_LINE_BYTES] = "";
    if (pread(fd, line, sizeof(line) - 1, 0) < 2 || !g_str_has_prefix(line, "#!")) {
        g_autofree char *loader = loader_of(fd);
        return cannot_run("install the C library that it was built for, or run it in its own "
                          "container and attach",
                          "%s: its loader %s does not exist", path, loader ? loader : "(unknown)");
    }
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (g_str_has_suffix(interpreter, "\r"))
        return error_with_fix(
            cannot_run(NULL, "%s: its lines end in CRLF, so its interpreter is read as %s\\r", path,
                       g_strchomp(interpreter)),
            "run: sed -i 's/\\r$//' %s", path);
    return cannot_run("install the interpreter, or correct the script's first line",
                      "%s: its interpreter %s does not exist", path, interpreter);
}

static struct error *explain_refusal(const char *path)
{
    struct statvfs mount;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return cannot_run("name a program in it", "%s: it is a folder", path);
    if (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOEXEC))
        return cannot_run("copy it to another file system", "%s: its file system is mounted noexec",
                          path);
    if (access(path, X_OK) == 0)
        return cannot_run(
            "check the permissions of its interpreter or loader, and any security module's log",
            "%s: it is executable, but permission was denied", path);
    return error_with_fix(cannot_run(NULL, "%s: it is not executable", path), "run: chmod +x %s",
                          path);
}

struct error *exec_failure_explain(const char *program, int error_number)
{
    g_autofree char *path = find_file(program);
    if (!path)
        return explain_absence(program, error_number);
    if (error_number == ENOENT)
        return explain_missing_helper(path);
    if (error_number == EACCES)
        return explain_refusal(path);
    return cannot_run("check that it starts without Hotline", "%s: %s", path,
                      g_strerror(error_number));
}

struct error *exec_refuse_foreign(const char *program)
{
    g_autofree char *path = find_file(program);
    AUTO_FD int fd = open_program(path);
    g_autoptr(Elf) elf = open_elf(fd);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return NULL;
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return cannot_run("link it into a program first", "%s: it is an object or core file", path);
    bool is_native = header.e_machine == MACHINE_64 || header.e_machine == MACHINE_32;
    // Any entry beside "register" and "status" may be an emulator for it.
    g_auto(GStrv) formats = is_native ? NULL : host_list("/proc/sys/fs/binfmt_misc");
    if (is_native || g_strv_length(formats) > 2)
        return NULL;
    return cannot_run("build it for this machine",
                      "%s: it was built for another kind of processor (ELF machine %u)", path,
                      header.e_machine);
}

static void read_dynamic_names(const struct binary *binary, GPtrArray *needed, GHashTable *present)
{
    g_hash_table_add(present, g_strdup(binary->name));
    g_autoptr(Elf) elf = open_elf(binary_fd(binary));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
            continue;
        GElf_Dyn entry;
        for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
            bool is_name = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME;
            const char *name = is_name ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (name && entry.d_tag == DT_NEEDED)
                g_ptr_array_add(needed, g_path_get_basename(name));
            else if (name)
                g_hash_table_add(present, g_strdup(name));
        }
    }
}

struct error *exec_missing_library(const struct process *process)
{
    if (!process || !process->executable)
        return NULL;
    g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    // In the loader's own order: the program's needs first, then those of libraries as they were
    // mapped, which is downwards.
    read_dynamic_names(process->executable, needed, present);
    for (unsigned i = process->mappings->len; i-- > 0;) {
        const struct binary *binary = g_array_index(process->mappings, struct mapping, i).binary;
        if (binary && binary->state != BINARY_READABLE)
            return NULL;
        if (binary)
            read_dynamic_names(binary, needed, present);
    }
    for (unsigned i = 0; i < needed->len; i++)
        if (!g_hash_table_contains(present, needed->pdata[i]))
            return cannot_run("install it, or name its folder with --env LD_LIBRARY_PATH=DIR",
                              "%s: the loader did not find the library %s",
                              process->executable->path, (const char *)needed->pdata[i]);
    return NULL;
}
