#include "options/options.h"

#include <getopt.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define NEAR_DISTANCE 3
#define FIRST_LONG_KEY 256
#define HELP_INDENT 28

const struct option_spec *options_find(const struct option_spec *table, const char *name)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    for (; table->name; table++)
        if (strcmp(table->name, dashed) == 0)
            return table;
    return NULL;
}

struct error *options_unknown(const struct option_set *sets, const char *name)
{
    const char *nearest = NULL;
    unsigned best = NEAR_DISTANCE;
    for (; sets->table; sets++) {
        for (const struct option_spec *spec = sets->table; spec->name; spec++) {
            unsigned distance = spec->help ? text_distance(name, spec->name) : best;
            if (distance < best) {
                best = distance;
                nearest = spec->name;
            }
        }
    }
    struct error *error =
        error_new(CODE_USAGE, "--help lists the options", "unknown option '%s'", name);
    return nearest ? error_with_fix(error, "did you mean '%s'?", nearest) : error;
}

static bool parse_flag(const char *text, bool *flag)
{
    static const char *const yes[] = {"", "true", "1", "yes", "on", NULL};
    static const char *const no[] = {"false", "0", "no", "off", NULL};
    g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);
    *flag = g_strv_contains(yes, lower);
    return *flag || g_strv_contains(no, lower);
}

static bool parse_choice(const char *const *choices, const char *text, int *index)
{
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

static bool parse_number(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number) && *number >= 0;
}

static bool add_text(GPtrArray **texts, const char *text)
{
    if (!*texts)
        *texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*texts, g_strdup(text));
    return true;
}

static bool add_id(GArray **ids, const char *text)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &number, NULL))
        return false;
    if (!*ids)
        *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t id = (uint32_t)number;
    g_array_append_val(*ids, id);
    return true;
}

// Ids may also be separated by white space, which is how pidof and pgrep print them.
static bool add_items(enum option_type type, void *field, const char *text)
{
    g_auto(GStrv) items = g_strsplit_set(text, type == OPTION_IDS ? ", \t\r\n" : ",", -1);
    bool any = false;
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        any = type == OPTION_IDS ? add_id(field, *item) : add_text(field, *item);
        if (!any)
            break;
    }
    return any;
}

static bool parse_value(const struct option_spec *spec, void *field, const char *text)
{
    switch (spec->type) {
    case OPTION_FLAG:
        return parse_flag(text, field);
    case OPTION_TEXT:
    case OPTION_PATH:
        g_free(*(char **)field);
        *(char **)field = g_strdup(text);
        return *text || spec->type == OPTION_TEXT;
    case OPTION_CHOICE:
        return parse_choice(spec->choices, text, field);
    case OPTION_COUNT:
        return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, field, NULL);
    case OPTION_NUMBER:
        return parse_number(text, field);
    case OPTION_DURATION:
        return units_parse_duration(text, field);
    case OPTION_SIZE:
        return units_parse_size(text, field);
    case OPTION_RATE:
        return units_parse_rate(text, field);
    case OPTION_TEXTS:
        return add_text(field, text);
    case OPTION_LIST:
    case OPTION_IDS:
        return add_items(spec->type, field, text);
    }
    return false;
}

static char *describe_values(const struct option_spec *spec)
{
    static const char *const forms[] = {
        [OPTION_FLAG] = "true or false",
        [OPTION_PATH] = "a path",
        [OPTION_COUNT] = "a whole number",
        [OPTION_NUMBER] = "a number that is not negative",
        [OPTION_DURATION] = "a duration such as 30, 30s, 0.5ms, 5m or 1h",
        [OPTION_SIZE] = "a size such as 5M, 5MB or 1GiB",
        [OPTION_RATE] = "a number of samples a second, such as 1000",
        [OPTION_LIST] = "names separated by commas",
        [OPTION_IDS] = "whole numbers separated by commas",
    };
    if (!spec->choices)
        return g_strdup(forms[spec->type]);
    g_autofree char *choices = g_strjoinv(", ", (char **)spec->choices);
    return g_strconcat("one of ", choices, NULL);
}

