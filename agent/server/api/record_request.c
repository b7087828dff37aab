#include "server/api/record_request.h"

#include <string.h>

#include "server/http/exchange.h"

// What JSON may stand for an option's value.
static const struct {
    const char *schema_type; // beside a string, which all but flags take
    bool repeats;
    const char *wanted;
} json_forms[] = {
    [OPTION_FLAG] = {"boolean", false, "true or false"},
    [OPTION_TEXT] = {NULL, false, "a string"},
    [OPTION_PATH] = {NULL, false, "a string"},
    [OPTION_CHOICE] = {NULL, false, "a string"},
    [OPTION_COUNT] = {"integer", false, "a whole number"},
    [OPTION_NUMBER] = {"number", false, "a number"},
    [OPTION_DURATION] = {"number", false, "seconds, or a string such as \"5m\""},
    [OPTION_SIZE] = {"number", false, "bytes, or a string such as \"5MB\""},
    [OPTION_RATE] = {"number", false, "a number"},
    [OPTION_TEXTS] = {NULL, true, "a string or an array of strings"},
    [OPTION_LIST] = {NULL, true, "a string or an array of strings"},
    [OPTION_IDS] = {"integer", true, "a whole number or an array of them"},
};

void record_request_clear(struct record_request *request)
{
    record_options_clear(&request->options);
    g_ptr_array_unref(request->words);
}

static struct error *find_remote(const char *name, const struct option_spec **spec)
{
    *spec = options_find(record_option_table, name);
    if (!*spec)
        return exchange_unknown_name((struct option_set[]){{record_option_table}, {0}}, name);
    if (!(*spec)->remote)
        return error_new(CODE_USAGE, "leave it out, or run 'hotline record' on that machine",
                         "'%s' cannot be given over HTTP: no request chooses a file or a user",
                         name);
    return NULL;
}

struct error *record_request_set(struct record_request *request, const char *name, const char *text)
{
    const struct option_spec *spec = NULL;
    TRY(find_remote(name, &spec));
    TRY(option_assign(spec, &request->options, text));
    if (spec->type != OPTION_FLAG)
        g_ptr_array_add(request->words, g_strdup_printf("--%s=%s", spec->name, text));
    else if (*(bool *)((char *)&request->options + spec->offset))
        g_ptr_array_add(request->words, g_strdup_printf("--%s", spec->name));
    return NULL;
}

// NULL if the option does not take a value of this type.
static char *text_of(const struct option_spec *spec, const json_t *value)
{
    if (spec->type == OPTION_FLAG)
        return json_is_boolean(value) ? g_strdup(json_is_true(value) ? "true" : "false") : NULL;
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    if (json_is_number(value) && json_forms[spec->type].schema_type)
        return g_strdup_printf("%.15g", json_number_value(value));
    return NULL;
}

static struct error *set_field(struct record_request *request, const char *name,
                               const json_t *value)
{
    const struct option_spec *spec = NULL;
    TRY(find_remote(name, &spec));
    size_t count = json_forms[spec->type].repeats ? json_array_size(value) : 0;
    for (size_t i = 0; i < MAX(count, 1); i++) {
        g_autofree char *text = text_of(spec, count ? json_array_get(value, i) : value);
        if (!text)
            return error_with_fix(error_new(CODE_USAGE, NULL, "'%s' has the wrong type", name),
                                  "give %s", json_forms[spec->type].wanted);
        TRY(record_request_set(request, name, text));
    }
    return NULL;
}

static struct error *set_command(struct record_request *request, const json_t *words)
{
    size_t count = json_array_size(words);
    request->options.command = g_new0(char *, count + 1);
    for (size_t i = 0; i < count && json_is_string(json_array_get(words, i)); i++)
        request->options.command[i] = g_strdup(json_string_value(json_array_get(words, i)));
    if (!count || g_strv_length(request->options.command) < count)
        return error_new(
            CODE_USAGE,
            "give an array of strings, such as [\"./app\", \"--fast\"]; no shell splits it",
            "'command' has the wrong type");
    return NULL;
}

struct error *record_request_from_json(struct record_request *request, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        TRY(strcmp(name, "command") == 0 ? set_command(request, value)
                                         : set_field(request, name, value));
    }
    return record_options_check(&request->options);
}

json_t *option_json_schema(const struct option_spec *spec)
{
    const char *other = json_forms[spec->type].schema_type;
    json_t *schema = other && spec->type != OPTION_FLAG
                         ? json_pack("{s:[s,s]}", "type", other, "string")
                         : json_pack("{s:s}", "type", other ? other : "string");
    if (spec->choices) {
        json_t *choices = json_array();
        for (const char *const *choice = spec->choices; *choice; choice++)
            json_array_append_new(choices, json_string(*choice));
        json_object_set_new(schema, "enum", choices);
    }
    if (json_forms[spec->type].repeats)
        return json_pack("{s:[o,{s:s,s:O,s:i}]}", "anyOf", schema, "type", "array", "items", schema,
                         "minItems", 1);
    return schema;
}
