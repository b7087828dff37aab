// Plans for CPUs that the machine at hand is not. sysfs is a tree of fixtures, and event_open() is
// a model of the kernel's checks on a PMU with a given number of counters.
#include <errno.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "check.h"
#include "events/planner.h"
#include "fixture_tree.h"
#include "host/cpus.h"

#define DEVICES "sys/bus/event_source/devices/"
#define MOST_FDS 1024

static struct model {
    unsigned counters;
    unsigned highest_precision;
    bool user_mode_only;
    bool counters_taken;
    bool never_interrupts;
    bool atom_lacks_cache_events;
    unsigned group_sizes[MOST_FDS];
} model;

static int refuse(int error_number)
{
    errno = error_number;
    return -1;
}

// A file in memory serves as the event: it can be read, and mapped as a ring.
int event_open(const struct perf_event_attr *attr, int tid, G_GNUC_UNUSED int cpu, int group_fd)
{
    bool hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    if (model.user_mode_only && (tid < 0 || !attr->exclude_kernel))
        return refuse(EACCES);
    if (hardware &&
        (!model.counters || (model.atom_lacks_cache_events && attr->config >> 32 == 10 &&
                             attr->type == PERF_TYPE_HW_CACHE)))
        return refuse(ENOENT);
    if (attr->precise_ip > model.highest_precision || (attr->type == 12 && attr->sample_period))
        return refuse(EOPNOTSUPP);
    if (group_fd >= 0 && ++model.group_sizes[group_fd] > model.counters)
        return refuse(EINVAL);
    int fd = memfd_create("event", MFD_CLOEXEC);
    model.group_sizes[fd] = 1;
    struct perf_event_mmap_page page = {.data_head = !model.never_interrupts};
    if (!(attr->pinned && model.counters_taken))
        assert_int_equal(pwrite(fd, &page, sizeof page, 0), sizeof page);
    return fd;
}

static const char *const intel_files[] = {
    DEVICES "cpu/type",
    "4",
    DEVICES "cpu/format/event",
    "config:0-7,32-35",
    DEVICES "cpu/format/umask",
    "config:8-15",
    DEVICES "cpu/format/edge",
    "config:18",
    DEVICES "cpu/format/ldlat",
    "config1:0-15",
    DEVICES "cpu/events/mem-loads",
    "event=0xcd,umask=0x1,ldlat=3",
    DEVICES "cpu/events/mem-loads-aux",
    "event=0x03,umask=0x82",
    DEVICES "msr/type",
    "12",
    DEVICES "msr/format/event",
    "config:0-63",
    DEVICES "msr/events/tsc",
    "event=0x00",
    DEVICES "uncore_imc/type",
    "13",
    DEVICES "uncore_imc/cpumask",
    "0",
    "sys/kernel/tracing/events/sched/sched_switch/id",
    "316",
    NULL,
};

static const char *const hybrid_files[] = {
    DEVICES "cpu_atom/type",
    "10",
    DEVICES "cpu_atom/cpus",
    "8-15",
    DEVICES "cpu_core/type",
    "4",
    DEVICES "cpu_core/cpus",
    "0-2,4-7",
    NULL,
};

static struct platform platform;
static char *root;
static GPtrArray *diagnoses;
static struct plan *plan;

static int set_up(UNUSED_STATE)
{
    model = (struct model){.counters = 8, .highest_precision = 2};
    platform = (struct platform){
        .cpu = "Test CPU", .cpu_family = "intel-skylake", .frequency_hz = 3000000000};
    root = fixture_tree_create((const char *[]){NULL});
    diagnoses = diagnoses_new();
    return 0;
}

static int tear_down(UNUSED_STATE)
{
    g_clear_pointer(&plan, plan_destroy);
    g_ptr_array_unref(diagnoses);
    fixture_tree_remove(root);
    return 0;
}

static struct error *make_plan(const char *analysis_name, const char *events, uint64_t interval_ns)
{
    g_clear_pointer(&plan, plan_destroy);
    g_ptr_array_set_size(diagnoses, 0);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_ptr_array_add(texts, (void *)events);
    const struct analysis *analysis = NULL;
    TRY(analysis_find(analysis_name, &analysis));
    AUTO_MACHINE machine = {0};
    machine_init(&machine, &platform, root);
    return plan_create_on(&machine, analysis, events ? texts : NULL, interval_ns ?: NS_PER_MS,
                          diagnoses, &plan);
}

