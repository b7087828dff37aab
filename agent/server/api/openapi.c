// Completes proto/openapi.json into one document that needs no other: the options, views and export
// formats come from the agent's own tables, and the schemas of the other files are taken in.
#include <string.h>

#include "base/embed.h"
#include "export/export.h"
#include "server/api/api.h"
#include "server/api/record_request.h"
#include "views/diff.h"

EMBED_FILE(openapi_text, "proto/openapi.json");
EMBED_FILE(views_schema_text, "proto/views.schema.json");
EMBED_FILE(live_schema_text, "proto/live.schema.json");

#define TABLES_KEY "x-option-tables"
#define SCHEMAS "#/components/schemas/"

static const struct {
    const char *name;
    const struct option_spec *table;
} option_tables[] = {
    {"record", record_option_table},
    {"filters", query_filter_table},
    {"shape", query_shape_table},
    {"diff", diff_option_table},
};

// Points references at the place that take_in() gives each definition.
static json_t *load(const char *text, const char *own_prefix)
{
    g_autoptr(GString) changed = g_string_new(text);
    g_string_replace(changed, "views.schema.json#/$defs/", SCHEMAS "views.", 0);
    g_string_replace(changed, "live.schema.json#/$defs/", SCHEMAS "live.", 0);
    g_string_replace(changed, "#/$defs/", own_prefix, 0);
    return json_loads(changed->str, 0, NULL);
}

static void take_in(json_t *schemas, const char *text, const char *prefix)
{
    g_autofree char *place = g_strconcat(SCHEMAS, prefix, NULL);
    g_autoptr(json_t) file = load(text, place);
    json_t *definitions = json_object_get(file, "$defs");
    for (void *at = json_object_iter(definitions); at;
         at = json_object_iter_next(definitions, at)) {
        g_autofree char *name = g_strconcat(prefix, json_object_iter_key(at), NULL);
        json_object_set(schemas, name, json_object_iter_value(at));
    }
}

// The options that `holder` asks for, as schemas by name. Of two with one name, the first holds.
static json_t *options_of(json_t *holder)
{
    json_t *options = json_object();
    const json_t *wanted = json_object_get(holder, TABLES_KEY);
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        size_t row = 0;
        while (strcmp(option_tables[row].name, json_string_value(json_array_get(wanted, i))) != 0)
            row++;
        for (const struct option_spec *spec = option_tables[row].table; spec->name; spec++) {
            if (!spec->remote || json_object_get(options, spec->name))
                continue;
            json_t *schema = option_json_schema(spec);
            json_object_set_new(schema, "description", json_string(spec->help));
            json_object_set_new(options, spec->name, schema);
        }
    }
    json_object_del(holder, TABLES_KEY);
    return options;
}

static void add_parameters(json_t *operation)
{
    g_autoptr(json_t) options = options_of(operation);
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        json_t *schema = json_object_iter_value(at);
        json_array_append_new(json_object_get(operation, "parameters"),
                              json_pack("{s:s,s:s,s:O,s:O}", "name", json_object_iter_key(at), "in",
                                        "query", "description",
                                        json_object_get(schema, "description"), "schema", schema));
    }
}

static void list_names(json_t *schemas)
{
    json_t *views = json_array(), *formats = json_array();
    for (const struct view *const *view = views_all(); *view; view++)
        json_array_append_new(views, json_string((*view)->name));
    for (const char *const *name = export_format_names; *name; name++)
        json_array_append_new(formats, json_string(*name));
    json_object_set_new(json_object_get(schemas, "ViewName"), "enum", views);
    json_object_set_new(json_object_get(schemas, "ExportFormat"), "enum", formats);
}

struct error *api_openapi(G_GNUC_UNUSED struct agent *agent, struct exchange *exchange)
{
    TRY(exchange_parse_nothing(exchange));
    json_t *document = load(openapi_text, SCHEMAS);
    json_t *schemas = json_object_get(json_object_get(document, "components"), "schemas");
    take_in(schemas, views_schema_text, "views.");
    take_in(schemas, live_schema_text, "live.");
    list_names(schemas);
    json_t *request = json_object_get(schemas, "RecordRequest");
    json_object_update_new(json_object_get(request, "properties"), options_of(request));
    for (const struct route *route = routes; route->path; route++) {
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        json_t *operation = json_object_get(
            json_object_get(json_object_get(document, "paths"), route->path), method);
        add_parameters(operation);
        json_object_set_new(operation, "x-needs-full-token",
                            json_boolean(route->role == ROLE_FULL));
    }
    reply_json(exchange, HTTP_OK, document);
    return NULL;
}
