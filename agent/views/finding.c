// Unless the CPUs are full, each possible cause is charged with the thread time that it cost, and
// the dearest is named. Waits for work to arrive cost nothing, however long they are.
#include "views/finding.h"

#include "base/clock.h"
#include "profile/threading_runtimes.h"
#include "profile/utilisation.h"

#define FULL_SHARE 0.85
#define THROTTLED_SHARE 0.1
// A cause is worth naming from this share of both the elapsed time and the work done.
#define TELLING_SHARE 0.2
#define FEWEST_SAMPLES 20

struct facts {
    struct selection *cpu;
    const GArray *histogram;
    const GPtrArray *waits;
    const struct openmp *openmp;
    const struct profile *profile;
    double span_s, work_s, usable_cpus;
};

struct suspect {
    const char *limit;
    double cost_s;
    char *text;
};

static const char *name_of(const struct facts *facts, uint32_t function)
{
    return facts->profile->functions.at[function].name;
}

static uint64_t effective_ns(const struct sum *sum)
{
    return sum->value - sum->class_ns[TIME_SPIN] - sum->class_ns[TIME_OVERHEAD];
}

// The function with most of the work, or for which most was spun or spent in a threading runtime.
static const char *hottest(const struct facts *facts, bool wasted, double *share)
{
    const struct profile *profile = facts->profile;
    AUTO_RUNTIME_INDEX index = runtime_index_create(profile);
    g_autofree uint64_t *ns = g_new0(uint64_t, profile->functions.count);
    const GArray *sums = selection_sums(facts->cpu, BY_STACK);
    uint32_t best = 0;
    for (unsigned i = 0; i < sums->len; i++) {
        const struct keyed_sum *each = &g_array_index(sums, struct keyed_sum, i);
        uint32_t function = profile_leaf(profile, each->key)->function;
        for (struct climb at = {each->key}; wasted && climb_next(profile, &at);) {
            function = at.function;
            if (runtime_function_of(index, function)->role == ROLE_WORK)
                break;
        }
        ns[function] +=
            wasted ? each->sum.value - effective_ns(&each->sum) : effective_ns(&each->sum);
        best = ns[function] > ns[best] ? function : best;
    }
    *share = (double)ns[best] / (double)MAX(selection_total(facts->cpu)->value, 1);
    return name_of(facts, best);
}

static char *describe_wait(const struct facts *facts, const struct wait_group *group)
{
    if (group->lock_function)
        return g_strdup_printf("a lock in %s, called from %s", name_of(facts, group->lock_function),
                               name_of(facts, group->lock_caller));
    if (*group->object)
        return g_strdup_printf("%s (%s) in %s", group->object, group->kind,
                               name_of(facts, group->function));
    return g_strdup_printf("%s in %s", group->kind, name_of(facts, group->function));
}

// Many objects waited for at one place, such as a table's rows or a folder's files, are one cause.
static struct suspect waits_suspect(const struct facts *facts, bool locks)
{
    g_autofree double *place_s = g_new0(double, facts->profile->functions.count);
    g_autoptr(GHashTable) longest = g_hash_table_new(NULL, NULL);
    uint32_t best = 0;
    double total_s = 0;
    for (unsigned i = 0; i < facts->waits->len; i++) {
        struct wait_group *group = facts->waits->pdata[i];
        if (!(locks ? group->is_lock : group->is_storage))
            continue;
        uint32_t place = group->lock_function ? group->lock_function : group->function;
        if (!g_hash_table_contains(longest, GUINT_TO_POINTER(place)))
            g_hash_table_insert(longest, GUINT_TO_POINTER(place), group);
        total_s += seconds_from_ns(group->wait_ns);
        place_s[place] += seconds_from_ns(group->wait_ns);
        best = place_s[place] > place_s[best] ? place : best;
    }
    const struct wait_group *group = g_hash_table_lookup(longest, GUINT_TO_POINTER(best));
    if (!group)
        return (struct suspect){0};
    g_autofree char *what = describe_wait(facts, group);
    bool stands_for_many =
        !group->lock_function && seconds_from_ns(group->wait_ns) < FULL_SHARE * place_s[best];
    g_autofree char *whole = place_s[best] < FULL_SHARE * total_s
                                 ? g_strdup_printf("%.2f s in all, and ", total_s)
                                 : g_strdup("");
    return (struct suspect){locks ? "lock" : "io", total_s,
                            g_strdup_printf("%s: threads waited %s%.2f s for %s%s",
                                            locks ? "lock contention" : "I/O", whole, place_s[best],
                                            stands_for_many ? "objects such as " : "", what)};
}

