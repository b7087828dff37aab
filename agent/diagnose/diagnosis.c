#include "diagnose/diagnosis.h"

static const char *const severity_names[] = {"info", "warning", "error"};

const char *severity_name(enum severity severity)
{
    return severity_names[severity];
}

enum severity severity_from_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(severity_names); i++)
        if (g_strcmp0(name, severity_names[i]) == 0)
            return (enum severity)i;
    return SEVERITY_WARNING;
}

static void diagnosis_free(void *item)
{
    struct diagnosis *diagnosis = item;
    g_free(diagnosis->message);
    g_free(diagnosis->fix);
    g_free(diagnosis);
}

GPtrArray *diagnoses_new(void)
{
    return g_ptr_array_new_with_free_func(diagnosis_free);
}

struct diagnosis *diagnoses_add(GPtrArray *list, enum code code, enum severity severity,
                                const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct diagnosis *diagnosis = g_new(struct diagnosis, 1);
    *diagnosis = (struct diagnosis){code, severity, message, g_strdup(fix ? fix : "")};
    g_ptr_array_add(list, diagnosis);
    return diagnosis;
}

void diagnosis_set_fix(struct diagnosis *diagnosis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *fix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(diagnosis->fix);
    diagnosis->fix = fix;
}

bool diagnoses_contain(const GPtrArray *list, enum code code)
{
    for (unsigned i = 0; i < list->len; i++)
        if (((const struct diagnosis *)list->pdata[i])->code == code)
            return true;
    return false;
}

static json_t *diagnosis_to_json(const struct diagnosis *diagnosis)
{
    return json_pack("{s:s,s:s,s:o,s:o}", "code", code_name(diagnosis->code), "severity",
                     severity_name(diagnosis->severity), "message", json_text(diagnosis->message),
                     "fix", json_text(diagnosis->fix));
}

json_t *diagnoses_to_json(const GPtrArray *list)
{
    json_t *array = json_array();
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_INFO; severity--) {
        for (unsigned i = 0; i < list->len; i++) {
            const struct diagnosis *diagnosis = list->pdata[i];
            if ((int)diagnosis->severity == severity)
                json_array_append_new(array, diagnosis_to_json(diagnosis));
        }
    }
    return array;
}
