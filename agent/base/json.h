// jansson, with a scope guard and strings that cannot fail.
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

// A JSON string from any bytes, or JSON null from NULL. json_string() refuses invalid UTF-8.
static inline json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}
