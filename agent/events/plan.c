// Chooses a recording's events.
#include "events/planner.h"

#include <string.h>

#include "events/generic.h"

// Groups in braces are numbered from here, above those of the analyses.
#define FIRST_GIVEN_GROUP 100

static struct request *find_role(struct planner *planner, const char *role)
{
    for (unsigned i = 0; i < planner->count; i++)
        if (g_str_equal(planner->requests[i].event.role, role))
            return &planner->requests[i];
    return NULL;
}

// An event plays its role only in the modes of those that already do, so that no ratio mixes them.
static const char *role_of(struct planner *planner, const struct request *request)
{
    for (unsigned i = 0; i < planner->count; i++) {
        const struct request *other = &planner->requests[i];
        if (*other->event.role &&
            (other->user_only != request->user_only || other->kernel_only != request->kernel_only))
            return "";
    }
    g_autofree char *name = g_strndup(request->event.name, strcspn(request->event.name, ":"));
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(planner->probe.machine->family, i)); i++)
        if (event_names_equal(event->name, name) && !find_role(planner, event->role))
            return event->role;
    return "";
}

static struct error *add_event(struct planner *planner, const char *text, unsigned group,
                               bool sampled)
{
    AUTO_REQUEST request = {.event.sampled = sampled, .group = group};
    TRY(request_parse(planner->probe.machine, text, &request));
    for (unsigned i = 0; i < planner->count; i++)
        if (g_str_equal(planner->requests[i].event.name, request.event.name))
            return NULL;
    if (planner->count == PLAN_MAX_EVENTS)
        return error_new(CODE_EVENT_UNSUPPORTED, "record the rest in another run",
                         "%s was left out: a recording has at most %d events", request.event.name,
                         PLAN_MAX_EVENTS);
    const struct request *leader =
        request.samples_loads ? find_role(planner, "loads-leader") : NULL;
    TRY(probe_request(&planner->probe, &request, leader ? &leader->event : NULL));
    if (leader)
        request.group = leader->group;

    const struct perf_event_attr *attr = &request.event.attrs[0].attr;
    bool all_cycles = attr->type == PERF_TYPE_HARDWARE &&
                      (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES &&
                      !request.kernel_only && (!request.user_only || planner->probe.kernel_hidden);
    request.event.measures_time = request.event.sampled && (request.is_clock || all_cycles);
    request.event.role = role_of(planner, &request);
    planner->requests[planner->count++] = request;
    request.event = (struct plan_event){0};
    return NULL;
}

static void report(struct planner *planner, const struct error *error, enum severity severity)
{
    diagnoses_add(planner->diagnoses, error->code, severity, error->fix, "%s", error->message);
}

static void report_lesser_service(struct planner *planner, const struct request *request)
{
    const struct plan_event *event = &request->event;
    if (!event->sampled)
        diagnoses_add(planner->diagnoses, CODE_EVENT_UNSUPPORTED, SEVERITY_INFO,
                      "see its total with: hotline report --view counters",
                      "%s cannot be sampled here, so it is only counted", event->name);
    else if (request->precision && !event->attrs[0].attr.precise_ip)
        diagnoses_add(planner->diagnoses, CODE_EVENT_UNSUPPORTED, SEVERITY_INFO,
                      "read an instruction's count together with those just before it",
                      "%s cannot be sampled precisely here, so its samples may land a few "
                      "instructions late",
                      event->name);
}

static void add_role(struct planner *planner, const struct role_event *role, bool sampled)
{
    AUTO_ERROR error = add_event(planner, role->name, role->group, sampled);
    // The view of counters says which metrics are missing for want of which event.
    if (error && error->code == CODE_EVENT_UNSUPPORTED && role->raw_code)
        report(planner, error, SEVERITY_INFO);
}

static bool has_pmu_event(const struct machine *machine, const char *name)
{
    g_autofree char *pmu = g_strndup(name, strcspn(name, "/"));
    g_autofree char *file = g_strconcat("events/", name, NULL);
    g_autofree char *found = strchr(name, '/')
                                 ? machine_pmu_file(machine, pmu, "type")
                                 : machine_pmu_file(machine, machine->cores[0].name, file);
    return found;
}

// `role` is a role, or the start of several.
static void add_roles(struct planner *planner, const char *role)
{
    const struct machine *machine = planner->probe.machine;
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(machine->family, i)); i++) {
        bool wanted = g_str_equal(role, TOPDOWN_ROLE) ? g_str_has_prefix(event->role, role)
                                                      : g_str_equal(event->role, role);
        const struct generic_event *generic = generic_find(event->name);
        bool software = generic && generic->type == PERF_TYPE_SOFTWARE;
        if (!wanted || find_role(planner, event->role) || (!software && !machine->core_count))
            continue;
        if (generic || event->raw_code || has_pmu_event(machine, event->name))
            add_role(planner, event, !(generic && generic->kernel_only));
    }
}

static bool can_sample(const struct planner *planner, bool time)
{
    for (unsigned i = 0; i < planner->count; i++)
        if (time ? planner->requests[i].event.measures_time : planner->requests[i].event.sampled)
            return true;
    return false;
}

