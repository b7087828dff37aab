#include "events/lookup.h"

#include <string.h>

#include "events/catalogue.h"
#include "events/generic.h"
#include "events/vendor.h"
#include "host/files.h"

// Loads that are quicker than this many cycles are too many, and of too little interest.
#define LOAD_LATENCY_TERM "ldlat=30"
#define NEW_CPU_FIX \
    "use a generic event (see: hotline events), a raw code such as r01c2, or a newer libpfm"

static struct perf_event_attr *add_attr(struct request *request, const struct core_pmu *core)
{
    struct event_attr *added = &request->event.attrs[request->event.attr_count++];
    added->attr.size = sizeof added->attr;
    added->cpus = core && core->cpus ? g_array_ref(core->cpus) : NULL;
    return &added->attr;
}

// A name is all that tells how often a vendor's event occurs.
static unsigned guess_pace(const char *name)
{
    static const struct {
        const char *pattern;
        unsigned pace;
    } guesses[] = {
        {"slot", 3000},
        {"cycle|clk|stall|ibs_op", 1000},
        {"mis|refill|walk|clear|assist|l3|mem.loads", 10},
        {"l2", 20},
        {"ops|op_|inst", 1000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++)
        if (g_regex_match_simple(guesses[i].pattern, name, G_REGEX_CASELESS, 0))
            return guesses[i].pace;
    return 300;
}

static void name_hardware(struct request *request, const char *name, unsigned pace)
{
    request->event.name = g_strdup(name);
    request->event.hardware = true;
    request->pace = pace ?: guess_pace(name);
}

static bool from_generic(const struct machine *machine, const char *name, struct request *request)
{
    const struct generic_event *generic = generic_find(name);
    if (!generic)
        return false;
    request->event.name = g_strdup(generic->name);
    request->event.hardware = generic->type != PERF_TYPE_SOFTWARE;
    request->pace = generic->pace;
    request->is_clock = !generic->pace;
    request->occurs_in_kernel = generic->kernel_only;
    bool hybrid = request->event.hardware && machine->core_count > 1;
    for (unsigned i = 0; i < (hybrid ? machine->core_count : 1); i++) {
        struct perf_event_attr *attr = add_attr(request, hybrid ? &machine->cores[i] : NULL);
        attr->type = generic->type;
        attr->config = generic->config;
        if (hybrid)
            attr->config |= (uint64_t)machine->cores[i].type << PERF_PMU_TYPE_SHIFT;
    }
    return true;
}

// A code means something else on each kind of core, so it goes to the biggest kind alone.
static void add_raw(const struct machine *machine, uint64_t code, struct request *request)
{
    struct perf_event_attr *attr = add_attr(request, &machine->cores[0]);
    attr->type = machine->core_count ? machine->cores[0].type : PERF_TYPE_RAW;
    attr->config = code;
}

static bool from_raw_code(const struct machine *machine, const char *name, struct request *request)
{
    guint64 code = 0;
    if (g_ascii_tolower(*name) != 'r' ||
        !g_ascii_string_to_unsigned(name + (g_str_has_prefix(name + 1, "0x") ? 3 : 1), 16, 0,
                                    G_MAXUINT64, &code, NULL))
        return false;
    add_raw(machine, code, request);
    name_hardware(request, name, 0);
    return true;
}

static bool from_family(const struct machine *machine, const char *name, struct request *request)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(name), ":", '.');
    const struct role_event *event = NULL;
    for (unsigned i = 0; (event = family_event_at(machine->family, i)); i++) {
        if (event->raw_code && event_names_equal(event->name, dotted)) {
            add_raw(machine, event->raw_code, request);
            name_hardware(request, event->name, event->pace);
            return true;
        }
    }
    return false;
}

static void note_load_sampling(struct request *request, const char *name)
{
    bool intel = event_names_equal(name, "mem-loads");
    request->samples_loads = intel || g_str_has_prefix(name, "ibs_op/");
    request->precision = intel ? 2 : 0;
}

