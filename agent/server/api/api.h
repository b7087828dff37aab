// The handlers of the routes, by the file that holds them.
#pragma once

#include "server/api/routes.h"
#include "views/views.h"

// host.c
handler api_health, api_host, api_processes, api_events, api_doctor, api_ticket, api_live;
// assets.c, openapi.c, metrics.c
handler api_asset, api_openapi, api_metrics;
// results.c
handler api_results, api_result, api_delete, api_download, api_continuous;
// upload.c
handler api_prepare_upload, api_upload;
// record.c
handler api_record, api_control, api_profile, api_pprof;
// views.c
handler api_view, api_export, api_diff;

// A result in the folder, or one segment of the continuous recording.
struct error *lookup_file(const struct agent *agent, const char *id, struct fileset **out);

// The same, or the query's range of the continuous recording. A start that was left out is set.
struct error *lookup_to_read(const struct agent *agent, const char *id, struct query *query,
                             struct fileset **out);

// The same, but always one file: a range must lie in one segment, and without a start it is the
// last segment that began before its end.
struct error *lookup_to_download(const struct agent *agent, const char *id,
                                 const struct query *query, struct fileset **out);

// What a request wants to see of a profile.
struct view_request {
    const struct view *view;
    int format; // enum view_format
    struct query query;
};

// `view` names the view; the rest comes from the parameters that were not taken.
struct error *view_request_parse(struct exchange *exchange, const char *view,
                                 struct view_request *request);
void view_request_clear(struct view_request *request);
#define AUTO_VIEW_REQUEST __attribute__((cleanup(view_request_clear)))

// `files` are those of the profile, if it has any.
struct error *view_request_answer(const struct view_request *request, struct profile *profile,
                                  const struct fileset *files, struct exchange *exchange);
