// Views, exports and comparisons of results, live or finished.
#include <string.h>

#include "base/clock.h"
#include "server/api/api.h"
#include "server/api/exported.h"
#include "views/diff.h"

// Clients that ask the same of a growing result within this time share one answer.
#define LIVE_REPLY_NS (NS_PER_S / 10)

static const char *const format_types[] = {
    [VIEW_FORMAT_TEXT] = TEXT_TYPE,
    [VIEW_FORMAT_JSON] = JSON_TYPE,
    [VIEW_FORMAT_CSV] = "text/csv; charset=utf-8",
};

static const struct option_spec format_table[] = {
    {"format", 0, OPTION_CHOICE, 0, "FORMAT", "the reply's format", view_format_names},
    {0},
};

struct error *view_request_parse(struct exchange *exchange, const char *view,
                                 struct view_request *request)
{
    *request = (struct view_request){.format = VIEW_FORMAT_JSON, .query = QUERY_DEFAULTS};
    TRY(view_find(view, &request->view));
    return exchange_parse(exchange, (struct option_set[]){{format_table, &request->format},
                                                          {query_filter_table, &request->query},
                                                          {query_shape_table, &request->query},
                                                          {0}});
}

void view_request_clear(struct view_request *request)
{
    query_clear(&request->query);
}

static void reply_rendered(struct exchange *exchange, const struct view *view, const json_t *reply,
                           enum view_format format)
{
    reply_bytes(exchange, format_types[format],
                g_string_free_to_bytes(view_render(view, reply, format, 0)));
}

static void diagnose_gap(json_t *reply, const struct fileset *files)
{
    if (!files || !files->gap_s)
        return;
    g_autoptr(GPtrArray) diagnoses = diagnoses_new();
    diagnoses_add(diagnoses, CODE_INTERRUPTED, SEVERITY_WARNING,
                  "GET /api/v1/continuous lists the times that were recorded",
                  "for %.0f s of this range the continuous recording did not run", files->gap_s);
    g_autoptr(json_t) all = diagnoses_to_json(diagnoses);
    json_array_extend(all, json_object_get(reply, "diagnostics"));
    json_object_set(reply, "diagnostics", all);
}

struct error *view_request_answer(const struct view_request *request, struct profile *profile,
                                  const struct fileset *files, struct exchange *exchange)
{
    g_autoptr(json_t) reply = NULL;
    TRY(view_run(request->view, profile, &request->query, &reply));
    diagnose_gap(reply, files);
    reply_rendered(exchange, request->view, reply, request->format);
    return NULL;
}

// A remembered body that is compressed begins as no JSON, CSV or text does.
static bool reply_from_memo(struct agent *agent, struct exchange *exchange, const char *key,
                            const char *type)
{
    GBytes *body = memo_find(agent->memo, key);
    if (!body)
        return false;
    if (g_bytes_get_size(body) > 2 && memcmp(g_bytes_get_data(body, NULL), "\x1F\x8B", 2) == 0)
        reply_header(exchange, "Content-Encoding", "gzip");
    reply_bytes(exchange, type, body);
    return true;
}

static struct error *answer_view(struct agent *agent, struct exchange *exchange,
                                 const struct view_request *request, const struct fileset *files)
{
    g_autofree char *version = fileset_version(files);
    g_autofree char *tag = exchange_tag(exchange, version);
    if (!files->live && reply_is_unchanged(exchange, tag))
        return NULL;
    g_autofree char *key =
        g_strdup_printf("%s %d %" G_GUINT64_FORMAT, tag, exchange_accepts_gzip(exchange),
                        files->live ? clock_now_ns() / LIVE_REPLY_NS : 0);
    if (reply_from_memo(agent, exchange, key, format_types[request->format]))
        return NULL;

    AUTO_LOAN struct loan loan = {0};
    TRY(store_borrow(agent->store, files, &loan));
    // Whoever had the profile before us may have been making this very reply.
    if (reply_from_memo(agent, exchange, key, format_types[request->format]))
        return NULL;
    TRY(view_request_answer(request, loan.profile, files, exchange));
    reply_compress(exchange);
    memo_keep(agent->memo, key, exchange->reply.body);
    return NULL;
}

