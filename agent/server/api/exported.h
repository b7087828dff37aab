// An export, held in memory to be sent.
#pragma once

#include "export/export.h"
#include "server/http/exchange.h"

struct error *export_to_bytes(const struct export_format *format, struct profile *profile,
                              const struct query *query, GBytes **bytes);

// As a download that is named after the profile.
struct error *reply_export(struct exchange *exchange, const struct export_format *format,
                           struct profile *profile, const struct query *query);