static bool from_core_alias(const struct machine *machine, const char *name,
                            struct request *request)
{
    g_autofree char *terms = event_names_equal(name, "mem-loads")
                                 ? g_strconcat(name, "," LOAD_LATENCY_TERM, NULL)
                                 : g_strdup(name);
    for (unsigned i = 0; i < machine->core_count; i++) {
        const struct core_pmu *core = &machine->cores[i];
        g_auto(GStrv) aliases = machine_pmu_events(machine, core->name);
        char **alias = aliases;
        while (*alias && !event_names_equal(*alias, name))
            alias++;
        struct perf_event_attr attr = {.size = sizeof attr};
        AUTO_ERROR error = *alias ? machine_encode(machine, core->name, terms, &attr) : NULL;
        if (!*alias || error)
            continue;
        *add_attr(request, core) = attr;
        if (!request->event.name)
            name_hardware(request, *alias, 0);
    }
    note_load_sampling(request, name);
    return request->event.attr_count > 0;
}

static bool from_tracepoint(const struct machine *machine, const char *name,
                            struct request *request)
{
    g_autofree char *folder = strchr(name, ':') ? machine_tracepoint_folder(machine) : NULL;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *spellings[] = {name, lower};
    for (size_t i = 0; folder && i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *path = g_strdelimit(g_strdup(spellings[i]), ":", '/');
        int64_t id = strchr(name, '.') ? 0 : host_read_number(0, "%s/%s/id", folder, path);
        if (!id)
            continue;
        struct perf_event_attr *attr = add_attr(request, NULL);
        attr->type = PERF_TYPE_TRACEPOINT;
        attr->config = id;
        request->event.name = g_strdup(spellings[i]);
        request->pace = 1;
        request->occurs_in_kernel = true;
        return true;
    }
    return false;
}