static const struct plan_event *event_named(const char *name)
{
    for (unsigned i = 0; i < plan->event_count; i++)
        if (g_str_equal(plan->events[i].name, name))
            return &plan->events[i];
    fail_msg("the plan has no %s", name);
    return NULL;
}

static const struct perf_event_attr *only_attr(const char *text)
{
    assert_ok(make_plan(NULL, text, 0));
    assert_int_equal(plan->event_count, 1);
    return &plan->events[0].attrs[0].attr;
}

static void assert_diagnosed(enum code code, enum severity severity, const char *words)
{
    for (unsigned i = 0; i < diagnoses->len; i++) {
        const struct diagnosis *each = diagnoses->pdata[i];
        if (each->code == code && each->severity == severity && *each->fix &&
            (strstr(each->message, words) || strstr(each->fix, words)))
            return;
    }
    fail_msg("no %s says \"%s\"", code_name(code), words);
}

static void cycles_are_the_default_and_nothing_is_counted(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    assert_ok(make_plan(NULL, NULL, 0));
    assert_int_equal(plan->event_count, 1);
    const struct plan_event *cycles = event_named("cycles");
    assert_true(cycles->sampled && cycles->measures_time && !cycles->counted);
    assert_int_equal(cycles->period, 3000001);
    assert_int_equal(diagnoses->len, 0);
}

static void the_timer_stands_in_for_cycles_that_cannot_sample(UNUSED_STATE)
{
    platform.virtual_machine = true;
    assert_ok(make_plan(NULL, NULL, 0));
    assert_int_equal(event_named("cpu-clock")->period, NS_PER_MS);
    assert_diagnosed(CODE_NO_PMU, SEVERITY_INFO, "virtual machine");

    fixture_tree_add(root, intel_files);
    model.never_interrupts = true;
    assert_ok(make_plan(NULL, NULL, 0));
    assert_string_equal(plan->events[0].name, "cpu-clock");
    assert_diagnosed(CODE_NO_PMU, SEVERITY_INFO, "gives no samples");
}

static void taken_counters_name_their_holder(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    model.counters_taken = true;
    assert_refused(make_plan(NULL, "instructions", 0), CODE_EVENT_UNSUPPORTED, "another tool");
    fixture_tree_add(root, (const char *[]){"proc/sys/kernel/nmi_watchdog", "1", NULL});
    assert_refused(make_plan(NULL, "instructions", 0), CODE_EVENT_UNSUPPORTED, "NMI watchdog");
}

static void every_spelling_gives_the_vendors_code(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    const char *const spellings[] = {"MEM_LOAD_RETIRED.L3_MISS",
                                     "mem_load_retired.l3_miss",
                                     "MEM_LOAD_RETIRED:L3_MISS",
                                     "skl::MEM_LOAD_RETIRED:L3_MISS",
                                     "r20d1",
                                     "R20D1",
                                     "cpu/event=0xd1,umask=0x20/",
                                     "CPU/event=209, umask=32/",
                                     "cpu/config=0x20d1/",
                                     " mem_load_retired.l3_miss\r\n",
                                     "MEM_LOAD_RETIRED.L3_MISS_PS"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        const struct perf_event_attr *attr = only_attr(spellings[i]);
        assert_int_equal(attr->type, PERF_TYPE_RAW);
        assert_int_equal(attr->config, 0x20d1);
    }
    assert_int_equal(only_attr("UOPS_ISSUED.ANY:c1:i1")->config, 0x0180010e);
    assert_int_equal(only_attr("cpu/event=0x1a0,umask=1,edge/")->config, 0x1000401a0);
    assert_int_equal(only_attr("l1-DCACHE-load-misses")->config, 0x10000);
    assert_int_equal(only_attr("Sched:Sched_Switch")->config, 316);
    assert_string_equal(plan->needs_perf_source, "tracepoints");
}

static void modifiers_set_modes_periods_and_precision(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    const struct perf_event_attr *attr = only_attr("Branches/period=5000/u");
    assert_true(attr->exclude_kernel && !attr->exclude_user && attr->sample_period == 5000);
    assert_string_equal(plan->events[0].name, "branches:u");
    attr = only_attr("cycles:k");
    assert_true(attr->exclude_user && !attr->exclude_kernel && !plan->events[0].measures_time);
    assert_int_equal(only_attr("MEM_LOAD_RETIRED.L2_HIT:sa=2003")->sample_period, 2003);
    assert_int_equal(only_attr("cycles:ppp")->precise_ip, 2);
    assert_int_equal(diagnoses->len, 0);
    model.highest_precision = 0;
    assert_int_equal(only_attr("cycles:P")->precise_ip, 0);
    assert_diagnosed(CODE_EVENT_UNSUPPORTED, SEVERITY_INFO, "precisely");
    assert_ok(make_plan(NULL, "{cycles,instructions}:u,faults", 0));
    assert_true(event_named("instructions:u")->attrs[0].attr.exclude_kernel);
    assert_string_equal(event_named("page-faults")->role, "");
}

