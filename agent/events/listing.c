#include "events/listing.h"

#include <string.h>

#include "events/catalogue.h"
#include "events/probe.h"
#include "events/vendor.h"

static bool matches(const struct catalogue_entry *entry, GStrv words)
{
    g_autofree char *text = g_strjoin(" ", entry->name, entry->kind, entry->description, NULL);
    g_strdelimit(text, "_:.", '-');
    for (char **word = words; *word; word++)
        if (!strcasestr(text, *word))
            return false;
    return true;
}

// There are thousands of vendor events and tracepoints, and a tracepoint is slow to close, so those
// are judged by their kind. The others are tried.
static char *why_unavailable(const struct probe *probe, const struct catalogue_entry *entry)
{
    bool is_software = g_str_equal(entry->kind, "software");
    if (g_str_equal(entry->kind, "tracepoint"))
        return probe->kernel_hidden ? g_strdup("needs root") : NULL;
    if (!probe->machine->core_count && !is_software && !g_str_equal(entry->kind, "pmu"))
        return g_strdup("no hardware counters here");
    if (g_str_equal(entry->kind, "vendor"))
        return NULL;
    AUTO_REQUEST request = {.event.sampled = true};
    AUTO_ERROR error = request_parse(probe->machine, entry->name, &request)
                           ?: probe_request(probe, &request, NULL);
    return error ? g_strdup(error->message) : NULL;
}

static void diagnose_machine(const struct machine *machine, GPtrArray *diagnoses)
{
    if (!machine->core_count) {
        AUTO_ERROR error = machine_no_pmu(machine, "only the kernel's own events can be used");
        diagnoses_add(diagnoses, error->code, SEVERITY_INFO, error->fix, "%s", error->message);
    } else if (!vendor_knows_cpu()) {
        diagnoses_add(diagnoses, CODE_EVENT_UNSUPPORTED, SEVERITY_INFO,
                      "generic events and raw codes work; for the vendor's names, install a newer "
                      "libpfm4",
                      "libpfm is missing or has no table for this CPU (%s)",
                      machine->platform->cpu);
    }
    g_autofree char *tracepoints = machine_tracepoint_folder(machine);
    if (!tracepoints)
        diagnoses_add(diagnoses, CODE_EVENT_UNSUPPORTED, SEVERITY_INFO, TRACEFS_FIX,
                      "no tracepoints are listed: tracefs is not mounted or not readable");
}

static void diagnose_search(const struct machine *machine, const char *search, GPtrArray *diagnoses)
{
    struct diagnosis *diagnosis =
        diagnoses_add(diagnoses, CODE_EVENT_UNKNOWN, SEVERITY_WARNING, "search for fewer words",
                      "no event of this machine matches '%.80s'", search);
    g_autofree char *start = g_strndup(search, 80);
    g_autofree char *near = catalogue_near(machine, start);
    if (near)
        diagnosis_set_fix(diagnosis, "did you mean %s?", near);
}

json_t *events_list(const char *search)
{
    AUTO_MACHINE machine = {0};
    machine_init(&machine, platform_get(), "");
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    struct probe probe;
    AUTO_ERROR refusal = probe_init(&probe, &machine);
    if (refusal)
        diagnoses_add(diagnoses, refusal->code, SEVERITY_ERROR, refusal->fix, "%s",
                      refusal->message);
    diagnose_machine(&machine, diagnoses);

    g_autofree char *folded = g_strdelimit(g_strdup(search ?: ""), "_:.", '-');
    g_auto(GStrv) words = g_strsplit(folded, " ", -1);
    g_autoptr(GPtrArray) entries = catalogue_read(&machine);
    json_t *rows = json_array();
    for (unsigned i = 0; i < entries->len; i++) {
        const struct catalogue_entry *entry = entries->pdata[i];
        if (!matches(entry, words))
            continue;
        g_autofree char *reason =
            refusal ? g_strdup("no permission to profile") : why_unavailable(&probe, entry);
        json_array_append_new(rows,
                              json_pack("{so ss so sb so}", "name", json_text(entry->name), "kind",
                                        entry->kind, "description", json_text(entry->description),
                                        "available", !reason, "reason", json_text(reason)));
    }
    if (!json_array_size(rows))
        diagnose_search(&machine, search, diagnoses);

    json_t *kinds = json_array();
    for (const struct analysis *analysis = analyses; analysis->name; analysis++)
        json_array_append_new(
            kinds, json_pack("{ss ss}", "name", analysis->name, "summary", analysis->summary));
    return json_pack("{ss so so so}", "cpu", machine.platform->cpu, "rows", rows, "analyses", kinds,
                     "diagnostics", diagnoses_to_json(diagnoses));
}
