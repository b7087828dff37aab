#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "binary/elf_headers.h"
#include "check.h"
#include "fixture_tree.h"
#include "host/files.h"
#include "mapped.h"

enum { PAGE = 4096, BASE = 0x100000, NOBODY = 65534 };

struct fixture {
    struct processes *processes;
    char *folder, *path;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = g_new(struct fixture, 1);
    fixture->processes = processes_create(PROCESSES_IMPORTED);
    fixture->folder = fixture_tree_create((const char *[]){NULL});
    fixture->path = g_build_filename(fixture->folder, "program", NULL);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    processes_destroy(fixture->processes);
    fixture_tree_remove(fixture->folder);
    g_free(fixture->path);
    g_free(fixture);
    return 0;
}

// Into the same inode if the destination exists, as `cp` does.
static void copy_file(const char *from, const char *to)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(from, &bytes, &size, NULL));
    AUTO_FD int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    assert_int_equal(write(fd, bytes, size), size);
}

static struct build_id build_id_of(const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY);
    struct elf_summary summary;
    assert_true(elf_headers_summarise(fd, &summary) && summary.build_id.size);
    g_array_unref(summary.segments);
    return summary.build_id;
}

static struct binary *map(struct fixture *fixture, pid_t pid, struct mmap_record record)
{
    return processes_mmap(fixture->processes, pid, &record)->binary;
}

static void new_mappings_replace_what_they_overlap(void **state)
{
    enum { PAGES = 64 };
    struct fixture *fixture = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct mapping expected[PAGES] = {0};
    for (int round = 0; round < 2000; round++) {
        int first = g_rand_int_range(random, 0, PAGES), pages = g_rand_int_range(random, 1, 9);
        struct mmap_record record =
            mapped_record(round % 3 ? "/bin/sh" : "//anon", BASE + first * PAGE);
        record.size = (uint64_t)MIN(pages, PAGES - first) * PAGE;
        struct mapping added = *processes_mmap(fixture->processes, 1, &record);
        for (int page = first; page < MIN(first + pages, PAGES); page++)
            expected[page] = added;
        for (int page = 0; page < PAGES; page++) {
            const struct mapping *found = process_mapping_at(processes_find(fixture->processes, 1),
                                                             BASE + page * PAGE + round);
            assert_int_equal(found != NULL, expected[page].end != 0);
            assert_true(!found || (found->binary == expected[page].binary &&
                                   found->bias == expected[page].bias));
        }
    }
}

static void fork_copies_and_exec_clears(void **state)
{
    struct fixture *fixture = *state;
    struct processes *processes = fixture->processes;
    struct binary *shell = map(fixture, 1, mapped_record("/bin/sh", BASE));
    processes_fork(processes, 1, 2, 2, 10);
    map(fixture, 1, mapped_record("//anon", BASE));
    assert_ptr_equal(process_mapping_at(processes_find(processes, 2), BASE)->binary, shell);
    assert_ptr_equal(processes_find(processes, 2)->executable, shell);
    assert_null(process_mapping_at(processes_exec(processes, 2, 20), BASE));
}

static void a_process_ends_with_its_last_thread_and_its_pid_is_reused(void **state)
{
    struct fixture *fixture = *state;
    struct processes *processes = fixture->processes;
    processes_get(processes, 1);
    map(fixture, 2, mapped_record("/bin/sh", BASE));
    uint64_t serial = processes_fork(processes, 2, 2, 3, 10)->serial;
    assert_false(processes_exit(processes, 2, 2));
    assert_int_equal(process_live_tid(processes_find(processes, 2)), 3);
    assert_true(processes_exit(processes, 2, 3));
    assert_non_null(process_mapping_at(processes_find(processes, 2), BASE));

    const struct process *heir = processes_fork(processes, 1, 2, 2, 20);
    assert_true(heir->serial != serial && !heir->has_exited && !process_mapping_at(heir, BASE));
}

static void a_deleted_binary_stays_readable_and_a_replaced_one_is_refused(void **state)
{
    struct fixture *fixture = *state;
    copy_file("/bin/true", fixture->path);
    struct mmap_record record = mapped_record(fixture->path, BASE);
    record.build_id = build_id_of("/bin/false");
    assert_int_equal(map(fixture, 1, record)->state, BINARY_REPLACED);

    record.build_id = build_id_of("/bin/true");
    struct binary *binary = map(fixture, 1, record);
    unlink(fixture->path);
    assert_true(binary_fd(binary) >= 0);
    assert_ptr_equal(map(fixture, 2, record), binary);
}

static void a_file_that_is_rewritten_in_place_is_given_up(void **state)
{
    struct fixture *fixture = *state;
    copy_file("/bin/true", fixture->path);
    struct binary *first = map(fixture, 1, mapped_record(fixture->path, BASE));
    copy_file("/bin/sh", fixture->path);
    assert_int_equal(binary_fd(first), -1);
    assert_int_equal(first->state, BINARY_REPLACED);

    struct binary *second = map(fixture, 2, mapped_record(fixture->path, BASE));
    struct build_id wanted = build_id_of("/bin/sh");
    assert_true(second != first && build_id_equal(&second->build_id, &wanted));

    struct mmap_record earlier = mapped_record(fixture->path, BASE);
    earlier.latest_unix_ns = (g_get_real_time() - 60 * G_USEC_PER_SEC) * 1000;
    assert_int_equal(map(fixture, 3, earlier)->state, BINARY_REPLACED);
}

