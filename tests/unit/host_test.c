#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"
#include "host/cpus.h"
#include "host/files.h"
#include "host/hierarchy.h"
#include "host/proc.h"
#include "host/processes.h"
#include "host/refusal.h"

static void cpu_lists_survive_a_round_trip(UNUSED_STATE)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        for (uint32_t cpu = 0; cpu < 40; cpu++)
            if (g_rand_boolean(random))
                g_array_append_val(cpus, cpu);
        g_autofree char *text = cpus_format(cpus);
        g_autoptr(GArray) again = cpus_parse(text);
        assert_int_equal(again->len, cpus->len);
        assert_memory_equal(again->data, cpus->data, cpus->len * sizeof(uint32_t));
    }
    const char *const bad[] = {"3-1", "1,,2", "2,1", "x", "0-99999999", "-1", "1-"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_null(cpus_parse(bad[i]));
}

static void a_field_is_found_by_its_whole_key(UNUSED_STATE)
{
    const char *text = "nonvoluntary: 5\nvoluntary:\t7\nmodel name : A\nmodel : 0x10\nnr_x 9";
    assert_int_equal(host_field_number(text, "voluntary"), 7);
    assert_int_equal(host_field_number(text, "model"), 16);
    assert_int_equal(host_field_number(text, "nr_x"), 9);
    assert_null(host_field(text, "nr"));
}

static void a_process_cannot_forge_its_stat_with_its_name(UNUSED_STATE)
{
    const char *name = ") Z 9 (\nUid: 7";
    prctl(PR_SET_NAME, name);
    struct proc_stat stat;
    struct proc_status status;
    assert_true(proc_read_stat(getpid(), 0, &stat) && proc_read_status(getpid(), &status));
    assert_string_equal(stat.name, name);
    assert_int_equal(stat.state, 'R');
    assert_int_equal(stat.parent_pid, getppid());
    assert_int_equal(status.uid, getuid());
    assert_true(stat.resident_bytes > 0 && stat.minor_faults > 0);
    assert_true(process_has_name(getpid(), "host_test"));
    assert_false(proc_parse_stat("1 (a) R 1 2 3", &stat));
}

static void affinity_limits_the_usable_cpus(UNUSED_STATE)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    g_autoptr(GArray) cpus = proc_affinity(getpid());
    assert_int_equal(cpus->len, 1);
    assert_true(cpus_contain(cpus, sched_getcpu()));
    assert_true(proc_usable_cpus(getpid()) <= 1);
}

static void the_process_list_shows_this_process(UNUSED_STATE)
{
    struct process_list *list = process_list_create();
    g_autoptr(json_t) rows = process_list_rows(list);
    process_list_destroy(list);
    const json_t *own = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_integer_value(json_object_get(json_array_get(rows, i), "pid")) == getpid())
            own = json_array_get(rows, i);
    g_autofree char *user = proc_user_name(geteuid());
    assert_string_equal(json_string_value(json_object_get(own, "user")), user);
    assert_non_null(strstr(json_string_value(json_object_get(own, "command")), "host_test"));
}

static void cgroup_paths_lead_to_folders_inside_their_mount(UNUSED_STATE)
{
    g_autoptr(GPtrArray) all = hierarchies_parse(
        "30 2 0:2 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
        "31 2 0:3 /docker/a /my\\040cpu rw shared:4 - cgroup cgroup rw,cpu,cpuacct\n"
        "32 2 0:4 / /sys rw - sysfs sysfs rw\n"
        "33 2 0:5 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw");
    assert_int_equal(all->len, 3);
    assert_null(hierarchy_controller(all->pdata[0]));
    assert_string_equal(hierarchy_controller(all->pdata[1]), "cpu");
    g_autofree char *path =
        hierarchy_path_in("3:cpuset:/x\n2:cpu,cpuacct:/docker/a/b:c\n0::/", "cpu");
    g_autofree char *folder = hierarchy_folder(all->pdata[1], path);
    assert_string_equal(folder, "/my cpu/b:c");
    assert_null(hierarchy_folder(all->pdata[1], "/docker/ab"));
    assert_null(hierarchy_folder(all->pdata[0], "/../../etc"));
}

static void refusals_name_the_resource_that_ran_out(UNUSED_STATE)
{
    assert_refused(refusal_explain(REQUEST_TASK_EVENT, EMFILE, 1), CODE_RESOURCE_LIMIT,
                   "file descriptors");
    assert_refused(refusal_explain(REQUEST_RING, EPERM, 0), CODE_RESOURCE_LIMIT, "locked memory");
    assert_refused(refusal_explain(REQUEST_TASK_EVENT, ESRCH, 412), CODE_TARGET_NOT_FOUND, "412");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_lists_survive_a_round_trip),
        cmocka_unit_test(a_field_is_found_by_its_whole_key),
        cmocka_unit_test(a_process_cannot_forge_its_stat_with_its_name),
        cmocka_unit_test(affinity_limits_the_usable_cpus),
        cmocka_unit_test(the_process_list_shows_this_process),
        cmocka_unit_test(cgroup_paths_lead_to_folders_inside_their_mount),
        cmocka_unit_test(refusals_name_the_resource_that_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