static struct suspect lock_suspect(const struct facts *facts)
{
    return waits_suspect(facts, true);
}

static struct suspect storage_suspect(const struct facts *facts)
{
    return waits_suspect(facts, false);
}

static struct suspect imbalance_suspect(const struct facts *facts)
{
    const struct openmp_region *worst = NULL;
    double total_s = 0;
    for (unsigned i = 0; facts->openmp && i < facts->openmp->regions->len; i++) {
        const struct openmp_region *region =
            &g_array_index(facts->openmp->regions, struct openmp_region, i);
        total_s += seconds_from_ns(region->imbalance_ns);
        worst = !worst || region->imbalance_ns > worst->imbalance_ns ? region : worst;
    }
    if (!worst)
        return (struct suspect){0};
    return (struct suspect){
        "imbalance", total_s * facts->openmp->team,
        g_strdup_printf("load imbalance: the OpenMP region %s takes %.2f s, and would take %.2f s "
                        "less if its threads had equal work",
                        name_of(facts, worst->function), seconds_from_ns(worst->elapsed_ns),
                        seconds_from_ns(worst->imbalance_ns))};
}

static struct suspect serial_suspect(const struct facts *facts)
{
    if (!facts->openmp || !facts->openmp->serial_function)
        return (struct suspect){0};
    double serial_s = seconds_from_ns(facts->openmp->serial_ns);
    return (struct suspect){"serial", serial_s * (facts->openmp->team - 1),
                            g_strdup_printf("serial code: %.2f s of %.2f s pass outside OpenMP "
                                            "regions, where the hottest function is %s",
                                            serial_s, facts->span_s,
                                            name_of(facts, facts->openmp->serial_function))};
}

// An OpenMP runtime spins because of imbalance or serial code, which say more.
static struct suspect spin_suspect(const struct facts *facts)
{
    const struct sum *total = selection_total(facts->cpu);
    double wasted_s = seconds_from_ns(total->value - effective_ns(total)), share = 0;
    if (facts->openmp || wasted_s == 0)
        return (struct suspect){0};
    bool spins = total->class_ns[TIME_SPIN] >= total->class_ns[TIME_OVERHEAD];
    return (struct suspect){
        spins ? "spin" : "overhead", wasted_s,
        g_strdup_printf("%s: %.2f s of CPU time did no work, most of all for %s",
                        spins ? "spinning" : "threading overhead", wasted_s,
                        hottest(facts, true, &share))};
}

static struct suspect neighbours_suspect(const struct facts *facts)
{
    double lost_s =
        utilisation_contention(facts->profile, facts->cpu->from_ns, facts->cpu->to_ns).lost_ns /
        NS_PER_S;
    return (struct suspect){
        "cpu-contention", lost_s,
        g_strdup_printf(
            "competition for CPUs: threads were ready to run for %.2f s while something else ran",
            lost_s)};
}

static struct suspect (*const suspects[])(const struct facts *) = {
    lock_suspect,   storage_suspect, imbalance_suspect,
    serial_suspect, spin_suspect,    neighbours_suspect,
};

static struct suspect dearest(const struct facts *facts)
{
    struct suspect best = {.cost_s = TELLING_SHARE * MAX(facts->span_s, facts->work_s)};
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        struct suspect suspect = suspects[i](facts);
        bool dearer = suspect.text && suspect.cost_s > best.cost_s;
        g_free(dearer ? best.text : suspect.text);
        best = dearer ? suspect : best;
    }
    return best;
}

static double throttled_s(const struct facts *facts)
{
    const GPtrArray *all = profile_records(facts->profile, &result__usage__descriptor);
    uint64_t before_ns = 0, after_ns = 0;
    for (unsigned i = 0; i < all->len; i++) {
        const Result__Usage *usage = all->pdata[i];
        if (usage->time_ns <= facts->cpu->from_ns)
            before_ns = usage->quota_throttled_ns;
        if (usage->time_ns <= facts->cpu->to_ns)
            after_ns = usage->quota_throttled_ns;
    }
    return seconds_from_ns(after_ns - MIN(before_ns, after_ns));
}

// Of the thread that works most, since the others may be waiting only for it.
static const struct wait_group *telling_wait(const struct facts *facts)
{
    const GArray *sums = selection_sums(facts->cpu, BY_THREAD);
    struct keyed_sum busiest = {0};
    for (unsigned i = 0; i < sums->len; i++)
        if (g_array_index(sums, struct keyed_sum, i).sum.value > busiest.sum.value)
            busiest = g_array_index(sums, struct keyed_sum, i);
    for (unsigned i = 0; busiest.sum.samples >= FEWEST_SAMPLES && i < facts->waits->len; i++) {
        const struct wait_group *group = facts->waits->pdata[i];
        if (g_hash_table_contains(group->threads, GUINT_TO_POINTER(busiest.key)))
            return group;
    }
    return facts->waits->len ? facts->waits->pdata[0] : NULL;
}

