// Who may ask what: tokens, tickets, and the checks that keep other web pages out.
// Threads may share it.
#pragma once

#include "server/http/exchange.h"
#include "server/serve_options.h"

enum { TICKET_LIFETIME_S = 30 };

struct access;

struct error *access_create(const struct serve_options *options, struct access **out);
void access_destroy(struct access *access); // accepts NULL

// The token if it was made up just now and so must be shown, else NULL.
const char *access_new_token(const struct access *access);

// Checks Host and Origin, and adds the CORS headers for an origin that was named.
struct error *access_check_site(const struct access *access, struct exchange *exchange);

// Sets the exchange's role from its token, or from its ticket, which it uses up.
struct error *access_authenticate(struct access *access, struct exchange *exchange);

// Stands for the read-only token in one request. It is for URLs, where a token must never go.
char *access_issue_ticket(struct access *access);
