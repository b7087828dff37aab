#include "doctor/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/version.h"
#include "doctor/trial.h"
#include "events/machine.h"
#include "events/vendor.h"
#include "host/files.h"
#include "host/refusal.h"
#include "runtimes/kind.h"

#define WHOLE_STACKS_SHARE 0.9

enum status { STATUS_OK, STATUS_LIMITED, STATUS_FAILED };

struct examination {
    json_t *rows;
    json_t *logs;
    GPtrArray *diagnoses;
    GPtrArray *trials;
    const struct trial *sampling; // the first that gave samples
    const char *name, *title;     // of the check in hand
};

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

// Takes over the problem, which is NULL for STATUS_OK.
static void add_row(struct examination *exam, enum status status, const char *detail,
                    struct error *problem)
{
    static const char *const names[] = {"ok", "limited", "failed"};
    json_array_append_new(exam->rows,
                          json_pack("{ss ss ss so so}", "name", exam->name, "title", exam->title,
                                    "status", names[status], "detail", json_text(detail), "fix",
                                    json_text(problem ? problem->fix : NULL)));
    if (problem)
        diagnoses_add(exam->diagnoses, problem->code,
                      status == STATUS_FAILED ? SEVERITY_WARNING : SEVERITY_INFO, problem->fix,
                      "%s", detail);
    error_free(problem);
}

G_GNUC_PRINTF(2, 3) static void works(struct examination *exam, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_row(exam, STATUS_OK, detail, NULL);
}

static void falls_short(struct examination *exam, enum status status, struct error *problem)
{
    add_row(exam, status, problem->message, problem);
}

// Whether the reply has this diagnosis, which then becomes the row.
static bool diagnosed(struct examination *exam, enum status status, const json_t *reply,
                      enum code code)
{
    const json_t *found = reply_diagnosis(reply, code);
    if (found)
        falls_short(exam, status,
                    error_new(code, text_at(found, "fix"), "%s", text_at(found, "message")));
    return found;
}

// NULL if it failed, which is then the row.
static const struct trial *try_recording(struct examination *exam, const char *option, uint32_t pid)
{
    struct trial *trial = trial_run((const char *[]){option, NULL}, pid);
    g_ptr_array_add(exam->trials, trial);
    json_object_set_new(exam->logs, exam->name, json_text(trial->log ?: ""));
    if (trial->error)
        falls_short(exam, STATUS_FAILED, g_steal_pointer(&trial->error));
    return trial->profile ? trial : NULL;
}

static void check_source(struct examination *exam)
{
    g_autofree char *option = g_strconcat("--capture=", exam->name, NULL);
    const struct trial *trial = try_recording(exam, option, 0);
    if (!trial)
        return;
    g_autoptr(json_t) summary = trial_view(trial, "summary");
    json_int_t samples = json_integer_value(json_object_get(summary, "samples"));
    double whole = json_number_value(json_object_get(summary, "complete_stacks"));
    if (!samples) {
        falls_short(exam, STATUS_FAILED,
                    error_new(CODE_EVENT_SILENT, "try the other source with --capture",
                              "it starts, but a busy program gave no samples"));
        return;
    }
    exam->sampling = exam->sampling ?: trial;
    if (whole >= WHOLE_STACKS_SHARE ||
        !diagnosed(exam, STATUS_LIMITED, summary, CODE_STACKS_TRUNCATED))
        works(exam, "%" JSON_INTEGER_FORMAT " samples of %s, %.0f%% with whole stacks", samples,
              text_at(summary, "event"), 100 * whole);
}

static void check_counters(struct examination *exam)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    struct plan *plan = NULL;
    struct error *error = plan_create("uarch", NULL, NS_PER_S, diagnoses, &plan);
    if (error) {
        falls_short(exam, STATUS_FAILED, error);
        return;
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < plan->event_count; i++)
        if (plan->events[i].hardware)
            g_string_append_printf(names, "%s%s", i ? ", " : "", plan->events[i].name);
    const struct diagnosis *why = plan->events[0].hardware ? NULL : diagnoses->pdata[0];
    if (why)
        falls_short(exam, STATUS_LIMITED, error_new(why->code, why->fix, "%s", why->message));
    else
        works(exam, "%s%s", names->str, vendor_knows_cpu() ? ", and the vendor's names" : "");
    plan_destroy(plan);
}

