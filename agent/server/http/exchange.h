// One HTTP request and its reply, as plain data. The transport (http.c) fills in the request and
// sends the reply; everything between knows nothing of sockets. An exchange belongs to the thread
// of its connection, so a handler may block without holding anyone else up.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "options/options.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define BYTES_TYPE "application/octet-stream"

enum {
    JSON_BODY_LIMIT = 256 * 1024,
    JSON_DEPTH_LIMIT = 8,
};

enum {
    HTTP_SWITCHING = 101,
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_MODIFIED = 304,
};

enum role { ROLE_NONE, ROLE_READ, ROLE_FULL };

struct parameter {
    char *name;
    char *value; // "" for a name given bare
    bool taken;
};

struct reply {
    unsigned status;
    GHashTable *headers;
    GBytes *body;
    int file_fd; // sent in place of `body` unless it is -1
    uint64_t file_bytes;
};

// Takes a body that is too large to keep in memory.
struct body_sink {
    struct error *(*take)(struct body_sink *sink, const char *piece, size_t size);
    void (*destroy)(struct body_sink *sink);
};

struct exchange {
    const char *method;
    const char *path;    // still percent-encoded
    GHashTable *headers; // by lower-case name
    GArray *parameters;  // struct parameter, decoded
    int socket;

    enum role role;
    const struct route *route;
    char *id;   // the path's {id}
    char *view; // the path's {view}

    uint64_t body_limit;
    uint64_t body_bytes;
    GString *body;
    struct body_sink *sink; // if set, it gets the body, and ends with the exchange

    struct reply reply;
};

void exchange_init(struct exchange *exchange);
void exchange_clear(struct exchange *exchange);

const char *exchange_header(const struct exchange *exchange, const char *lower_case_name);
bool exchange_accepts_gzip(const struct exchange *exchange);
uint64_t exchange_announced_bytes(const struct exchange *exchange);
bool socket_peer_left(int socket);

// Keeps a piece of the body, or refuses a body that would pass its limit.
struct error *exchange_receive(struct exchange *exchange, const char *piece, size_t size);
struct error *exchange_check_size(const struct exchange *exchange, uint64_t bytes);

// The last value of a query parameter, or NULL. exchange_parse() passes over what was taken.
const char *exchange_take(struct exchange *exchange, const char *name);

// Assigns the other query parameters, and refuses any that no table names.
struct error *exchange_parse(struct exchange *exchange, const struct option_set *sets);

// Refuses any query parameter that was not taken.
struct error *exchange_parse_nothing(struct exchange *exchange);

// The refusal of a name that no table holds, worded for a client of the API.
struct error *exchange_unknown_name(const struct option_set *sets, const char *name);

// Names what this request gets from this version of the data and of Hotline.
char *exchange_tag(const struct exchange *exchange, const char *version);

// The body, which must be a JSON object. An empty body gives an empty object.
struct error *exchange_json(const struct exchange *exchange, json_t **object);

void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Each takes over its last argument.
void reply_bytes(struct exchange *exchange, const char *type, GBytes *body);
void reply_json(struct exchange *exchange, unsigned status, json_t *json);
void reply_error(struct exchange *exchange, struct error *error);
void reply_file(struct exchange *exchange, uint64_t bytes, int fd);

// Tells a browser to save the reply under this name.
void reply_as_download(struct exchange *exchange, const char *file_name);

// Sets the ETag. True if the client holds that version, in which case the reply is complete.
bool reply_is_unchanged(struct exchange *exchange, const char *tag);

// Compresses a body of text if the client accepts that and it is worth it.
void reply_compress(struct exchange *exchange);
