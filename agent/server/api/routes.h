// The one table of requests, and the checks that every request passes on its way to a handler.
#pragma once

#include "server/agent.h"

// Makes the reply, or returns the refusal to send in its place.
typedef struct error *handler(struct agent *agent, struct exchange *exchange);

struct route {
    const char *method;
    const char *path; // as in proto/openapi.json
    enum role role;   // the least that may ask
    handler *answer;
    handler *prepare; // if set, it runs before the body is read
};

// Ends with an empty row.
extern const struct route routes[];

// With only the request's head: checks who asks, and then finds the route.
handler routes_admit;

// With the whole request, or a refusal of it, which this takes over: completes the reply.
void routes_answer(struct agent *agent, struct exchange *exchange, struct error *refusal);
