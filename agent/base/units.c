#include "base/units.h"

#include <glib.h>
#include <math.h>
#include <string.h>

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit duration_units[] = {
    {"", 1e9},   {"ns", 1},     {"us", 1e3},   {"ms", 1e6},    {"s", 1e9}, {"sec", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {0},
};

static const struct unit size_units[] = {
    {"", 1},         {"b", 1},    {"k", 1e3},      {"kb", 1e3},     {"kib", 0x1p10},
    {"m", 1e6},      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9},      {"gb", 1e9},
    {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12},    {"tib", 0x1p40}, {0},
};

static const struct unit rate_units[] = {{"", 1}, {"hz", 1}, {"k", 1e3}, {"khz", 1e3}, {0}};

static bool parse(const char *text, const struct unit *units, uint64_t *out)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    // strtod alone would also take signs, hexadecimal, "inf" and "nan".
    size_t digits = strspn(trimmed, G_CSET_DIGITS ".");
    char *suffix = NULL;
    double number = g_ascii_strtod(trimmed, &suffix);
    if (digits == 0 || suffix != trimmed + digits)
        return false;
    g_strchug(suffix);
    for (; units->suffix; units++) {
        double value = round(number * units->factor);
        if (g_ascii_strcasecmp(suffix, units->suffix) == 0 && value < 0x1p62) {
            *out = (uint64_t)value;
            return true;
        }
    }
    return false;
}

bool units_parse_duration(const char *text, uint64_t *ns)
{
    return parse(text, duration_units, ns);
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    return parse(text, size_units, bytes);
}

bool units_parse_rate(const char *text, uint64_t *hz)
{
    return parse(text, rate_units, hz);
}
