// The families' codes against libpfm's tables, and their formulas against results worked by hand
// from the published ones.
#include <linux/perf_event.h>
#include <math.h>

#include "check.h"
#include "events/metrics.h"
#include "events/vendor.h"
#include "host/platform.h"

struct count {
    const char *role;
    double value;
};

static double count_of(const void *context, const char *role)
{
    for (const struct count *count = context; count->role; count++)
        if (g_str_equal(count->role, role))
            return count->value;
    return NAN;
}

static const struct derived_metric *metric_named(const char *name)
{
    const struct derived_metric *metric = derived_metrics;
    while (!g_str_equal(metric->name, name))
        metric++;
    return metric;
}

static double value_of(const char *name, const char *family, const struct count *counts)
{
    return metric_value(metric_named(name), family_find(family),
                        &(struct role_counts){count_of, counts});
}

static void assert_topdown(const char *family, const struct count *counts, struct topdown wanted)
{
    const char *const names[] = {"retiring", "bad_speculation", "frontend_bound", "backend_bound"};
    const double shares[] = {wanted.retiring, wanted.bad_speculation, wanted.frontend_bound,
                             wanted.backend_bound};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        double value = value_of(names[i], family, counts);
        if (!(fabs(value - shares[i]) < 1e-9))
            fail_msg("%s of %s is %g, wanted %g", names[i], family, value, shares[i]);
    }
}

static void intel_topdown(UNUSED_STATE)
{
    const struct count counts[] = {{"cycles", 1000},           {"topdown-issued", 1400},
                                   {"topdown-retired", 1200},  {"topdown-recovery", 50},
                                   {"topdown-frontend", 1000}, {"topdown-slots", 5000},
                                   {"topdown-dropped", 100},   {"topdown-backend", 2000},
                                   {"topdown-flushes", 20},    {0}};
    assert_topdown("intel-skylake", counts, (struct topdown){0.3, 0.1, 0.25, 0.35});
    assert_topdown("intel-icelake", counts, (struct topdown){0.24, 0.16, 0.18, 0.42});
    assert_topdown("intel-sapphirerapids", counts, (struct topdown){0.24, 0.18, 0.18, 0.4});
}

static void amd_topdown(UNUSED_STATE)
{
    const struct count counts[] = {{"cycles", 1000},          {"topdown-issued", 3000},
                                   {"topdown-retired", 2400}, {"topdown-frontend", 1200},
                                   {"topdown-backend", 1800}, {0}};
    assert_topdown("amd-zen4", counts, (struct topdown){0.4, 0.1, 0.2, 0.3});
    assert_topdown("amd-zen5", counts, (struct topdown){0.3, 0.075, 0.15, 0.225});
}

static void arm_topdown(UNUSED_STATE)
{
    const struct count counts[] = {{"cycles", 1000},           {"topdown-stalled", 4000},
                                   {"topdown-frontend", 1600}, {"topdown-backend", 2400},
                                   {"topdown-issued", 2000},   {"topdown-retired", 1600},
                                   {"topdown-flushes", 10},    {0}};
    assert_topdown("arm-neoverse-v1", counts, (struct topdown){0.4, 0.14, 0.16, 0.3});
    assert_topdown("arm-neoverse-v2", counts, (struct topdown){0.4, 0.14, 0.19, 0.27});
    assert_topdown("arm-neoverse-n2", counts, (struct topdown){0.16, 0.08, 0.31, 0.45});
    assert_topdown("arm-neoverse-n2-early", counts, (struct topdown){0.32, 0.12, 0.11, 0.45});
}

static void a_metric_without_its_events_is_absent_and_not_zero(UNUSED_STATE)
{
    const struct count counts[] = {{"cycles", 3000},
                                   {"instructions", 2000},
                                   {"branches", 0},
                                   {"branch-misses", 0},
                                   {"tlb-misses", 0},
                                   {"l1-misses", 120},
                                   {0}};
    assert_true(value_of("cpi", "generic", counts) == 1.5);
    assert_true(metric_is_poor(metric_named("cpi"), 1.5));
    assert_true(value_of("l1_mpki", "generic", counts) == 60);
    assert_true(value_of("tlb_mpki", "generic", counts) == 0);
    assert_true(isnan(value_of("branch_miss_rate", "generic", counts)));
    assert_true(isnan(value_of("retiring", "generic", counts)));
    assert_true(isnan(value_of("retiring", "amd-zen4", counts)));
    assert_string_equal(metric_missing_role(metric_named("retiring"), family_find("amd-zen4"),
                                            &(struct role_counts){count_of, counts}),
                        "topdown-frontend");
}

#ifdef __x86_64__
static void assert_code(const char *model, const char *name, uint64_t code)
{
    g_autofree char *whole = g_strconcat(model, "::", name, NULL);
    struct perf_event_attr attr = {0};
    const char *other_model = NULL;
    if ((!vendor_encode(whole, &attr, &other_model) && !other_model) || attr.config != code)
        fail_msg("libpfm has %s as %#llx", whole, attr.config);
}

static void the_codes_are_those_of_libpfm(UNUSED_STATE)
{
    const char *const models[][2] = {{"intel-sandybridge", "snb"},
                                     {"intel-haswell", "hsw"},
                                     {"intel-skylake", "skx"},
                                     {"intel-icelake", "icx"},
                                     {"intel-sapphirerapids", "spr"}};
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
        const struct role_event *event = NULL;
        for (unsigned k = 0; (event = family_event_at(family_find(models[i][0]), k)); k++)
            if (event->raw_code)
                assert_code(models[i][1], event->name, event->raw_code);
    }
    const char *const zen_names[][2] = {
        {"topdown-frontend", "DISPATCH_STALLS_1:FE_NO_OPS"},
        {"topdown-backend", "DISPATCH_STALLS_1:BE_STALLS"},
        {"topdown-issued", "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER"},
        {"topdown-retired", "RETIRED_OPS"},
        {"l2-misses", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(zen_names); i++)
        assert_code("amd64_fam19h_zen4", zen_names[i][1],
                    family_event_for(family_find("amd-zen4"), zen_names[i][0])->raw_code);
}
#else
static void the_codes_are_those_of_libpfm(UNUSED_STATE)
{
    print_message("libpfm has x86's tables only on x86\n");
    skip();
}
#endif

static void cpus_are_put_in_families_that_exist(UNUSED_STATE)
{
    const char *const cases[][2] = {
        {"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel name\t: X\nmodel\t\t: 85",
         "intel-skylake"},
        {"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143", "intel-sapphirerapids"},
        {"vendor_id\t: GenuineIntel\ncpu family\t: 19\nmodel\t\t: 85", "generic"},
        {"vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1", "amd-zen"},
        {"vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17", "amd-zen4"},
        {"vendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel\t\t: 2", "amd-zen5"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd4f", "arm-neoverse-v2"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd49\nCPU revision\t: 0", "arm-neoverse-n2-early"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd49\nCPU revision\t: 3", "arm-neoverse-n2"},
        {"", "generic"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(family_find(platform_cpu_family(cases[i][0]))->name, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intel_topdown),
        cmocka_unit_test(amd_topdown),
        cmocka_unit_test(arm_topdown),
        cmocka_unit_test(a_metric_without_its_events_is_absent_and_not_zero),
        cmocka_unit_test(the_codes_are_those_of_libpfm),
        cmocka_unit_test(cpus_are_put_in_families_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