static void each_failure_has_its_own_answer(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    assert_ok(make_plan(NULL, "MEM_LOAD_RETIRD.L2_HIT,L2_CACHE_MISS:DATA,cycles,msr/tsc/", 0));
    assert_int_equal(plan->event_count, 2);
    assert_diagnosed(CODE_EVENT_UNKNOWN, SEVERITY_WARNING, "did you mean MEM_LOAD_RETIRED.L2_HIT");
    assert_diagnosed(CODE_EVENT_UNSUPPORTED, SEVERITY_WARNING, "another CPU (AMD");
    assert_diagnosed(CODE_EVENT_UNSUPPORTED, SEVERITY_WARNING, "-e MEM_LOAD_RETIRED.L2_MISS");
    assert_diagnosed(CODE_EVENT_UNSUPPORTED, SEVERITY_INFO, "only counted");
    assert_true(event_named("msr/tsc/")->counted && !event_named("msr/tsc/")->sampled);

    assert_refused(make_plan(NULL, "cpu/umask=0x100/", 0), CODE_EVENT_UNKNOWN, "does not fit");
    assert_refused(make_plan(NULL, "cpu/mask=1/", 0), CODE_EVENT_UNKNOWN, "field 'mask'");
    assert_refused(make_plan(NULL, "cpu/event=1", 0), CODE_EVENT_UNKNOWN, "cannot read");
    assert_refused(make_plan(NULL, "cycles:z", 0), CODE_EVENT_UNKNOWN, "not a modifier");
    assert_refused(make_plan(NULL, "cycles/period=0/", 0), CODE_EVENT_UNKNOWN, "not a period");
    assert_refused(make_plan(NULL, "uncore_imc/config=1/", 0), CODE_EVENT_UNSUPPORTED, "socket");
    assert_refused(make_plan(NULL, " , ", 0), CODE_USAGE, "no event");
    assert_refused(make_plan("hotpots", NULL, 0), CODE_USAGE, "no analysis");
}

static void without_privileges_only_user_mode_is_planned(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    model.user_mode_only = true;
    assert_ok(make_plan("uarch", "context-switches,cycles", 0));
    assert_true(plan->kernel_hidden);
    assert_diagnosed(CODE_NO_PERMISSION, SEVERITY_WARNING, "context-switches occurs in the kernel");
    for (unsigned i = 0; i < plan->event_count; i++)
        assert_true(plan->events[i].attrs[0].attr.exclude_kernel);
}

static void a_hybrid_cpu_gets_an_attribute_for_each_kind_of_core(UNUSED_STATE)
{
    fixture_tree_add(root, hybrid_files);
    platform.cpu_family = "intel-alderlake";
    model.atom_lacks_cache_events = true;
    assert_ok(make_plan("uarch", "LLC-loads", 0));
    const struct plan_event *cycles = event_named("cycles");
    assert_int_equal(cycles->attr_count, 2);
    g_autofree char *big = cpus_format(cycles->attrs[0].cpus);
    assert_string_equal(big, "0-2,4-7");
    assert_int_equal(cycles->attrs[0].attr.config, UINT64_C(4) << 32);
    assert_int_equal(cycles->attrs[1].attr.config, UINT64_C(10) << 32);
    assert_int_not_equal(cycles->attrs[0].group, cycles->attrs[1].group);
    assert_int_equal(cycles->attrs[1].group, event_named("instructions")->attrs[1].group);
    assert_int_equal(event_named("LLC-loads")->attr_count, 1);
    assert_int_equal(event_named("TOPDOWN.SLOTS_P")->attr_count, 1);
    assert_false(cpus_contain(event_named("TOPDOWN.SLOTS_P")->attrs[0].cpus, 8));
}

