// Turns a request's record options into the words of a `hotline record`. Every value is checked
// against the option table first, and goes after an `=`, so that none can pose as an option.
#pragma once

#include "options/record_options.h"

struct record_request {
    struct record_options options;
    GPtrArray *words; // without the command
};

#define RECORD_REQUEST_INIT                                         \
    {                                                               \
        RECORD_OPTIONS_INIT, g_ptr_array_new_with_free_func(g_free) \
    }

void record_request_clear(struct record_request *request);

// `AUTO_RECORD_REQUEST struct record_request request = RECORD_REQUEST_INIT;`
#define AUTO_RECORD_REQUEST __attribute__((cleanup(record_request_clear)))

// Refuses an option that may not be given over HTTP.
struct error *record_request_set(struct record_request *request, const char *name,
                                 const char *text);

struct error *record_request_from_json(struct record_request *request, json_t *object);

// The JSON Schema of the values that an option takes.
json_t *option_json_schema(const struct option_spec *spec);