static void check_kernel_symbols(struct examination *exam)
{
    const struct profile *profile = exam->sampling->profile;
    if (profile->recording->kernel_hidden) {
        falls_short(exam, STATUS_LIMITED, refusal_explain(REQUEST_KERNEL_EVENT, EACCES, 0));
        return;
    }
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.at[i];
        if (profile->modules.at[function->module].code_kind == KIND_KERNEL &&
            *function->name != '[') {
            works(exam, "time in the kernel is sampled and named");
            return;
        }
    }
    falls_short(exam, STATUS_LIMITED,
                error_new(CODE_NO_SYMBOLS,
                          "run with sudo, or run: sudo sysctl kernel.kptr_restrict=0",
                          "time in the kernel is sampled, but /proc/kallsyms names none of it "
                          "(kptr_restrict is %" PRId64 ")",
                          host_read_number(0, "/proc/sys/kernel/kptr_restrict")));
}

static void check_call_counts(struct examination *exam)
{
    const struct trial *trial = try_recording(exam, "--count-calls=" TRIAL_FUNCTION, 0);
    if (!trial)
        return;
    const GPtrArray *counts = profile_records(trial->profile, &result__call_count__descriptor);
    uint64_t calls = counts->len ? ((Result__CallCount *)counts->pdata[0])->calls : 0;
    g_autoptr(json_t) summary = trial_view(trial, "summary");
    if (calls == TRIAL_CALLS)
        works(exam, "%d calls made, and as many counted", TRIAL_CALLS);
    else if (!diagnosed(exam, STATUS_FAILED, summary, CODE_NO_PERMISSION) &&
             !diagnosed(exam, STATUS_FAILED, summary, CODE_CALL_COUNTING))
        falls_short(exam, STATUS_FAILED,
                    error_new(CODE_CALL_COUNTING, "use a kernel built with CONFIG_UPROBE_EVENTS",
                              "%d calls were made, but %" PRIu64 " counted", TRIAL_CALLS, calls));
}

static void check_waits(struct examination *exam)
{
    const struct trial *trial = try_recording(exam, "--analysis=threading", 0);
    if (!trial)
        return;
    g_autoptr(json_t) summary = trial_view(trial, "summary");
    if (!trial->profile->waits->count)
        falls_short(exam, STATUS_FAILED,
                    error_new(CODE_EVENT_SILENT, "run with sudo, on Linux 6.1 or later",
                              "a program that slept gave no waits"));
    else if (!diagnosed(exam, STATUS_LIMITED, summary, CODE_CAPTURE_FALLBACK))
        works(exam, "a sleep was timed, with its stack");
}

static void check_tracepoints(struct examination *exam)
{
    AUTO_MACHINE machine = {0};
    machine_init(&machine, platform_get(), "");
    g_autofree char *folder = machine_tracepoint_folder(&machine);
    if (!folder) {
        falls_short(exam, STATUS_LIMITED,
                    error_new(CODE_EVENT_UNSUPPORTED, TRACEFS_FIX,
                              "tracefs is not mounted or not readable; only -e needs it"));
        return;
    }
    const struct trial *trial = try_recording(exam, "--event=sched:sched_switch", 0);
    g_autoptr(json_t) summary = trial ? trial_view(trial, "summary") : NULL;
    if (trial && !diagnosed(exam, STATUS_FAILED, summary, CODE_EVENT_SILENT))
        works(exam, "sched:sched_switch was sampled");
}

static void check_runtime(struct examination *exam, uint32_t pid)
{
    g_autofree char *maps = host_read("/proc/%u/maps", pid);
    g_auto(GStrv) lines = g_strsplit(maps ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *name = strrchr(*line, '/') ? strrchr(*line, '/') + 1 : "";
        enum runtime_kind kind = runtime_kind_of(name);
        if (kind != RUNTIME_OTHER) {
            works(exam, "%s; to have its code named, %s", runtime_facts[kind].title,
                  runtime_facts[kind].names_fix);
            return;
        }
        if (g_str_has_prefix(name, "python3") || g_str_has_prefix(name, "libpython3")) {
            works(exam, "Python; its frames are recorded by the bpf source");
            return;
        }
    }
    works(exam, "native code");
}