struct error *api_view(struct agent *agent, struct exchange *exchange)
{
    AUTO_VIEW_REQUEST struct view_request request = {0};
    struct error *error = view_request_parse(exchange, exchange->view, &request);
    if (error && !request.view)
        error->code = CODE_NOT_FOUND;
    TRY(error);
    AUTO_FILESET files = NULL;
    TRY(lookup_to_read(agent, exchange->id, &request.query, &files));
    if (request.format == VIEW_FORMAT_CSV) {
        g_autofree char *name = g_strdup_printf("%s-%s.csv", files->id, request.view->name);
        reply_as_download(exchange, name);
    }
    return answer_view(agent, exchange, &request, files);
}

struct error *api_export(struct agent *agent, struct exchange *exchange)
{
    const struct export_format *format = NULL;
    TRY(export_find(exchange_take(exchange, "format"), &format));
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    TRY(exchange_parse(exchange, (struct option_set[]){{query_filter_table, &query}, {0}}));
    AUTO_FILESET files = NULL;
    TRY(lookup_to_read(agent, exchange->id, &query, &files));
    g_autofree char *version = fileset_version(files);
    g_autofree char *tag = exchange_tag(exchange, version);
    if (!files->live && reply_is_unchanged(exchange, tag))
        return NULL;

    AUTO_LOAN struct loan loan = {0};
    TRY(store_borrow(agent->store, files, &loan));
    return reply_export(exchange, format, loan.profile, &query);
}

// Gives the side a range of its own, since the other side's id may need another or none.
static struct error *lookup_side(const struct agent *agent, const char *id,
                                 const struct query *query, struct diff_range *range,
                                 struct fileset **out)
{
    struct query own = diff_side_query(query, range);
    TRY(lookup_to_read(agent, id, &own, out));
    range->since_unix_s = own.since_unix_s;
    return NULL;
}

struct error *api_diff(struct agent *agent, struct exchange *exchange)
{
    const char *before_id = exchange_take(exchange, "before");
    const char *after_id = exchange_take(exchange, "after");
    if (!before_id || !after_id)
        return error_new(CODE_USAGE, "name two results: /api/v1/diff?before=r000hs&after=r001hs",
                         "'%s' is missing", before_id ? "after" : "before");
    int format = VIEW_FORMAT_JSON;
    struct diff_options options = {0};
    AUTO_QUERY struct query query = QUERY_DEFAULTS;
    TRY(exchange_parse(exchange, (struct option_set[]){{format_table, &format},
                                                       {diff_option_table, &options},
                                                       {query_filter_table, &query},
                                                       {query_shape_table, &query},
                                                       {0}}));
    AUTO_FILESET before = NULL;
    AUTO_FILESET after = NULL;
    TRY(lookup_side(agent, before_id, &query, &options.before, &before));
    TRY(lookup_side(agent, after_id, &query, &options.after, &after));
    g_autofree char *before_version = fileset_version(before),
                    *after_version = fileset_version(after);
    g_autofree char *version = g_strconcat(before_version, after_version, NULL);
    g_autofree char *tag = exchange_tag(exchange, version);
    if (!before->live && !after->live && reply_is_unchanged(exchange, tag))
        return NULL;

    AUTO_LOAN struct loan before_loan = {0};
    AUTO_LOAN struct loan after_loan = {0};
    TRY(store_borrow_both(agent->store, before, after, &before_loan, &after_loan));
    g_autoptr(json_t) reply = NULL;
    TRY(diff_run(before_loan.profile, after_loan.profile, &options, &query, &reply));
    diagnose_gap(reply, before);
    diagnose_gap(reply, after);
    reply_rendered(exchange, &diff_view, reply, format);
    return NULL;
}
