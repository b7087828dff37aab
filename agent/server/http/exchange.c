#include "server/http/exchange.h"

#include <poll.h>
#include <string.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/version.h"

#define SMALLEST_COMPRESSED 1024
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static void parameter_clear(void *data)
{
    struct parameter *parameter = data;
    g_free(parameter->name);
    g_free(parameter->value);
}

void exchange_init(struct exchange *exchange)
{
    *exchange = (struct exchange){
        .headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .parameters = g_array_new(FALSE, FALSE, sizeof(struct parameter)),
        .socket = -1,
        .body_limit = JSON_BODY_LIMIT,
        .body = g_string_new(NULL),
        .reply = {.status = HTTP_OK,
                  .headers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                  .file_fd = -1},
    };
    g_array_set_clear_func(exchange->parameters, parameter_clear);
}

void exchange_clear(struct exchange *exchange)
{
    g_hash_table_unref(exchange->headers);
    g_array_unref(exchange->parameters);
    g_free(exchange->id);
    g_free(exchange->view);
    g_string_free(exchange->body, TRUE);
    if (exchange->sink)
        exchange->sink->destroy(exchange->sink);
    g_hash_table_unref(exchange->reply.headers);
    g_bytes_unref(exchange->reply.body);
    fd_clear(&exchange->reply.file_fd);
}

const char *exchange_header(const struct exchange *exchange, const char *lower_case_name)
{
    return g_hash_table_lookup(exchange->headers, lower_case_name);
}

bool exchange_accepts_gzip(const struct exchange *exchange)
{
    const char *accepted = exchange_header(exchange, "accept-encoding");
    const char *gzip = accepted ? strcasestr(accepted, "gzip") : NULL;
    if (!gzip)
        return false;
    const char *weight = gzip + strcspn(gzip, ",=");
    return *weight != '=' || g_ascii_strtod(weight + 1, NULL) > 0;
}

uint64_t exchange_announced_bytes(const struct exchange *exchange)
{
    const char *length = exchange_header(exchange, "content-length");
    return length ? g_ascii_strtoull(length, NULL, 10) : 0;
}

bool socket_peer_left(int socket)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}

struct error *exchange_check_size(const struct exchange *exchange, uint64_t bytes)
{
    if (bytes <= exchange->body_limit)
        return NULL;
    return error_new(CODE_TOO_LARGE,
                     exchange->sink ? "start the agent with a larger --upload-limit" : "send less",
                     "the body is over the limit of %" G_GUINT64_FORMAT " bytes",
                     exchange->body_limit);
}

struct error *exchange_receive(struct exchange *exchange, const char *piece, size_t size)
{
    exchange->body_bytes += size;
    TRY(exchange_check_size(exchange, exchange->body_bytes));
    if (exchange->sink)
        return exchange->sink->take(exchange->sink, piece, size);
    g_string_append_len(exchange->body, piece, (gssize)size);
    return NULL;
}

const char *exchange_take(struct exchange *exchange, const char *name)
{
    const char *value = NULL;
    for (unsigned i = 0; i < exchange->parameters->len; i++) {
        struct parameter *parameter = &g_array_index(exchange->parameters, struct parameter, i);
        if (strcmp(parameter->name, name) == 0) {
            parameter->taken = true;
            value = parameter->value;
        }
    }
    return value;
}

struct error *exchange_unknown_name(const struct option_set *sets, const char *name)
{
    struct error *error = options_unknown(sets, name);
    return g_str_has_prefix(error->fix, "--help")
               ? error_with_fix(error, "/api/v1/openapi.json lists what each request takes")
               : error;
}

static struct error *assign(const struct option_set *sets, const struct parameter *parameter)
{
    for (const struct option_set *set = sets; set->table; set++) {
        const struct option_spec *spec = options_find(set->table, parameter->name);
        if (spec && spec->type != OPTION_PATH)
            return option_assign(spec, set->values, parameter->value);
    }
    return exchange_unknown_name(sets, parameter->name);
}

struct error *exchange_parse(struct exchange *exchange, const struct option_set *sets)
{
    for (unsigned i = 0; i < exchange->parameters->len; i++) {
        struct parameter *parameter = &g_array_index(exchange->parameters, struct parameter, i);
        if (!parameter->taken)
            TRY(assign(sets, parameter));
    }
    return NULL;
}

struct error *exchange_parse_nothing(struct exchange *exchange)
{
    return exchange_parse(exchange, &(struct option_set){0});
}

static void hash_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *exchange_tag(const struct exchange *exchange, const char *version)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    hash_text(checksum, HOTLINE_VERSION);
    hash_text(checksum, version);
    hash_text(checksum, exchange->path);
    for (unsigned i = 0; i < exchange->parameters->len; i++) {
        struct parameter *parameter = &g_array_index(exchange->parameters, struct parameter, i);
        hash_text(checksum, parameter->name);
        hash_text(checksum, parameter->value);
    }
    return g_strdup(g_checksum_get_string(checksum));
}