static char *without_suspect(const struct facts *facts, const char *usage, const char **limit)
{
    double share = 0;
    const char *function = hottest(facts, false, &share);
    const struct wait_group *wait = telling_wait(facts);
    double idle_share = g_array_index(facts->histogram, double, 0) / NS_PER_S / facts->span_s;
    double serial_share = g_array_index(facts->histogram, double, 1) / NS_PER_S / facts->span_s;
    bool has_others = selection_sums(facts->cpu, BY_THREAD)->len > 1;
    *limit = "waiting";
    if (idle_share > 0.5 && wait) {
        g_autofree char *what = describe_wait(facts, wait);
        return g_strdup_printf("Mostly waiting: threads spent %.2f s on %s; %s.",
                               seconds_from_ns(wait->wait_ns), what, usage);
    }
    if (idle_share > 0.5)
        return g_strdup_printf("Mostly waiting: %s, and -a threading would show what for.", usage);
    *limit = "serial";
    if (serial_share > 0.5 && facts->usable_cpus > 1)
        return g_strdup_printf(
            "Limited by serial code: one CPU of %.3g works alone for %.0f%% of the time, and %s "
            "takes %.0f%% of the CPU time%s.",
            facts->usable_cpus, 100 * serial_share, function, 100 * share,
            has_others && !wait ? "; -a threading would show what the other threads wait for" : "");
    bool is_sparse =
        facts->usable_cpus > 1 && facts->work_s < facts->span_s * facts->usable_cpus / 2;
    *limit = is_sparse ? "serial" : "cpu";
    return g_strdup_printf("Limited by %s: %s, and %s takes %.0f%% of the CPU time.",
                           is_sparse ? "too little parallel work" : "CPU", usage, function,
                           100 * share);
}

static char *with_full_cpus(const struct facts *facts, const char *usage)
{
    double share = 0;
    const char *function = hottest(facts, false, &share);
    struct suspect lock = lock_suspect(facts);
    g_autofree char *contention = lock.text;
    bool contended = lock.cost_s > facts->work_s;
    bool crowded =
        selection_total(facts->cpu)->class_ns[TIME_OVER] > selection_total(facts->cpu)->value / 2;
    return g_strdup_printf("Limited by CPU: %s%s, and %s takes %.0f%% of the CPU time%s%s.", usage,
                           crowded ? ", with more threads ready to run than that" : "", function,
                           100 * share, contended ? "; next comes " : "",
                           contended ? contention : "");
}

char *finding_of(const struct evidence *evidence, const char **limit)
{
    const struct selection *cpu = evidence->cpu;
    const struct profile *profile = cpu->profile;
    const struct sum *total = selection_total(evidence->cpu);
    struct facts facts = {evidence->cpu,
                          evidence->histogram,
                          evidence->waits,
                          evidence->openmp,
                          profile,
                          seconds_from_ns(utilisation_span_ns(profile, cpu->from_ns, cpu->to_ns)),
                          seconds_from_ns(effective_ns(total)),
                          profile->recording->usable_cpus};
    if (facts.span_s == 0 || !(facts.usable_cpus > 0) ||
        (total->samples < FEWEST_SAMPLES && evidence->waits->len == 0))
        return NULL;
    double busy = MIN(facts.work_s / facts.span_s, utilisation_cpu_limit(profile));
    g_autofree char *usage =
        g_strdup_printf("on average %.2f of %.3g %s at work", busy, facts.usable_cpus,
                        facts.usable_cpus > 1 ? "CPUs are" : "CPU is");
    if (throttled_s(&facts) > THROTTLED_SHARE * facts.span_s) {
        *limit = "throttling";
        return g_strdup_printf(
            "Limited by cgroup throttling: the CPU quota held the target back for %.2f s; %s.",
            throttled_s(&facts), usage);
    }
    *limit = "cpu";
    if (busy > FULL_SHARE * facts.usable_cpus)
        return with_full_cpus(&facts, usage);
    struct suspect suspect = dearest(&facts);
    g_autofree char *text = suspect.text;
    if (!text)
        return without_suspect(&facts, usage, limit);
    *limit = suspect.limit;
    return g_strdup_printf("Limited by %s; %s.", text, usage);
}