static void check_modules(struct examination *exam, const struct trial *trial, bool for_lines)
{
    const GPtrArray *reports = profile_records(trial->profile, &result__module_report__descriptor);
    g_autoptr(GString) having = g_string_new(NULL);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (unsigned i = 0; i < reports->len; i++) {
        const Result__ModuleReport *report = reports->pdata[i];
        const struct profile_module *module = &trial->profile->modules.at[report->module_id];
        // A large debug file's lines are read only once its code is hot. A dynamic symbol table
        // names only what a library exports.
        bool has = for_lines
                       ? report->has_lines || *report->debug_file
                       : *report->symbols_from && !g_str_equal(report->symbols_from, "dynsym");
        GString *list = has ? having : lacking;
        if (module->kind == RESULT__MODULE_KIND__NATIVE)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", module->name);
    }
    if (having->len && !lacking->len) {
        works(exam, "found for %s", having->str);
        return;
    }
    falls_short(exam, STATUS_LIMITED,
                error_new(for_lines ? CODE_NO_LINE_INFO : CODE_NO_SYMBOLS,
                          "install its debug package, set DEBUGINFOD_URLS, pass --symbols DIR, or "
                          "build with -g",
                          "missing for %s%s%s", lacking->len ? lacking->str : "all that was seen",
                          having->len ? "; found for " : "", having->str));
}

static void begin(struct examination *exam, const char *name, const char *title)
{
    exam->name = name;
    exam->title = title;
}

// False if it cannot be recorded.
static bool check_process(struct examination *exam, uint32_t pid)
{
    begin(exam, "access", "Process: access");
    const struct trial *trial = try_recording(exam, NULL, pid);
    if (!trial)
        return false;
    g_autoptr(json_t) summary = trial_view(trial, "summary");
    if (!diagnosed(exam, STATUS_LIMITED, summary, CODE_NO_PERMISSION) &&
        !diagnosed(exam, STATUS_LIMITED, summary, CODE_TARGET_IDLE) &&
        !diagnosed(exam, STATUS_LIMITED, summary, CODE_STACKS_TRUNCATED))
        works(exam, "pid %u gave %" PRIu64 " samples in half a second", pid,
              trial->profile->status.samples);
    begin(exam, "symbols", "Process: symbols");
    check_modules(exam, trial, false);
    begin(exam, "lines", "Process: line info");
    check_modules(exam, trial, true);
    begin(exam, "runtime", "Process: runtime");
    check_runtime(exam, pid);
    return true;
}

static const struct {
    const char *name, *title;
    void (*run)(struct examination *exam);
    bool needs_sampling;
} checks[] = {
    {"bpf", "Capture: bpf", check_source},
    {"perf", "Capture: perf", check_source},
    {"counters", "Hardware counters", check_counters},
    {"kernel-symbols", "Kernel symbols", check_kernel_symbols, true},
    {"waits", "Waits", check_waits, true},
    {"call-counts", "Call counts", check_call_counts, true},
    {"tracepoints", "Tracepoints", check_tracepoints, true},
};

json_t *doctor_examine(uint32_t pid, json_t *logs)
{
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func((GDestroyNotify)trial_destroy);
    struct examination exam = {json_array(), logs, diagnoses, trials};
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        begin(&exam, checks[i].name, checks[i].title);
        if (exam.sampling || !checks[i].needs_sampling)
            checks[i].run(&exam);
    }
    bool ok = (!pid || check_process(&exam, pid)) && exam.sampling;
    const struct platform *platform = platform_get();
    return json_pack("{sb ss s{ss ss ss ss ss ss sI si sb} so so}", "ok", ok, "version",
                     HOTLINE_VERSION, "platform", "host", platform->host, "os", platform->os,
                     "kernel", platform->kernel, "architecture", platform->architecture, "cpu",
                     platform->cpu, "cpu_family", platform->cpu_family, "frequency_hz",
                     (json_int_t)platform->frequency_hz, "logical_cpus", platform->logical_cpus,
                     "virtual_machine", platform->virtual_machine, "rows", exam.rows, "diagnostics",
                     diagnoses_to_json(diagnoses));
}