static void what_is_no_elf_file_gives_a_module_with_the_reason(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(mkfifo(fixture->path, 0666), 0);
    assert_int_equal(map(fixture, 1, mapped_record(fixture->path, BASE))->state, BINARY_MISSING);
    assert_int_equal(map(fixture, 1, mapped_record("/etc/passwd", BASE))->state, BINARY_MALFORMED);
    assert_string_equal(map(fixture, 1, mapped_record("/gone/lib.so (deleted)", BASE))->name,
                        "lib.so");
}

static unsigned open_descriptors(void)
{
    g_auto(GStrv) names = host_list("/proc/self/fd");
    return g_strv_length(names);
}

static void a_long_build_keeps_few_descriptors(void **state)
{
    struct fixture *fixture = *state;
    copy_file("/bin/true", fixture->path);
    unsigned before = open_descriptors();
    struct binary *first = NULL;
    for (pid_t pid = 1; pid <= 1000; pid++) {
        g_autofree char *path = g_strdup_printf("%s%d", fixture->path, pid);
        assert_int_equal(link(fixture->path, path), 0);
        struct binary *binary = map(fixture, pid, mapped_record(path, BASE));
        first = first ?: binary;
        processes_exit(fixture->processes, pid, pid);
    }
    assert_in_range(open_descriptors() - before, 1, 200);
    assert_int_equal(binary_fd(first), -1);
    assert_ptr_equal(map(fixture, 1001, mapped_record(first->path, BASE)), first);
    assert_true(binary_fd(first) >= 0);
}

static void a_running_process_is_loaded_from_proc(UNUSED_STATE)
{
    struct processes *processes = processes_create(PROCESSES_LIVE);
    struct process *process = processes_load(processes, getpid());
    const struct mapping *own = process_mapping_at(process, (uintptr_t)set_up);
    assert_ptr_equal(own->binary, process->executable);
    uint8_t code[16];
    assert_int_equal(binary_read(own->binary, (uintptr_t)set_up - own->bias, code, sizeof code),
                     sizeof code);
    assert_memory_equal(code, (const void *)set_up, sizeof code);
    assert_int_equal(process_identity(process)->uid, geteuid());
    processes_destroy(processes);
}

static void files_are_opened_below_the_root_and_as_the_user(void **state)
{
    struct fixture *fixture = *state;
    if (geteuid() != 0) {
        print_message("needs root, to start a process as another user in another root\n");
        skip();
    }
    fixture_tree_add(fixture->folder, (const char *[]){"public", "", "secret", "", NULL});
    AUTO_FD int folder = open(fixture->folder, O_RDONLY);
    assert_false(fchmod(folder, 0755) || fchmodat(folder, "public", 0644, 0) ||
                 fchmodat(folder, "secret", 0600, 0) ||
                 symlinkat("/etc/passwd", folder, "outside") || mkfifoat(folder, "fifo", 0666));
    pid_t child = fork();
    if (!child)
        _exit(chroot(fixture->folder) || setgid(NOBODY) || setuid(NOBODY) || raise(SIGSTOP));
    waitpid(child, NULL, WUNTRACED);
    struct identity *identity = identity_read(child, NULL);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    assert_true(identity->uid == NOBODY && identity->has_own_root);
    AUTO_FD int public = identity_open(identity, "/../public");
    assert_true(public >= 0);
    assert_true(identity_open(identity, "/secret") < 0 && errno == EACCES);
    assert_true(identity_open(identity, "/outside") < 0 && errno == ENOENT);
    assert_true(identity_open(identity, "/fifo") < 0);
    AUTO_FD int ours = openat(folder, "secret", O_RDONLY);
    assert_true(ours >= 0);
    identity_unref(identity);
}

static void a_users_binary_is_not_trusted_with_a_root_that_was_never_seen(void **state)
{
    struct fixture *fixture = *state;
    copy_file("/bin/true", fixture->path);
    assert_true(geteuid() != 0 || chown(fixture->path, NOBODY, NOBODY) == 0);
    const struct binary *binary = map(fixture, 1, mapped_record(fixture->path, BASE));
    struct identity *identity = process_identity_for(processes_find(fixture->processes, 1), binary);
    assert_int_equal(identity->uid, geteuid() ?: NOBODY);
    identity_unref(identity);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(new_mappings_replace_what_they_overlap),
        WITH_FIXTURE(fork_copies_and_exec_clears),
        WITH_FIXTURE(a_process_ends_with_its_last_thread_and_its_pid_is_reused),
        WITH_FIXTURE(a_deleted_binary_stays_readable_and_a_replaced_one_is_refused),
        WITH_FIXTURE(a_file_that_is_rewritten_in_place_is_given_up),
        WITH_FIXTURE(what_is_no_elf_file_gives_a_module_with_the_reason),
        WITH_FIXTURE(a_long_build_keeps_few_descriptors),
        cmocka_unit_test(a_running_process_is_loaded_from_proc),
        WITH_FIXTURE(files_are_opened_below_the_root_and_as_the_user),
        WITH_FIXTURE(a_users_binary_is_not_trusted_with_a_root_that_was_never_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