// One bad event never costs the others. Only if none is left is the first failure an error.
static struct error *add_given(struct planner *planner, const GPtrArray *event_texts)
{
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)error_free);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned use = 0; use < event_texts->len; use++) {
        unsigned first = groups->len;
        g_auto(GStrv) texts = request_split(event_texts->pdata[use], groups);
        if (groups->len > 2 * PLAN_MAX_EVENTS)
            return error_new(CODE_USAGE, "record the rest in another run",
                             "a recording has at most %d events", PLAN_MAX_EVENTS);
        for (unsigned i = 0; texts[i]; i++) {
            if (strcasestr(texts[i], "mem-loads") && !strcasestr(texts[i], "aux"))
                add_roles(planner, "loads-leader");
            unsigned group = g_array_index(groups, unsigned, first + i);
            unsigned before = planner->count;
            struct error *error =
                add_event(planner, texts[i], group ? FIRST_GIVEN_GROUP + group : 0, true);
            if (error)
                g_ptr_array_add(failures, error);
            else if (planner->count > before)
                report_lesser_service(planner, &planner->requests[before]);
        }
    }
    if (!planner->count && !failures->len)
        return error_new(CODE_USAGE, "name one; see them with: hotline events",
                         "no event was given");
    if (!planner->count) {
        struct error *first = g_ptr_array_steal_index(failures, 0);
        g_autofree char *fix = g_strdup(first->fix);
        return first->code == CODE_NO_PMU
                   ? error_with_fix(first, "leave -e out to sample with a timer; %s", fix)
                   : first;
    }
    for (unsigned i = 0; i < failures->len; i++)
        report(planner, failures->pdata[i], SEVERITY_WARNING);
    return NULL;
}

static struct error *add_cycles(struct planner *planner)
{
    const struct machine *machine = planner->probe.machine;
    if (!machine->core_count)
        return machine_no_pmu(machine, "time is sampled with the cpu-clock timer");
    unsigned index = planner->count;
    TRY(add_event(planner, "cycles", family_event_for(machine->family, "cycles")->group, true));
    struct plan_event *cycles = &planner->requests[index].event;
    for (unsigned i = 0;
         cycles->sampled && cycles->attr_count == machine->core_count && i < cycles->attr_count;
         i++)
        if (probe_cycles_sample(&planner->probe, &cycles->attrs[i], &planner->cycles_hz))
            return NULL;
    plan_event_clear(cycles);
    planner->count = index;
    return error_new(CODE_NO_PMU, "on a virtual machine, turn on the virtual PMU in full",
                     "the cycle counter opens but gives no samples, so time is sampled with the "
                     "cpu-clock timer");
}

static struct error *add_time(struct planner *planner, const struct analysis *analysis)
{
    AUTO_ERROR error = add_cycles(planner);
    if (!error)
        return NULL;
    // An analysis that is about hardware loses most of its point.
    bool needs_hardware = g_strv_contains(analysis->roles, TOPDOWN_ROLE);
    diagnoses_add(planner->diagnoses, CODE_NO_PMU,
                  needs_hardware ? SEVERITY_WARNING : SEVERITY_INFO, error->fix, "%s%s",
                  error->message,
                  error->code == CODE_NO_PMU ? "" : "; time is sampled with the cpu-clock timer");
    return add_event(planner, "cpu-clock", 0, true);
}

static struct error *choose_events(struct planner *planner, const struct analysis *analysis,
                                   const GPtrArray *event_texts)
{
    if (event_texts)
        TRY(add_given(planner, event_texts));
    bool needs_time = analysis != &analyses[0];
    if (!can_sample(planner, needs_time))
        TRY(add_time(planner, analysis));
    for (const char *const *role = analysis->roles; *role; role++)
        add_roles(planner, *role);
    return NULL;
}

static const char *why_not_bpf(const struct request *request)
{
    const struct perf_event_attr *attr = &request->event.attrs[0].attr;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return "tracepoints";
    if (request->samples_loads)
        return "load latencies";
    return attr->precise_ip ? "precise events" : NULL;
}

// Views show the first event, so that must be one with samples to show.
static void take_events(struct planner *planner, struct plan *plan)
{
    unsigned first = 0;
    while (first + 1 < planner->count &&
           (!planner->requests[first].event.sampled ||
            g_str_equal(planner->requests[first].event.role, "loads-leader")))
        first++;
    for (unsigned i = 0; i < planner->count; i++) {
        unsigned from = i == 0 ? first : i <= first ? i - 1 : i;
        const struct request *request = &planner->requests[from];
        plan->needs_perf_source = plan->needs_perf_source ?: why_not_bpf(request);
        plan->events[i] = request->event;
        plan->events[i].id = ++plan->event_count;
    }
}

struct error *plan_create_on(const struct machine *machine, const struct analysis *analysis,
                             const GPtrArray *event_texts, uint64_t interval_ns,
                             GPtrArray *diagnoses, struct plan **out)
{
    g_autofree struct planner *planner = g_new0(struct planner, 1);
    planner->diagnoses = diagnoses;
    TRY(probe_init(&planner->probe, machine));
    struct error *error = choose_events(planner, analysis, event_texts);
    if (error) {
        for (unsigned i = 0; i < planner->count; i++)
            request_clear(&planner->requests[i]);
        return error;
    }
    planner_share_counters(planner);
    struct plan *plan = g_new0(struct plan, 1);
    plan->analysis = analysis;
    plan->kernel_hidden = planner->probe.kernel_hidden;
    plan->interval_ns = planner_set_periods(planner, interval_ns);
    take_events(planner, plan);
    *out = plan;
    return NULL;
}

struct error *plan_create(const char *analysis_name, const GPtrArray *event_texts,
                          uint64_t interval_ns, GPtrArray *diagnoses, struct plan **out)
{
    const struct analysis *analysis = NULL;
    TRY(analysis_find(analysis_name, &analysis));
    AUTO_MACHINE machine = {0};
    machine_init(&machine, platform_get(), "");
    return plan_create_on(&machine, analysis, event_texts, interval_ns, diagnoses, out);
}

void plan_destroy(struct plan *plan)
{
    for (unsigned i = 0; plan && i < plan->event_count; i++)
        plan_event_clear(&plan->events[i]);
    g_free(plan);
}