// Counted before parsing, because the parser recurses and its own limit is fixed at 2048.
static bool nests_too_deeply(const char *text)
{
    int depth = 0;
    for (bool quoted = false; *text && depth <= JSON_DEPTH_LIMIT; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
    }
    return depth > JSON_DEPTH_LIMIT;
}

struct error *exchange_json(const struct exchange *exchange, json_t **object)
{
    static const char fix[] = "send a JSON object, such as {\"pid\": 412, \"duration\": \"30s\"}";
    const GString *body = exchange->body;
    size_t start = g_str_has_prefix(body->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (nests_too_deeply(body->str))
        return error_new(CODE_BAD_INPUT, fix, "the body nests more than %d deep", JSON_DEPTH_LIMIT);
    json_error_t problem;
    g_autoptr(json_t) parsed = body->len
                                   ? json_loadb(body->str + start, body->len - start,
                                                JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem)
                                   : json_object();
    if (!parsed)
        return error_new(CODE_BAD_INPUT, fix, "the body is not JSON: %s, at line %d, column %d",
                         problem.text, problem.line, problem.column);
    if (!json_is_object(parsed))
        return error_new(CODE_BAD_INPUT, fix, "the body is not a JSON object");
    *object = g_steal_pointer(&parsed);
    return NULL;
}

void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_hash_table_insert(exchange->reply.headers, (char *)name, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void reply_bytes(struct exchange *exchange, const char *type, GBytes *body)
{
    reply_header(exchange, "Content-Type", "%s", type);
    g_bytes_unref(exchange->reply.body);
    exchange->reply.body = body;
}

void reply_json(struct exchange *exchange, unsigned status, json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(json);
    exchange->reply.status = status;
    reply_bytes(exchange, JSON_TYPE,
                g_string_free_to_bytes(g_string_append_c(g_string_new(text), '\n')));
}

void reply_error(struct exchange *exchange, struct error *error)
{
    g_hash_table_remove(exchange->reply.headers, "ETag");
    g_hash_table_remove(exchange->reply.headers, "Cache-Control");
    g_hash_table_remove(exchange->reply.headers, "Content-Disposition");
    g_hash_table_remove(exchange->reply.headers, "Content-Encoding");
    if (error->code == CODE_BUSY)
        reply_header(exchange, "Retry-After", "1");
    reply_json(exchange, code_http_status(error->code), error_to_json(error));
    error_free(error);
}

void reply_file(struct exchange *exchange, uint64_t bytes, int fd)
{
    reply_header(exchange, "Content-Type", BYTES_TYPE);
    exchange->reply.file_fd = fd;
    exchange->reply.file_bytes = bytes;
}

void reply_as_download(struct exchange *exchange, const char *file_name)
{
    g_autofree char *escaped = g_uri_escape_string(file_name, NULL, FALSE);
    reply_header(exchange, "Content-Disposition",
                 "attachment; filename=\"%s\"; filename*=UTF-8''%s", escaped, escaped);
}

// The tag is weak because it stands for the compressed and the plain body alike.
bool reply_is_unchanged(struct exchange *exchange, const char *tag)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", tag);
    reply_header(exchange, "ETag", "W/%s", quoted);
    reply_header(exchange, "Cache-Control", "private, no-cache");
    const char *held = exchange_header(exchange, "if-none-match");
    if (!held || !(strstr(held, quoted) || strcmp(held, "*") == 0))
        return false;
    exchange->reply.status = HTTP_NOT_MODIFIED;
    return true;
}

static GBytes *gzip(GBytes *plain)
{
    size_t size = 0;
    z_stream stream = {.next_in = (Bytef *)g_bytes_get_data(plain, &size)};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    stream.avail_in = size;
    stream.avail_out = deflateBound(&stream, size);
    void *packed = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return g_bytes_new_take(g_realloc(packed, stream.total_out), stream.total_out);
}

void reply_compress(struct exchange *exchange)
{
    struct reply *reply = &exchange->reply;
    size_t size = reply->body ? g_bytes_get_size(reply->body) : 0;
    if (size < SMALLEST_COMPRESSED || size > INT32_MAX || !exchange_accepts_gzip(exchange) ||
        g_hash_table_contains(reply->headers, "Content-Encoding") ||
        g_strcmp0(g_hash_table_lookup(reply->headers, "Content-Type"), BYTES_TYPE) == 0)
        return;
    g_autoptr(GBytes) plain = reply->body;
    reply->body = gzip(plain);
    reply_header(exchange, "Content-Encoding", "gzip");
}