static bool from_vendor(const struct machine *machine, const char *name, struct request *request,
                        const char **other_model)
{
    // VTune marks a precise event with _PS, and writes libpfm's :c=1 as :c1 or :cmask=1.
    g_autoptr(GRegex) suffix = g_regex_new("_PS(?=:|$)", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GRegex) setting =
        g_regex_new(":([cei])(?:mask=|dge=|nv=)?(\\d+)", G_REGEX_CASELESS, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *plain = g_regex_replace(suffix, valid, -1, 0, "", 0, NULL);
    g_autofree char *spelled = g_regex_replace(setting, plain, -1, 0, ":\\1=\\2", 0, NULL);
    struct perf_event_attr attr = {.size = sizeof attr};
    if (!vendor_encode(spelled, &attr, other_model))
        return false;
    const struct core_pmu *core = NULL;
    for (unsigned i = 0; i < machine->core_count; i++)
        if (machine->cores[i].type == attr.type)
            core = &machine->cores[i];
    *add_attr(request, core) = attr;
    g_autofree char *upper = g_ascii_strup(name, -1);
    name_hardware(request, upper, 0);
    request->precision = g_str_equal(plain, valid) ? 0 : 2;
    return true;
}

static struct error *with_equivalent(struct error *error, const struct machine *machine,
                                     const char *name)
{
    const struct role_event *equivalent = family_equivalent(machine->family, name);
    return equivalent
               ? error_with_fix(error, "this CPU's nearest equivalent is: -e %s", equivalent->name)
               : error;
}

static struct error *of_another_cpu(const struct machine *machine, const char *name,
                                    const char *model)
{
    if (!machine->core_count)
        return machine_no_pmu(machine, "%s cannot be counted", name);
    const char *cpu = machine->platform->cpu;
    struct error *error =
        vendor_knows_cpu()
            ? error_new(CODE_EVENT_UNSUPPORTED, "see this CPU's events with: hotline events",
                        "%s is an event of another CPU (%s); this one is %s", name, model, cpu)
            : error_new(CODE_EVENT_UNSUPPORTED, NEW_CPU_FIX,
                        "%s is an event of %s, and this CPU (%s) is newer than libpfm's tables",
                        name, model, cpu);
    return with_equivalent(error, machine, name);
}

// libpfm has only its own architecture's tables, but the families' are all here.
static const char *family_having(const char *name)
{
    const struct role_event *event = NULL;
    for (const struct family *family = families; family != family_find(NULL); family++)
        for (unsigned i = 0; (event = family_event_at(family, i)); i++)
            if (event->raw_code && event_names_equal(event->name, name))
                return family->name;
    return NULL;
}

static struct error *unknown_name(const struct machine *machine, const char *name)
{
    g_autofree char *near = catalogue_near(machine, name);
    g_autofree char *tracepoints = machine_tracepoint_folder(machine);
    if (!near && !tracepoints && g_regex_match_simple("^[a-z0-9_]+:[a-z0-9_]{3,}$", name, 0, 0))
        return error_new(CODE_EVENT_UNSUPPORTED, TRACEFS_FIX,
                         "%s may be a tracepoint, but tracefs is not mounted or not readable",
                         name);
    if (!near && machine->core_count && !vendor_knows_cpu())
        return error_new(CODE_EVENT_UNKNOWN, NEW_CPU_FIX,
                         "there is no event '%s', but libpfm is missing or has no table for this "
                         "CPU (%s)",
                         name, machine->platform->cpu);
    struct error *error = error_new(CODE_EVENT_UNKNOWN, "see what there is with: hotline events",
                                    "there is no event '%s'", name);
    if (near)
        return error_with_fix(error, "did you mean %s? See them all with: hotline events", near);
    return machine->core_count ? with_equivalent(error, machine, name) : error;
}

struct error *lookup_name(const struct machine *machine, const char *name, struct request *request)
{
    const char *other_model = NULL;
    if (from_generic(machine, name, request) || from_family(machine, name, request) ||
        from_core_alias(machine, name, request) || from_raw_code(machine, name, request) ||
        from_tracepoint(machine, name, request) ||
        from_vendor(machine, name, request, &other_model))
        return NULL;
    other_model = other_model ?: family_having(name);
    if (other_model)
        return of_another_cpu(machine, name, other_model);
    g_auto(GStrv) parts = g_strsplit(name, ":", 2);
    if (parts[0] && parts[1] && generic_find(parts[0]))
        return error_new(CODE_EVENT_UNKNOWN, "use u (user mode), k (kernel mode) or p (precise)",
                         "'%s' is not a modifier of %s", parts[1], parts[0]);
    return unknown_name(machine, name);
}

struct error *lookup_terms(const struct machine *machine, const char *pmu, const char *terms,
                           struct request *request)
{
    // What was written for a plain CPU goes to the biggest core of a hybrid one.
    if (g_str_equal(pmu, "cpu") && machine->core_count)
        pmu = machine->cores[0].name;
    g_autofree char *name = g_strdup_printf("%s/%s/", pmu, terms);
    g_autofree char *type = machine_pmu_file(machine, pmu, "type");
    g_autofree char *whole_socket = machine_pmu_file(machine, pmu, "cpumask");
    if (!type && g_str_has_prefix(pmu, "cpu") && !machine->core_count && !generic_find(pmu))
        return machine_no_pmu(machine, "%s cannot be counted", name);
    if (!type)
        return error_new(CODE_EVENT_UNKNOWN,
                         "after an event's name, only period=N and name=TEXT may stand between "
                         "slashes; see the PMUs with: hotline events pmu",
                         "cannot read %s: this machine has no PMU '%s'", name, pmu);
    if (whole_socket)
        return error_new(CODE_EVENT_UNSUPPORTED, "count it with: perf stat -a",
                         "%s belongs to a whole socket or device, and to no thread", name);
    TRY(machine_encode(machine, pmu, terms, add_attr(request, machine_core(machine, pmu))));
    name_hardware(request, name, 0);
    g_autofree char *first_term = g_strndup(terms, strcspn(terms, ","));
    note_load_sampling(request, *first_term ? first_term : name);
    return NULL;
}
