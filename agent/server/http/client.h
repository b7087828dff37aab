// One HTTP request to another machine, on libcurl. Redirects are not followed, so credentials go
// only where they were sent. Any thread may call these.
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "diagnose/error.h"

struct call {
    const char *method;
    const char *url;
    const char *const *headers; // "Name: value", ending with NULL
    const char *json;           // the body, or NULL
    const char *ca_file;        // NULL for the system's authorities
    long timeout_s;             // 0 for none
    const atomic_bool *abort;   // if given, ends the call once it is true
    FILE *sink;                 // if given, gets the body of a success in place of `body`
};

// Refuses anything but http and https. `in_the_clear` is for plain HTTP beyond loopback.
struct error *client_check_url(const char *url, bool *in_the_clear);

// Fails only if there was no whole reply, of whatever status.
struct error *client_call(const struct call *call, unsigned *status, GString *body);

static inline bool http_succeeded(unsigned status)
{
    return status / 100 == 2;
}