static void scarce_counters_are_shared_in_groups_that_fit(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    model.counters = 4;
    assert_ok(make_plan(NULL, "cycles,instructions", 0));
    assert_true(event_named("instructions")->counted);

    assert_ok(make_plan("uarch", NULL, 0));
    assert_false(event_named("instructions")->counted);
    assert_true(event_named("page-faults")->counted);
    unsigned topdown = event_named("UOPS_ISSUED.ANY")->attrs[0].group;
    assert_int_not_equal(topdown, 0);
    assert_int_equal(event_named("INT_MISC.RECOVERY_CYCLES")->attrs[0].group, topdown);
    assert_int_not_equal(event_named("branches")->attrs[0].group, topdown);

    // A group of four would open, and then never run beside the watchdog.
    fixture_tree_add(root, (const char *[]){"proc/sys/kernel/nmi_watchdog", "1", NULL});
    assert_ok(make_plan("uarch", NULL, 0));
    assert_int_equal(event_named("UOPS_ISSUED.ANY")->attrs[0].group, 0);
    assert_int_not_equal(event_named("branches")->attrs[0].group, 0);
}

static void the_memory_analysis_samples_loads_under_their_leader(UNUSED_STATE)
{
    fixture_tree_add(root, intel_files);
    assert_ok(make_plan("Memory", NULL, 0));
    const struct event_attr *loads = &event_named("mem-loads")->attrs[0];
    assert_int_equal(loads->attr.config1, 30);
    assert_int_equal(loads->attr.precise_ip, 2);
    assert_int_equal(loads->attr.sample_type, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
    assert_true(loads->group && loads->group == event_named("mem-loads-aux")->attrs[0].group);
    assert_true(event_named("mem-loads-aux")->id < event_named("mem-loads")->id);
    assert_string_equal(plan->needs_perf_source, "load latencies");
}

static void a_rate_that_would_stall_the_target_is_lowered(UNUSED_STATE)
{
    platform.virtual_machine = true;
    assert_ok(make_plan(NULL, "cpu-clock", 100 * NS_PER_US));
    assert_int_equal(diagnoses->len, 0);
    assert_ok(make_plan(NULL, "cpu-clock", 10 * NS_PER_US));
    assert_diagnosed(CODE_THROTTLED, SEVERITY_WARNING, "a quarter");
    assert_in_range(plan->events[0].period, 52 * NS_PER_US, 100 * NS_PER_US);
    assert_true(only_attr("cpu-clock/period=1/")->sample_period >= 52 * NS_PER_US);

    fixture_tree_add(root,
                     (const char *[]){"proc/sys/kernel/perf_event_max_sample_rate", "500", NULL});
    assert_ok(make_plan(NULL, "cpu-clock", 0));
    assert_diagnosed(CODE_THROTTLED, SEVERITY_WARNING, "perf_event_max_sample_rate of 500");
    assert_true(plan->interval_ns >= 2 * NS_PER_MS);
}

static void any_text_gives_a_plan_or_an_error_with_a_fix(UNUSED_STATE)
{
    static const char *const pieces[] = {"cycles", "cpu", "/", "/",    ":",    "u",
                                         "p",      ",",   "{", "}",    "=",    "period",
                                         "event",  "0x1", "r", "name", "\xff", " "};
    fixture_tree_add(root, intel_files);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 60; round++) {
        g_autoptr(GString) text = g_string_new(round % 2 ? "cpu/" : "cycles");
        for (int i = g_rand_int_range(random, 1, 7); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        AUTO_ERROR error = make_plan(NULL, text->str, 0);
        assert_true(error ? *error->fix : plan->events[0].sampled && plan->events[0].period);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    g_setenv("LIBPFM_FORCE_PMU", "skl", TRUE);
    const struct CMUnitTest tests[] = {
        TEST(every_spelling_gives_the_vendors_code),
        TEST(cycles_are_the_default_and_nothing_is_counted),
        TEST(the_timer_stands_in_for_cycles_that_cannot_sample),
        TEST(taken_counters_name_their_holder),
        TEST(modifiers_set_modes_periods_and_precision),
        TEST(each_failure_has_its_own_answer),
        TEST(without_privileges_only_user_mode_is_planned),
        TEST(a_hybrid_cpu_gets_an_attribute_for_each_kind_of_core),
        TEST(scarce_counters_are_shared_in_groups_that_fit),
        TEST(the_memory_analysis_samples_loads_under_their_leader),
        TEST(a_rate_that_would_stall_the_target_is_lowered),
        TEST(any_text_gives_a_plan_or_an_error_with_a_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
