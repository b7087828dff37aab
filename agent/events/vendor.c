#include "events/vendor.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "base/log.h"
#include "host/library.h"

#define PFM_FUNCTIONS(X)       \
    X(pfm_initialize)          \
    X(pfm_get_pmu_info)        \
    X(pfm_get_event_info)      \
    X(pfm_get_event_attr_info) \
    X(pfm_get_event_next)      \
    X(pfm_get_os_event_encoding)
DEFINE_LIBRARY(pfm, "libpfm.so.4", PFM_FUNCTIONS)

#define OTHER_MODELS_SETTING "LIBPFM_ENCODE_INACTIVE"

// libpfm looks into other CPUs' tables only if its environment said so when it started.
static bool start(bool with_other_models)
{
    static gsize state;
    enum { FAILED = 1, READY };
    if (g_once_init_enter(&state)) {
        bool set = with_other_models && !g_getenv(OTHER_MODELS_SETTING) &&
                   g_setenv(OTHER_MODELS_SETTING, "1", TRUE);
        AUTO_ERROR error = pfm_load();
        if (error)
            log_info("%s", error->message);
        bool ready = !error && pfm.pfm_initialize() == PFM_SUCCESS;
        if (set)
            g_unsetenv(OTHER_MODELS_SETTING);
        g_once_init_leave(&state, ready ? READY : FAILED);
    }
    return state == READY;
}

static bool read_core_pmu(int number, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
    return pfm.pfm_get_pmu_info(number, pmu) == PFM_SUCCESS && pmu->type == PFM_PMU_TYPE_CORE;
}

// The library may be newer than its header, and know more PMUs.
#define PMU_NUMBERS (PFM_PMU_MAX * 4)

bool vendor_knows_cpu(void)
{
    pfm_pmu_info_t pmu;
    for (int number = 0; start(false) && number < PMU_NUMBERS; number++)
        if (read_core_pmu(number, &pmu) && pmu.is_present && pmu.pmu != PFM_PMU_INTEL_X86_ARCH)
            return true;
    return false;
}

static bool encode_for(const pfm_pmu_info_t *pmu, const char *name, struct perf_event_attr *attr)
{
    g_autofree char *prefix = g_strconcat(pmu->name, "::", NULL);
    bool has_prefix = strstr(name, "::");
    if (has_prefix && g_ascii_strncasecmp(name, prefix, strlen(prefix)) != 0)
        return false;
    g_autofree char *whole = g_strconcat(has_prefix ? "" : prefix, name, NULL);
    struct perf_event_attr encoded = {0};
    pfm_perf_encode_arg_t argument = {.attr = &encoded, .size = sizeof argument};
    if (pfm.pfm_get_os_event_encoding(whole, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument) !=
        PFM_SUCCESS)
        return false;
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    // libpfm 4.13 gives Intel's top-down slot events the codes of a fixed counter, which would
    // count something else on a general one.
    if (strcasestr(name, "TOPDOWN") && strcasestr(name, "_SLOTS") && !(attr->config & 0xff))
        attr->config |= 0xa4;
    return true;
}

bool vendor_encode(const char *name, struct perf_event_attr *attr, const char **other_model)
{
    *other_model = NULL;
    pfm_pmu_info_t pmu;
    for (int number = 0; start(true) && number < PMU_NUMBERS; number++) {
        if (!read_core_pmu(number, &pmu) || !encode_for(&pmu, name, attr))
            continue;
        *other_model = pmu.is_present ? NULL : pmu.desc;
        if (pmu.is_present)
            return true;
    }
    return false;
}

static void list_event(int index, void (*visit)(const char *, const char *, void *), void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm.pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm.pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        g_autofree char *name = g_strconcat(event.name, ".", mask.name, NULL);
        visit(name, mask.desc, context);
        has_masks = true;
    }
    if (!has_masks)
        visit(event.name, event.desc, context);
}

void vendor_list(void (*visit)(const char *name, const char *description, void *context),
                 void *context)
{
    pfm_pmu_info_t pmu;
    for (int number = 0; start(false) && number < PMU_NUMBERS; number++)
        if (read_core_pmu(number, &pmu) && pmu.is_present)
            for (int index = pmu.first_event; index >= 0; index = pfm.pfm_get_event_next(index))
                list_event(index, visit, context);
}
