#include "diagnose/codes.h"

#include <glib.h>

#define CODE_ROW(identifier, name, http_status) {name, http_status},

static const struct {
    const char *name;
    unsigned http_status;
} codes[CODE_COUNT] = {DIAGNOSIS_CODES(CODE_ROW) REFUSAL_CODES(CODE_ROW)};

const char *code_name(enum code code)
{
    return codes[code].name;
}

unsigned code_http_status(enum code code)
{
    return codes[code].http_status;
}

bool code_from_name(const char *name, enum code *code)
{
    for (int i = 0; i < CODE_COUNT; i++) {
        if (g_strcmp0(codes[i].name, name) == 0) {
            *code = (enum code)i;
            return true;
        }
    }
    return false;
}
