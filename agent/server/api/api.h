// The handlers of the routes, by the file that holds them.
#pragma once

#include "server/api/routes.h"
#include "views/views.h"

// host.c
handler api_health, api_host, api_processes, api_events, api_doctor, api_ticket, api_live;
// assets.c, openapi.c, metrics.c
handler api_asset, api_openapi, api_metrics;
// results.c
handler api_results, api_result, api_delete, api_download, api_prepare_upload, api_upload,
    api_continuous;
// record.c
handler api_record, api_control, api_profile, api_pprof;
// views.c
handler api_view, api_export, api_diff;

// The bytes that the results in the folder take.
struct error *results_usage(const struct agent *agent, uint64_t *bytes, unsigned *count);

// What is left below the folder's limit, which must be at least `needed_bytes`.
struct error *results_room(const struct agent *agent, uint64_t needed_bytes, uint64_t *room_bytes);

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

struct error *view_request_answer(const struct view_request *request, struct profile *profile,
                                  struct exchange *exchange);