struct error *option_assign(const struct option_spec *spec, void *values, const char *text)
{
    void *field = (char *)values + spec->offset;
    if (!parse_value(spec, field, text)) {
        g_autofree char *wanted = describe_values(spec);
        return error_with_fix(
            error_new(CODE_USAGE, NULL, "'%s' is not a value for %s", text, spec->name), "give %s",
            wanted);
    }
    if (spec->positive && *(uint64_t *)field == 0)
        return error_new(CODE_USAGE, "give a larger value, or leave the option out",
                         "%s must be more than 0", spec->name);
    return NULL;
}

// The key that getopt returns for the row that is `index`th over all sets.
static int key_of(const struct option_spec *spec, unsigned index)
{
    return spec->letter ? spec->letter : FIRST_LONG_KEY + (int)index;
}

static void describe_to_getopt(const struct option_set *sets, GArray *longs, GString *letters)
{
    for (; sets->table; sets++) {
        for (const struct option_spec *spec = sets->table; spec->name; spec++) {
            bool takes_value = spec->type != OPTION_FLAG;
            struct option row = {spec->name, takes_value, NULL, key_of(spec, longs->len)};
            g_array_append_val(longs, row);
            if (spec->letter)
                g_string_append_printf(letters, "%c%s", spec->letter, takes_value ? ":" : "");
        }
    }
}

static struct error *assign_key(const struct option_set *sets, int key, const char *text)
{
    unsigned index = 0;
    for (; sets->table; sets++)
        for (const struct option_spec *spec = sets->table; spec->name; spec++)
            if (key_of(spec, index++) == key)
                return option_assign(spec, sets->values, text);
    g_return_val_if_reached(NULL);
}

static struct error *refuse_word(const struct option_set *sets, const char *word)
{
    if (!optopt) {
        g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
        return options_unknown(sets, name);
    }
    if (g_str_has_prefix(word, "--") && strchr(word, '='))
        return error_new(CODE_USAGE, "leave out the = and what follows it", "%s takes no value",
                         word);
    return error_new(CODE_USAGE, "--help lists the options", "unknown option '-%c'", optopt);
}

struct error *options_parse(const struct option_set *sets, int argc, char **argv, bool ends_at_word,
                            GStrv *words)
{
    g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
    g_autoptr(GString) letters = g_string_new(ends_at_word ? "+:" : ":");
    describe_to_getopt(sets, longs, letters);
    optind = 0;
    for (;;) {
        int key = getopt_long(argc, argv, letters->str, (struct option *)longs->data, NULL);
        if (key == -1)
            break;
        if (key == '?')
            return refuse_word(sets, argv[optind - 1]);
        if (key == ':')
            return error_new(CODE_USAGE, "--help shows what each option takes", "%s needs a value",
                             argv[optind - 1]);
        TRY(assign_key(sets, key, optarg));
    }
    *words = g_strdupv(argv + optind);
    return NULL;
}

void options_clear(const struct option_spec *table, void *values)
{
    for (; table->name; table++) {
        void *field = (char *)values + table->offset;
        if (table->type == OPTION_TEXT || table->type == OPTION_PATH)
            g_clear_pointer((char **)field, g_free);
        else if (table->type == OPTION_TEXTS || table->type == OPTION_LIST)
            g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
        else if (table->type == OPTION_IDS)
            g_clear_pointer((GArray **)field, g_array_unref);
    }
}

void options_print_help(const struct option_spec *table, FILE *out)
{
    for (; table->name; table++) {
        if (!table->help)
            continue;
        int width = table->letter ? fprintf(out, "  -%c, ", table->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", table->name, table->value_name ? table->value_name : "");
        fprintf(out, "%*s%s\n", MAX(HELP_INDENT - width, 1), "", table->help);
        if (table->choices) {
            g_autofree char *choices = describe_values(table);
            fprintf(out, "%*s(%s)\n", HELP_INDENT, "", choices);
        }
    }
}
