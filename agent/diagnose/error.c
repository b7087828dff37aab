#include "diagnose/error.h"

#include <stdio.h>

#include "base/text.h"

struct error *error_new(enum code code, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct error *error = g_new(struct error, 1);
    *error = (struct error){.code = code, .message = message, .fix = g_strdup(fix ? fix : "")};
    return error;
}

struct error *error_with_fix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *fix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(error->fix);
    error->fix = fix;
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    g_free(error->message);
    g_free(error->fix);
    g_free(error);
}

json_t *error_to_json(const struct error *error)
{
    return json_pack("{s:{s:s,s:o,s:o}}", "error", "code", code_name(error->code), "message",
                     json_text(error->message), "fix", json_text(error->fix));
}

struct error *error_from_json(const json_t *reply)
{
    const json_t *fields = json_object_get(reply, "error");
    const char *message = json_string_value(json_object_get(fields, "message"));
    if (!message)
        return NULL;
    enum code code = CODE_INTERNAL;
    code_from_name(json_string_value(json_object_get(fields, "code")), &code);
    return error_new(code, json_string_value(json_object_get(fields, "fix")), "%s", message);
}

void error_print(const struct error *error)
{
    g_autofree char *message = text_printable(error->message);
    g_autofree char *fix = text_printable(error->fix);
    fprintf(stderr, "hotline: %s: %s\n", code_name(error->code), message);
    if (*fix)
        fprintf(stderr, "  fix: %s\n", fix);
}
