#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "check.h"
#include "result/file.h"

static int enter_folder(void **state)
{
    *state = g_dir_make_tmp("hotline-test-XXXXXX", NULL);
    return chdir(*state);
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        g_remove(name);
    return chdir("/") || g_rmdir(folder);
}

static void make_file(const char *name, time_t modified)
{
    assert_true(g_file_set_contents(name, "kept", -1, NULL));
    struct timespec times[] = {{modified}, {modified}};
    assert_int_equal(utimensat(AT_FDCWD, name, times, 0), 0);
}

static void assert_located(const char *given, const char *wanted)
{
    g_autofree char *path = NULL;
    assert_ok(result_locate(given, &path));
    assert_string_equal(path, wanted);
}

static void new_results_are_private_and_overwrite_nothing(UNUSED_STATE)
{
    AUTO_FD int fd = -1, other = -1;
    assert_ok(result_create("a.hotline", &fd));
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_refused(result_create("a.hotline", &other), CODE_CONFLICT, "exists already");
    assert_int_equal(symlink("elsewhere", "link.hotline"), 0);
    assert_refused(result_create("link.hotline", &other), CODE_CONFLICT, "exists already");
    assert_refused(result_create("no/such.hotline", &other), CODE_IO, "no/such.hotline");
}

static void numbers_go_on_from_the_highest_of_any_tag(UNUSED_STATE)
{
    AUTO_FD int first = -1, second = -1;
    g_autofree char *first_path = NULL, *second_path = NULL;
    assert_ok(result_create_numbered(NULL, "hs", &first_path, &first));
    assert_string_equal(first_path, "r000hs.hotline");
    make_file("r041tr.hotline", 1);
    make_file("r20270104.hotline", 1);
    assert_ok(result_create_numbered(".", "hs", &second_path, &second));
    assert_string_equal(second_path, "./r042hs.hotline");
}

static void a_result_is_a_path_an_id_or_the_newest(UNUSED_STATE)
{
    char *path = NULL;
    assert_refused(result_locate(NULL, &path), CODE_NOT_FOUND, "no result");
    make_file("app.hotline", 200);
    make_file("old.hotline", 100);
    make_file("app", 300);
    make_file("renamed.bin", 300);
    assert_located(NULL, "app.hotline");
    assert_located("app", "app.hotline");
    assert_located("old.hotline", "old.hotline");
    assert_located("renamed.bin", "renamed.bin");
    assert_refused(result_locate("gone", &path), CODE_NOT_FOUND, "gone");
    assert_refused(result_locate("/", &path), CODE_BAD_INPUT, "folder");
}

static void an_id_stays_inside_its_folder(UNUSED_STATE)
{
    assert_true(result_id_is_valid("r000hs") && result_id_is_valid("nuit d'été"));
    g_autofree char *too_long = g_strnfill(250, 'a');
    const char *bad[] = {"", "..", ".hidden", "a/b", "a\nb", "\xff", too_long};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(result_id_is_valid(bad[i]));
}

static void recorder_and_follower_see_each_other(UNUSED_STATE)
{
    AUTO_FD int recorder = -1, appender = -1;
    assert_ok(result_create("a.hotline", &recorder));
    AUTO_FD int reader = open("a.hotline", O_RDONLY | O_CLOEXEC);
    assert_true(result_is_being_recorded(reader));
    assert_refused(result_open_to_append("a.hotline", &appender), CODE_CONFLICT, "still");

    assert_false(result_is_followed(recorder));
    result_follow(reader, true);
    assert_true(result_is_followed(recorder));
    result_follow(reader, false);
    assert_false(result_is_followed(recorder));

    fd_clear(&recorder);
    assert_false(result_is_being_recorded(reader));
    assert_ok(result_open_to_append("a.hotline", &appender));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(new_results_are_private_and_overwrite_nothing),
        IN_FOLDER(numbers_go_on_from_the_highest_of_any_tag),
        IN_FOLDER(a_result_is_a_path_an_id_or_the_newest),
        cmocka_unit_test(an_id_stays_inside_its_folder),
        IN_FOLDER(recorder_and_follower_see_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
